package session

import (
	"context"
	"errors"
	"strings"
	"time"
)

// Stop implements Service.
func (b *Broker) Stop(ctx context.Context, caller Caller, id ID) (Session, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	r, err := b.runner(id)
	if err != nil {
		return Session{}, err
	}
	r.send(stopWished{})
	c.progress(r.latest.get().session)
	if err = c.resume(r); err == nil {
		err = c.awaitReleased(r, func(*outcome) bool { return false })
	}
	s := r.latest.get().session
	switch p, _ := errors.AsType[*Problem](err); {
	case s.State == Ended:
		return s, nil
	case errors.Is(err, errTimeUp):
		return s, NewProblem(stopUnconfirmed, nil, because(s.Problem))
	case p == nil || p.Code == brokerQuit || p.Code == SignInCancelled:
		return s, err
	case s.State == NeedsSignIn:
		return s, problemAbout(stopUndelivered, string(id), because(p))
	default:
		return s, NewProblem(stopUnconfirmed, nil, because(p))
	}
}

// awaitReleased waits until done holds or the session has ended. The scheduler's time for that begins once the tabs have had theirs.
func (c *call) awaitReleased(r *runner, done func(*outcome) bool) error {
	t := &c.broker.timing
	_, err := c.await(r, time.After(t.SaveReach+t.TabReturn+t.Save), func(o *outcome) bool { return o.Attached != nil || !o.current().saving() })
	if err == nil || errors.Is(err, errTimeUp) {
		_, err = c.await(r, time.After(t.StopWait), done)
	}
	return err
}

// because makes one problem the detail of another.
func because(p *Problem) string {
	if p == nil || p.Code == signInNeeded {
		return ""
	}
	return strings.TrimSpace(p.Message + "\n" + p.Detail)
}

// Dismiss implements Service.
func (b *Broker) Dismiss(_ context.Context, id ID) error {
	r, err := b.runner(id)
	if err != nil {
		return err
	}
	if r.send(dismissed{}); !r.latest.get().Dismissed {
		return problem(stillLive)
	}
	return nil
}
