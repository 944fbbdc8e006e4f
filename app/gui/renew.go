package gui

import (
	"context"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// A renewForm asks how much time and memory a session's next job is to have.
type renewForm struct {
	u       *ui
	s       session.Session
	cluster settings.Cluster
	// request is what the fields start from.
	request notebook.Request
	fields  []*requestField
	preview *preview
	dialog  *look.Dialog
	// close takes the dialog away, and ends its preview.
	close func()
}

// renew asks about the next job, starting from today's profile.
func (a *actions) renew(id session.ID) {
	if s, found := a.u.session(id); found {
		a.askToRenew(s, session.RenewalRequest(s, s.ProfileIn(&a.u.config)), nil)
	}
}

// askToRenew shows the form, with the problem of the last attempt if there was one.
func (a *actions) askToRenew(s session.Session, request notebook.Request, refusal *session.Problem) {
	u := a.u
	if a.askingToRenew != nil {
		a.askingToRenew.close()
	}
	ctx, leave := context.WithCancel(u.ctx)
	f := &renewForm{u: u, s: s, request: request}
	f.cluster, _ = u.config.Cluster(s.Cluster)
	f.close = func() {
		leave()
		u.window.dialogs.Close(f.dialog)
	}
	f.preview = newPreview(ctx, u, f.previewed, f.take)
	f.dialog = &look.Dialog{Title: sayOf("renewal.title", shortNameOf(s)), Body: f.body(refusal), OnEscape: f.close, Buttons: []fyne.CanvasObject{
		look.NewButton(say("cancel"), nil, f.close), look.NewButton(say("renewal.confirm"), nil, f.send).Primary(),
	}}
	f.dialog.Focus = f.fields[0].control
	a.askingToRenew = f
	u.window.raise()
	u.window.dialogs.Show(f.dialog)
	if refusal == nil {
		f.preview.ask()
	}
}

func (f *renewForm) body(refusal *session.Problem) fyne.CanvasObject {
	body := look.Column(12)
	if refusal != nil {
		body.Add(problemPanel(*refusal, look.Body(say("renewal.unharmed")), f.u.offerRow(*refusal, f.take)))
	} else {
		body.Add(look.Body(say("renewal.explain") + " " + say("renew.variables")))
	}
	for _, spec := range session.RenewalFields(f.request, f.cluster) {
		field := newRequestField(spec, fieldForm{old: f.request, send: f.send, changed: f.preview.follow})
		f.fields = append(f.fields, field)
		body.Add(field.box.Container)
	}
	body.Add(look.Small(session.SpellRenewalRest(f.s, f.request, &f.u.config)))
	body.Add(look.Column(0, f.preview.line, f.preview.warnings.Container))
	return body
}

// typed is the request with what is in the fields. wrong is the first that cannot be read.
func (f *renewForm) typed() (r notebook.Request, wrong *requestField) {
	r = f.request
	for _, field := range f.fields {
		if field.text() == field.initial {
			continue
		}
		if field.read(new(r)) != nil {
			return r, field
		}
		// A change also takes out the options that cannot stand beside it.
		r, _ = settings.Change{field.spec.Name: field.text()}.Apply(r) // The broker checks the whole.
	}
	return r, nil
}

func (f *renewForm) previewed() (session.StartRequest, bool) {
	r, wrong := f.typed()
	if f.s.LeavesReservation && r.Reservation == f.s.Request.Reservation {
		r.Resources = r.Unreserved()
	}
	return session.StartRequest{Cluster: f.cluster, Request: r}, wrong == nil && f.cluster.Name != ""
}

// take follows an offer, for this renewal only.
func (f *renewForm) take(change settings.Change) {
	r, _ := f.typed()
	r, err := change.Apply(r)
	if f.u.report(say("failed.renew"), err); err == nil {
		f.u.actions.askToRenew(f.s, r, nil)
	}
}

func (f *renewForm) send() {
	u, id := f.u, f.s.ID
	request, wrong := f.typed()
	if wrong != nil {
		wrong.show(wrong.read(new(f.request)))
		look.Focus(u.window.native.Canvas(), wrong.control)
		return
	}
	f.close()
	u.background(func() error {
		read, err := withLocalFiles(f.cluster, settings.Profile{Request: request})
		if err == nil {
			_, err = u.service.Renew(u.ctx, u.caller(), id, session.RenewRequest{Request: &read.Request})
		}
		return err
	}, func(err error) {
		// Where the request may be at fault, the user can change it and try again.
		if s, _ := u.session(id); err != nil && !calledOff(err) && s.State == session.Ready && problemOf(err).Code != session.RenewalExists {
			u.actions.askToRenew(s, request, new(problemOf(err)))
		} else {
			u.report(say("failed.renew"), err)
		}
	})
}

func (a *actions) switchJob(id session.ID) {
	body := look.Column(10, look.Body(say("renew.switch-explain")), warningPanel(look.Body(say("renew.variables"))))
	if warning := a.busyWarning(id); warning != nil {
		body.Add(warning)
	}
	a.u.ask(say("renew.switch-title"), body, say("renew.later"), look.NewButton(say("renew.switch-confirm"), nil, func() {
		// A renewal that has been cancelled, or has taken over, since the question must not be made anew.
		if s, _ := a.u.session(id); s.Renewal == nil {
			return
		}
		a.run(task{id, switching}, "failed.renew", func() error {
			_, err := a.u.service.Renew(a.u.ctx, a.u.caller(), id, session.RenewRequest{Switch: true})
			return err
		}, nil)
	}).Primary())
}

// cancelRenewal asks nothing: the new job holds no work yet.
func (a *actions) cancelRenewal(id session.ID) {
	a.run(task{id, cancellingRenewal}, "renewal.cancel-failed", func() error {
		_, err := a.u.service.CancelRenewal(a.u.ctx, a.u.caller(), id)
		return err
	}, nil)
}

// renewalPanel tells of a session's next job. With news, that is ready and waits for the user's yes.
func (a *actions) renewalPanel(s session.Session, news string) fyne.CanvasObject {
	r := s.Renewal
	text := look.Column(3, look.Strong(join(dot, sayOf("card.renewal", r.State.Label()), sayIf("card.job", r.JobID))), look.Small(session.SpellResources(r.Request)))
	if news != "" {
		label, act := a.remedy(s, session.AlertRenewalReady)
		text.Add(look.Body(news))
		return warningPanel(text, look.NewButton(label, nil, act))
	}
	text.Add(look.Body(statusOf(session.Session{State: r.State, Status: r.Status})))
	text.Add(look.Body(say("renew.explain") + " " + say("renew.variables")))
	return notePanel(text)
}
