package session

import (
	"context"
	"errors"
	"slices"
	"time"

	"nbferry/notebook"
)

// A RenewRequest says what the next job of a session asks for.
type RenewRequest struct {
	// Request is nil for that of the current job, or of the renewal that there is. It is usually RenewalRequest with
	// the user's time and memory, and a requirements file on this computer must have been read into it, as for a start.
	Request *notebook.Request `json:"request,omitempty"`
	// Switch is the user's yes to leaving the current job, and its variables, once the new one is ready.
	Switch bool `json:"switch,omitempty"`
}

const (
	// RenewalCancelled is the ending of a renewal that the user took back, and what a Renew that waited for it returns.
	RenewalCancelled Code = "renewal-cancelled"
	// RenewalExists means that there is a renewal already, with another request.
	RenewalExists Code = "renewal-exists"

	noRenewal          Code = "no-renewal"
	renewalUnconfirmed Code = "renewal-cancel-unconfirmed"
)

// Renew implements Service.
func (b *Broker) Renew(ctx context.Context, caller Caller, id ID, request RenewRequest) (Session, error) {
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
	wish, objection := o.renewalWish(request)
	if objection != nil {
		return o.session, objection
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
		isNew := o.successor() == nil
		r.send(wish)
		if o = r.latest.get(); o.current().Number == old && o.renewsOtherwise(wish.request) {
			return o.session, problemAbout(RenewalExists, string(id), "")
		}
		if isNew && wish.request != nil {
			b.spawn(func() { r.watchQueue(b.life, (*known).successor) })
		}
	}
	return c.awaitRenewal(r, old, request.Switch)
}

// awaitRenewal returns once a job after old is submitted, or with switched once the session's URL leads to it
// and the cancel of old has been tried.
func (c *call) awaitRenewal(r *runner, old int, switched bool) (Session, error) {
	renewed := func(o *outcome) bool {
		if switched {
			return o.current().Number > old && o.session.State == Ready
		}
		return slices.ContainsFunc(o.Jobs, func(j job) bool { return j.Number > old && j.Phase != "" && !j.leaving() })
	}
	o, err := c.await(r, nil, func(o *outcome) bool {
		return renewed(o) || !slices.ContainsFunc(o.Jobs, func(j job) bool { return j.Number > old && j.Ending == nil })
	})
	last := &o.Jobs[len(o.Jobs)-1]
	switch {
	case err == nil && renewed(&o) && switched:
		// Until then the old job would outlast a laptop that is closed now, and any other computer would open that one.
		// The switch has happened even if this wait fails, and the release stays on record.
		o, _ = c.await(r, time.After(c.broker.timing.StopWait), func(o *outcome) bool {
			return o.link.phase != linkUp || !o.job(old).awaitsFirstCancel()
		})
		if o.ended() {
			return o.session, o.Ending
		}
		return o.session, nil
	case err != nil || renewed(&o):
		return o.session, err
	case last.Number <= old:
		return o.session, problem(notRenewable)
	}
	if better := r.link().explainRefusalOf(c.ctx, o, last); better != nil {
		return o.session, better
	}
	return o.session, last.Ending
}

// CancelRenewal implements Service.
func (b *Broker) CancelRenewal(ctx context.Context, caller Caller, id ID) (Session, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	r, err := b.runner(id)
	if err != nil {
		return Session{}, err
	}
	o := r.latest.get()
	if o.session.Renewal == nil && o.renewable() {
		// Another computer may have made one.
		if err := c.resume(r); err != nil {
			return r.latest.get().session, err
		}
		o, _ = c.await(r, time.After(b.timing.SettleWait), (*outcome).settled)
	}
	if o.session.Renewal == nil {
		return o.session, problem(noRenewal)
	}
	number := o.successor().Number
	r.send(renewalDropped{number})
	if o = r.latest.get(); !o.job(number).leaving() {
		return o.session, problem(noRenewal) // It has just taken over.
	}
	gone := func(o *outcome) bool { return o.job(number).gone() }
	if gone(&o) {
		return o.session, nil
	}
	if err = c.resume(r); err == nil {
		_, err = c.await(r, time.After(b.timing.StopWait), gone)
	}
	o = r.latest.get()
	switch p, _ := errors.AsType[*Problem](err); {
	case gone(&o):
		return o.session, nil
	case errors.Is(err, errTimeUp):
		return o.session, NewProblem(renewalUnconfirmed, nil, because(o.trouble))
	case p == nil || p.Code == brokerQuit || p.Code == SignInCancelled:
		return o.session, err
	default:
		return o.session, NewProblem(renewalUnconfirmed, nil, because(p))
	}
}
