package session

import (
	"context"
	"slices"
	"time"
)

// Renew implements Service.
func (b *Broker) Renew(ctx context.Context, caller Caller, id ID, switchWhenReady bool) (Session, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	r, err := b.runner(id)
	if err != nil {
		return Session{}, err
	}
	o := r.latest.get()
	c.progress(o.session)
	if !o.renewable() {
		return o.session, problem(notRenewable)
	}
	old := o.current().Number
	if err := c.resume(r); err != nil {
		return r.latest.get().session, err
	}
	// The job may have ended while nobody was connected.
	o, _ = c.await(r, time.After(b.timing.SettleWait), (*outcome).settled)
	if !o.renewable() {
		return o.session, problem(notRenewable)
	}
	if o.current().Number == old {
		r.send(renewWished{switchWhenReady})
	}
	renewed := func(o *outcome) bool {
		if switchWhenReady {
			return o.current().Number > old && o.session.State == Ready
		}
		return slices.ContainsFunc(o.Jobs, func(j job) bool { return j.Number > old && j.Phase != "" && !j.leaving() })
	}
	o, err = c.await(r, nil, func(o *outcome) bool {
		return renewed(o) || !slices.ContainsFunc(o.Jobs, func(j job) bool { return j.Number > old && j.Ending == nil })
	})
	switch last := o.Jobs[len(o.Jobs)-1]; {
	case err != nil || renewed(&o):
		return o.session, err
	case last.Number > old:
		return o.session, last.Ending
	}
	return o.session, problem(notRenewable)
}
