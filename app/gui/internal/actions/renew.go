package actions

import (
	"context"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/status"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// A renewForm asks how much time and memory a session's next job is to have.
type renewForm struct {
	*Actions
	s       session.Session
	cluster settings.Cluster
	// request is what the fields start from.
	request notebook.Request
	fields  []*forms.RequestField
	preview *forms.Preview
	dialog  *ui.Dialog
	// close takes the dialog away, and ends its preview.
	close func()
}

// Renew asks about the next job, starting from today's profile.
func (a *Actions) Renew(id session.ID) {
	if s, found := a.State.Session(id); found {
		a.askToRenew(s, session.RenewalRequest(s, s.ProfileIn(&a.State.Settings)), nil)
	}
}

// askToRenew shows the form, with the problem of the last attempt if there was one.
func (a *Actions) askToRenew(s session.Session, request notebook.Request, refusal *session.Problem) {
	if a.askingToRenew != nil {
		a.askingToRenew.close()
	}
	ctx, leave := context.WithCancel(a.Win.Ctx)
	f := &renewForm{Actions: a, s: s, request: request}
	f.cluster, _ = a.State.Settings.Cluster(s.Cluster)
	f.close = func() {
		leave()
		a.Win.Dialogs.Close(f.dialog)
	}
	f.preview = forms.NewPreview(ctx, a.Win, a.Broker, f.previewed, f.takeOffer)
	f.dialog = &ui.Dialog{Title: msg.WithValue("renewal.title", status.ShortName(s)), Body: f.body(refusal), OnEscape: f.close, Buttons: []fyne.CanvasObject{
		ui.NewButton(msg.Text("cancel"), nil, f.close), ui.NewButton(msg.Text("renewal.confirm"), nil, f.send).Primary(),
	}}
	f.dialog.Focus = f.fields[0].Control
	a.askingToRenew = f
	a.Win.Raise()
	a.Win.Dialogs.Show(f.dialog)
	if refusal == nil {
		f.preview.Ask()
	}
}

func (f *renewForm) body(refusal *session.Problem) fyne.CanvasObject {
	body := ui.Column(12)
	if refusal != nil {
		body.Add(frame.ProblemPanel(*refusal, ui.Body(msg.Text("renewal.unharmed")), forms.OfferRow(f.Win, *refusal, f.takeOffer)))
	} else {
		body.Add(ui.Body(msg.Text("renewal.explain") + " " + msg.Text("renew.variables")))
	}
	for _, spec := range session.RenewalFields(f.request, f.cluster) {
		field := forms.NewRequestField(spec, forms.FieldOwner{Old: f.request, Send: f.send, Changed: f.preview.Update})
		f.fields = append(f.fields, field)
		body.Add(field.Box.Container)
	}
	body.Add(ui.Small(session.SpellRenewalRest(f.s, f.request, &f.State.Settings)))
	body.Add(ui.Column(0, f.preview.Line, f.preview.Warnings.Container))
	return body
}

// typed is the request with what is in the fields. wrong is the first that cannot be read.
func (f *renewForm) typed() (r notebook.Request, wrong *forms.RequestField) {
	r = f.request
	for _, field := range f.fields {
		if !field.Changed() {
			continue
		}
		if field.Read(new(r)) != nil {
			return r, field
		}
		// A change also takes out the options that cannot stand beside it.
		r, _ = settings.Change{field.Spec.Name: field.Text()}.Apply(r) // The broker checks the whole.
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

// takeOffer changes the request for this renewal only.
func (f *renewForm) takeOffer(change settings.Change) {
	r, _ := f.typed()
	r, err := change.Apply(r)
	if f.Win.Report(msg.Text("failed.renew"), err); err == nil {
		f.askToRenew(f.s, r, nil)
	}
}

func (f *renewForm) send() {
	id := f.s.ID
	request, wrong := f.typed()
	if wrong != nil {
		wrong.ShowNote(wrong.Read(new(f.request)))
		ui.Focus(f.Win.Canvas(), wrong.Control)
		return
	}
	f.close()
	f.Win.Background(func() error {
		read, err := forms.WithLocalFiles(f.cluster, settings.Profile{Request: request})
		if err == nil {
			_, err = f.Broker.Renew(f.Win.Ctx, f.Broker.Caller(), id, session.RenewRequest{Request: &read.Request})
		}
		return err
	}, func(err error) {
		// Where the request may be at fault, the user can change it and try again.
		if s, _ := f.State.Session(id); err != nil && !msg.Cancelled(err) && s.State == session.Ready && msg.ProblemOf(err).Code != session.RenewalExists {
			f.askToRenew(s, request, new(msg.ProblemOf(err)))
		} else {
			f.Win.Report(msg.Text("failed.renew"), err)
		}
	})
}

func (a *Actions) switchJob(id session.ID) {
	body := ui.Column(10, ui.Body(msg.Text("renew.switch-explain")), ui.WarningPanel(ui.Body(msg.Text("renew.variables"))), BusyWarning(a.State, id))
	a.Win.Ask(msg.Text("renew.switch-title"), body, msg.Text("renew.later"), ui.NewButton(msg.Text("renew.switch-confirm"), nil, func() {
		// A renewal that has been cancelled, or has taken over, since the question must not be made anew.
		if s, _ := a.State.Session(id); s.Renewal == nil {
			return
		}
		a.run(call{id, "switch"}, "failed.renew", func() error {
			return frame.ErrorOf(a.Broker.Renew(a.Win.Ctx, a.Broker.Caller(), id, session.RenewRequest{Switch: true}))
		}, nil)
	}).Primary())
}

// CancelRenewal asks nothing: the new job holds no work yet.
func (a *Actions) CancelRenewal(id session.ID) {
	a.run(call{id, "cancel renewal"}, "renewal.cancel-failed", func() error {
		return frame.ErrorOf(a.Broker.CancelRenewal(a.Win.Ctx, a.Broker.Caller(), id))
	}, nil)
}
