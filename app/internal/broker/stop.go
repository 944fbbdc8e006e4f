package broker

import (
	"context"
	"errors"
	"time"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/session"
)

// Stop implements session.Service.
func (b *Broker) Stop(ctx context.Context, caller session.Caller, id session.ID) (session.Session, error) {
	return onSession(ctx, b, caller, id, func(c *call, r *runner) (session.Session, error) {
		r.Send(machine.StopRequested{})
		c.progress(r.Latest().Session)
		err := c.reconnect(r)
		if err == nil {
			err = c.awaitCancelled(r, func(*machine.Snapshot) bool { return false })
		}
		s := r.Latest().Session
		switch p, _ := errors.AsType[*session.Problem](err); {
		case s.State == session.Ended:
			return s, nil
		case errors.Is(err, errTimeUp):
			return s, session.NewProblem(session.StopUnconfirmed, nil, session.Because(s.Problem))
		case p == nil || p.Code == session.BrokerQuit || p.Code == session.SignInCancelled:
			return s, err
		case s.State == session.NeedsSignIn:
			return s, session.StopUndelivered.About(string(id), session.Because(p))
		default:
			return s, session.NewProblem(session.StopUnconfirmed, nil, session.Because(p))
		}
	})
}

// awaitCancelled waits until done holds or the session has ended. The scheduler's time for that begins once the tabs have had theirs.
func (c *call) awaitCancelled(r *runner, done func(*machine.Snapshot) bool) error {
	t := &c.broker.timing
	_, err := c.await(r, time.After(t.SaveReach+t.TabReturn+t.Save), func(o *machine.Snapshot) bool { return o.Kind() == machine.KindAttached || !o.Current().SavingTabs() })
	if err == nil || errors.Is(err, errTimeUp) {
		_, err = c.await(r, time.After(t.StopWait), done)
	}
	return err
}

// Dismiss implements session.Service.
func (b *Broker) Dismiss(_ context.Context, id session.ID) error {
	r, err := b.runner(id)
	if err != nil {
		return err
	}
	if r.Send(machine.Dismissed{}); !r.Latest().Dismissed {
		return session.StillLive.Problem()
	}
	return nil
}
