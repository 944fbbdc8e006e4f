package session

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"nbferry/app/internal/session/tab"
	"nbferry/notebook"
)

const usualPortsKept = 32

// A usualPort is a link that a profile keeps from job to job: the port, and where the token is to be had.
// The folder must be the same too, as a tab that was left open saves to the new server by a relative path.
type usualPort struct {
	Profile string `json:"profile,omitempty"`
	Dir     string `json:"dir,omitempty"`
	Number  int    `json:"number"`
	// Rank is 0 for the profile's own link, and more for those of sessions that ran beside it.
	Rank int `json:"rank,omitempty"`
	// Session is the last one whose folder had the link's token. With none, the next gets a new token.
	Session ID     `json:"session,omitempty"`
	KeyHash string `json:"key_hash,omitempty"`
}

func (u usualPort) suits(r *record) bool { return u.Profile == r.Profile && u.Dir == r.Request.Dir }

// usualPorts returns the links that suit a session, best first. A cluster keeps them when it is given another address.
func (s *store) usualPorts(r *record) (found []usualPort) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(s.content.Links)) {
		if key.named(r.Cluster.Name) {
			found = append(found, s.content.Links[key].Ports...)
		}
	}
	found = slices.DeleteFunc(found, func(u usualPort) bool { return !u.suits(r) })
	slices.SortStableFunc(found, func(a, b usualPort) int { return a.Rank - b.Rank })
	return found
}

// keepUsualPort stores a link in the place of the one at the port old, and of any other at its own.
func (b *Broker) keepUsualPort(r *record, old int, usual usualPort) {
	l := b.link(r.Cluster)
	// The broker's notice says so if this cannot be written.
	_ = b.save(func(c *storeContent) {
		if l.life.Err() != nil {
			return
		}
		for key, known := range c.Links {
			known.Ports = slices.DeleteFunc(slices.Clone(known.Ports), func(u usualPort) bool { return u.Number == old || u.Number == usual.Number })
			c.Links[key] = known
		}
		known := c.Links[l.key]
		known.Ports = append([]usualPort{usual}, known.Ports[:min(len(known.Ports), usualPortsKept-1)]...)
		c.Links[l.key] = known
	})
}

// usualPortAt returns the session's link at a port, or else a new one that ranks after the others.
func (b *Broker) usualPortAt(r *record, number int) usualPort {
	usual := usualPort{Profile: r.Profile, Dir: r.Request.Dir, Number: number}
	for _, known := range b.store.usualPorts(r) {
		if known.Number == number {
			return known
		}
		usual.Rank = known.Rank + 1
	}
	return usual
}

// forgetTokens has the next session at each link that suits r get a new token.
func (b *Broker) forgetTokens(r *record) {
	for _, usual := range b.store.usualPorts(r) {
		// A session that has the link would bequeath its token again when it next reads its folder.
		if a := b.addressAt(usual.Number); a != nil {
			if holder := a.shown.get().runner; holder != nil && holder.id != r.ID {
				holder.send(tokenRetired{})
			}
		}
		usual.Session, usual.KeyHash = "", ""
		b.keepUsualPort(r, 0, usual)
	}
}

// retireTokens is forgetTokens for every computer, as another one's store may name any earlier folder of the profile.
func (b *Broker) retireTokens(ctx context.Context, c *connection, r *record) error {
	// The sign-in may have found sessions that were begun elsewhere.
	b.forgetTokens(r)
	return c.files().RetireTokens(ctx, func(m notebook.Manifest) bool {
		return usualPort{Profile: m.Profile, Dir: m.Request.Dir}.suits(r)
	})
}

// tokenRetired keeps a session's token from the next one at its link.
type tokenRetired struct{}

func (tokenRetired) apply(k *known, _ time.Time, _ *Timing) { k.TokenExposed = true }

// candidates are the links that a new session may take, with the one at its wantedPort first.
func (b *Broker) candidates(r *record) []usualPort {
	all := b.store.usualPorts(r)
	if i := slices.IndexFunc(all, func(u usualPort) bool { return u.Number == r.wantedPort }); i > 0 {
		return slices.Concat(all[i:i+1], all[:i], all[i+1:])
	}
	return all
}

// takeUsualPort gives a new session the first of its links that no live session has, or else one more.
// With firstOnly it returns nil rather than pass a link over. It needs b.adding.
func (b *Broker) takeUsualPort(r *record, firstOnly bool) (*address, error) {
	for _, usual := range append(b.candidates(r), b.usualPortAt(r, 0)) {
		a, err := b.takeOver(usual.Number, r.ID)
		switch {
		case a != nil:
			old := usual.Number
			if usual.Number = a.port.Number(); usual.Number != old || r.NewLink {
				// A program that has the old port may have been sent the token by an open tab.
				usual.Session, usual.KeyHash = "", ""
			}
			b.keepUsualPort(r, old, usual)
			r.LocalPort, r.TokenFrom, r.KeyHash = usual.Number, usual.Session, usual.KeyHash
			return a, nil
		case err != nil || firstOnly:
			return nil, err
		}
	}
	return nil, problem(noLocalPort)
}

// addressFor is that of a notebook which is being added. It is nil for a start that has to leave that to addressLater.
func (b *Broker) addressFor(r *record) (*address, error) {
	switch {
	case r.Attached == nil && r.LocalPort == 0:
		return b.takeUsualPort(r, !r.Cleared)
	case r.Attached == nil && b.usualPortAt(r, r.LocalPort).Session != "":
		// Another computer has started this profile again.
		if a, err := b.takeOver(r.LocalPort, r.ID); a != nil || err != nil {
			return a, err
		}
	}
	return b.bind(r.LocalPort, r.ID)
}

// addressLater is for a start whose link a session had that looked live. That one may have ended while
// nobody was signed in, or be stopping, so it is given the time to show that over the new connection.
func (b *Broker) addressLater(ctx context.Context, r *runner) error {
	rec := r.latest.get().record
	if rec.Batch != nil || r.address.Load() != nil {
		return nil
	}
	c, leave := b.enter(ctx, Caller{})
	defer leave()
	c.retried = true
	began := time.Now()
	for _, usual := range b.candidates(&rec) {
		a := b.addressAt(usual.Number)
		if a == nil || a.shown.get().runner == nil {
			break
		}
		holder := a.shown.get().runner
		holder.send(ticked{})
		staying := func(o *outcome) bool { return o.settled() && !o.Stop }
		o, _ := c.await(holder, time.After(time.Until(began.Add(b.timing.SettleWait))), staying)
		if j := o.current(); o.Stop || j != nil && j.leaving() {
			// Its tabs' save and the scheduler's clean-up take longer.
			o, _ = c.await(holder, time.After(time.Until(began.Add(b.timing.StopWait))), staying)
		}
		if o.ended() {
			break
		}
	}
	b.adding.Lock()
	defer b.adding.Unlock()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	a, err := b.takeUsualPort(&rec, false)
	if err != nil {
		return err
	}
	r.send(addressed{rec.LocalPort, rec.TokenFrom, rec.KeyHash})
	r.address.Store(a)
	r.send(ticked{})
	select {
	case <-r.done:
		r.closePort()
	default:
	}
	return nil
}

// addressed gives a session the link that it was added without.
type addressed struct {
	port      int
	tokenFrom ID
	keyHash   string
}

func (e addressed) apply(k *known, _ time.Time, _ *Timing) {
	k.LocalPort, k.TokenFrom, k.KeyHash = e.port, e.tokenFrom, e.keyHash
}

// resumeAddress binds a stored session's port again. It is nil for one that has no need of it.
// Live sessions must come first, and then the ended ones from the newest on.
func (b *Broker) resumeAddress(r *record) (*address, error) {
	k := known{record: *r}
	if r.LocalPort == 0 || k.ended() && (r.Dismissed || k.outdated(b.clock.now(), &b.timing) || b.addressAt(r.LocalPort) != nil) {
		return nil, nil
	}
	a, err := b.bind(r.LocalPort, r.ID)
	if err != nil || a.port.Number() == r.LocalPort {
		return a, err
	}
	if usual := b.usualPortAt(r, r.LocalPort); r.Attached == nil {
		// The program that has the port may have been sent the token by an open tab, so that ends with this session.
		usual.Number, usual.Session, usual.KeyHash, r.TokenExposed = a.port.Number(), "", "", true
		b.keepUsualPort(r, r.LocalPort, usual)
	}
	if k.ended() {
		b.release(a, r.ID)
		return nil, nil
	}
	if r.Attached != nil || r.TokenFrom != "" || slices.ContainsFunc(r.Jobs, func(j job) bool { return j.WasReady }) {
		r.LostPort = r.LocalPort
	}
	return a, nil
}

// takeToken notes the token that the session's folder has. That may not be the one that it was to inherit.
func (k *known) takeToken(token string) {
	if token = cmp.Or(token, k.token); token != k.token {
		k.token, k.KeyHash = token, tab.Hash(notebook.TabKey(token))
	}
}

// bequeath has the next session at this link copy the token from this one's folder, once it is known to be there.
func (r *runner) bequeath() {
	k := &r.known
	if k.token == r.bequeathed || k.LocalPort == 0 || k.Attached != nil || k.TokenExposed {
		return
	}
	r.bequeathed = k.token
	usual := r.broker.usualPortAt(&k.record, k.LocalPort)
	usual.Session, usual.KeyHash = k.ID, k.KeyHash
	r.broker.keepUsualPort(&k.record, 0, usual)
}
