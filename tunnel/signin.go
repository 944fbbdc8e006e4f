package tunnel

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"time"

	"nbferry/tunnel/internal/dialogue"
	"nbferry/tunnel/internal/sshconfig"
)

// errRedial ends one connection of a sign-in that has more to try on a new one.
var errRedial = errors.New("the sign-in goes on with a new connection")

// A signIn authenticates to one hop. It can take several connections: the server
// may be at MaxStartups, or allow fewer tries than there are keys.
type signIn struct {
	host       sshconfig.Host
	timing     Timing
	person     *person
	trust      *hostKeyCheck
	openStream func(context.Context) (net.Conn, error)

	keys     keyOffers
	password password
	// reported is how many of the rejections the person has been told of.
	rejections, reported int
	identity             Identity
	roundTrip            time.Duration
}

func (s *signIn) run(ctx context.Context) (*client, error) {
	defer s.keys.close()
	var firstDrop time.Time
	retryFor, gap := s.timing.Busy, s.timing.Redial/2
	for {
		a := &attempt{signIn: s}
		c, err := a.connect(ctx)
		switch {
		case err == nil:
			return c, nil
		case ctx.Err() != nil:
			return nil, &Error{Kind: Cancelled, Hop: s.host.String(), Err: ctx.Err()}
		case errors.Is(err, errRedial):
			continue
		case !a.dropped:
			return nil, err
		}
		if firstDrop.IsZero() {
			firstDrop = time.Now()
		}
		if dialogue.MaxStartups(a.stream.Greeting()) {
			retryFor = 4 * s.timing.Busy
		}
		// The random part keeps a classroom from coming back all at once.
		wait := gap/2 + rand.N(gap+1)
		if time.Since(firstDrop)+wait > retryFor {
			return nil, err
		}
		if err := pause(ctx, wait); err != nil {
			return nil, &Error{Kind: Cancelled, Hop: s.host.String(), Err: err}
		}
		gap = min(2*gap, 6*s.timing.Redial)
	}
}
