package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"nbferry/app/internal/settings"
	"nbferry/tunnel"
)

// A linkKey tells clusters apart. One that is edited to lead elsewhere is another cluster,
// until a session is found there too.
type linkKey string

func keyOf(c settings.Cluster) linkKey {
	return linkKey(fmt.Sprintf("%s=%s@%s:%d", c.Name, c.User, c.Host, c.Port))
}

func (key linkKey) named(cluster string) bool { return strings.HasPrefix(string(key), cluster+"=") }

// A link is the one sign-in that a cluster's sessions share. Its goroutine
// polls for all of them, and connects again where that needs nobody.
type link struct {
	key     linkKey
	broker  *Broker
	cluster tracker[settings.Cluster]
	status  tracker[linkStatus]
	// turn is held for each attempt to sign in, and last is how the last one failed.
	turn  chan struct{}
	last  tracker[*Problem]
	woken chan struct{}
	// surveying is held while the cluster is asked what it offers.
	surveying chan struct{}
	recent    tracker[recentInventory]
	queue     tracker[queue]
	life      context.Context
	end       context.CancelFunc
}

type linkStatus struct {
	linkState
	// connection is nil unless the link is up.
	connection *connection
}

func newLink(b *Broker, cluster settings.Cluster) *link {
	l := &link{key: keyOf(cluster), broker: b, turn: make(chan struct{}, 1), woken: make(chan struct{}, 1), surveying: make(chan struct{}, 1)}
	l.life, l.end = context.WithCancel(b.life)
	l.cluster.set(cluster)
	l.status.set(l.down(nil))
	return l
}

func (l *link) lessons() lessons { return l.broker.store.lessons(l.key) }

func (l *link) learn(change func(*lessons)) {
	// The broker's notice says so if this cannot be written.
	_ = l.broker.save(func(c *storeContent) {
		if known := c.Links[l.key]; l.life.Err() == nil {
			change(&known)
			c.Links[l.key] = known
		}
	})
}

func (l *link) down(failure *Problem) linkStatus {
	state := linkState{phase: linkNeedsPerson, since: l.broker.clock.now(), failure: failure}
	if l.lessons().Unattended {
		state.phase = linkDown
	}
	return linkStatus{linkState: state}
}

// wake has the link look at what its sessions want.
func (l *link) wake() {
	select {
	case l.woken <- struct{}{}:
	default:
	}
}

// wanted reports whether a session needs the connection.
func (l *link) wanted() bool {
	return slices.ContainsFunc(l.broker.members(l), func(r *runner) bool {
		k := r.latest.get().known
		return k.Cleared && !k.ended() || k.mayAppear()
	})
}

func (l *link) run() {
	defer l.signOut()
	var pace redialPace
	searched := false
	for l.life.Err() == nil {
		status, changed := l.status.watch()
		now, t := l.broker.clock.now(), &l.broker.timing
		pace.observe(now, t)
		switch c := status.connection; {
		case c != nil:
			_ = c.StartShell(l.life) // Whoever needs the shell next is told why there is none.
			l.noteShell(c)
			searched = searched || l.discover(l.life, c) == nil
			l.poll(c)
			l.noteLoss(c)
			pace.lost(c.since, l.broker.clock.now(), t)
		case status.phase == linkDown && l.wanted() && !now.Before(pace.next):
			failure := l.redial()
			pace.tried(failure, l.broker.clock.now(), t)
		default:
			wait := t.untilTick()
			if pace.next.After(now) {
				wait = min(wait, pace.next.Sub(now))
			}
			select {
			case <-l.life.Done():
			case <-changed:
			case <-l.woken:
			case <-time.After(wait):
			}
		}
	}
}

// noteShell records whether c's sign-in can be repeated with nobody there. That is
// certain only once its shell has been tried, as a site may send its push for the session.
func (l *link) noteShell(c *connection) {
	if c.ShellTried() && l.status.get().connection == c {
		l.learn(func(known *lessons) { known.Unattended, known.PushChecked = c.Unattended(), true })
	}
}

func (l *link) noteLoss(c *connection) {
	_ = c.Close()
	l.noteShell(c)
	next := l.down(nil)
	l.status.update(func(s *linkStatus) {
		if s.connection == c && l.life.Err() == nil {
			l.broker.log.Info("connection lost", "cluster", l.cluster.get().Name)
			*s = next
		}
	})
}

// signOut waits for an attempt that is under way, whose connection would otherwise have no owner.
func (l *link) signOut() {
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	if c := l.status.get().connection; c != nil {
		_ = c.Close()
	}
}

// redial is the only sign-in that nobody asked for, so it has nobody to ask.
func (l *link) redial() *Problem {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-l.life.Done():
		return nil
	}
	if l.status.get().phase != linkDown {
		return nil
	}
	opts := tunnel.Options{Env: l.lastEnv(), NeedMaster: l.lessons().Borrowed}
	if l.lessons().PushChecked {
		opts.Secrets = l.broker.vault
	}
	_, failure := l.attempt(l.life, opts)
	return failure
}

// lastEnv is the environment for a sign-in that no front end is behind.
func (l *link) lastEnv() tunnel.Env {
	env := cmp.Or(l.lessons().Env, l.broker.env)
	if _, err := os.Stat(env.AuthSock); err != nil && l.broker.env.AuthSock != "" {
		// An agent has a new socket after each login.
		env.AuthSock = l.broker.env.AuthSock
	}
	return env
}

// signIn returns the connection, and makes it if need be on behalf of a user who is there.
func (l *link) signIn(ctx context.Context, caller Caller) (*connection, *Problem) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.life, cancel)()
	_, tried := l.last.watch()
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, problem(SignInCancelled)
	}
	if c := l.status.get().connection; c != nil {
		if !c.lost() {
			return c, nil
		}
		l.noteLoss(c)
	}
	select {
	case <-tried:
		// Those who waited on one attempt share its failure, or a wrong password would be asked for once per session.
		if failure := l.last.get(); failure != nil {
			return nil, failure
		}
	default:
	}
	return l.attempt(ctx, tunnel.Options{Env: caller.Env, Prompter: caller.Prompter, Secrets: l.broker.vault})
}

// attempt needs the turn.
func (l *link) attempt(ctx context.Context, opts tunnel.Options) (*connection, *Problem) {
	b, cluster := l.broker, l.cluster.get()
	opts.Timing = b.timing.Tunnel
	conn, err := tunnel.Dial(ctx, cluster.Target(), opts)
	if err == nil && l.life.Err() != nil {
		err = cmp.Or(conn.Close(), l.life.Err())
	}
	if err != nil {
		if e, ok := errors.AsType[*tunnel.Error](err); ok && e.Attended {
			l.learn(func(known *lessons) { known.Unattended = false })
		}
		failure := withSiteNews(explain(err), cluster)
		l.noteFailure(failure, ctx.Err() != nil)
		return nil, failure
	}
	b.log.Info("signed in", "cluster", cluster.Name, "methods", conn.Identity().Methods)
	l.learn(func(known *lessons) {
		known.Unattended, known.Borrowed, known.Env = known.Unattended && conn.Unattended(), conn.Borrowed(), opts.Env
	})
	c := newConnection(conn, b.clock.now())
	l.last.set(nil)
	l.status.set(linkStatus{linkState{phase: linkUp, since: c.since}, c})
	return c, nil
}

func (l *link) noteFailure(failure *Problem, abandoned bool) {
	if abandoned {
		return
	}
	if !harmless(failure) {
		l.learn(func(known *lessons) { known.Unattended = false })
	}
	shared, shown := failure, failure
	switch failure.Code {
	case SignInCancelled:
		shown = nil
	case Code(tunnel.NeedsPerson), cannotAsk:
		// The next caller may have somebody to ask.
		shared, shown = nil, nil
	}
	l.last.set(shared)
	before, next := l.status.get(), l.down(shown)
	if next.phase == before.phase {
		next.since = before.since
	}
	if before.failure == nil || before.failure.Code != failure.Code {
		l.broker.log.Info("sign-in failed", "cluster", l.cluster.get().Name, "code", failure.Code)
	}
	l.status.set(next)
}
