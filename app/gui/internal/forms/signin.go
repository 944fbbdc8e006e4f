package forms

import (
	"cmp"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/tunnel"
)

// SignInFixes let the user mend a failed sign-in where it is reported.
type SignInFixes struct{ User, HostKey func() }

// FixesFor change a saved cluster, and then call again.
func FixesFor(fr frame.Frame, cluster settings.Cluster, again func()) SignInFixes {
	return SignInFixes{User: func() { AskUserName(fr, cluster, again) }, HostKey: func() { askHostKey(fr, cluster, again) }}
}

// For gives the fix for a problem with its button's label, or nil.
func (f SignInFixes) For(p session.Problem) (label string, fix func()) {
	switch {
	case MendsUser(p):
		return msg.Text("user.change"), f.User
	case p.Code == session.Code(tunnel.HostKeyChanged) && !p.AtJumpHost:
		return msg.Text("new-key.enter"), f.HostKey
	}
	return "", nil
}

// Buttons has the one for a problem's fix, if there is one.
func (f SignInFixes) Buttons(p session.Problem) []fyne.CanvasObject {
	if label, fix := f.For(p); fix != nil {
		return []fyne.CanvasObject{ui.Row(0, ui.NewButton(label, nil, fix))}
	}
	return nil
}

// Fail is Slot.Fail with the fix's button.
func (f SignInFixes) Fail(slot frame.Slot, err error) {
	if slot.Fail(err); err != nil && !msg.Cancelled(err) {
		slot.Set(frame.ProblemPanel(msg.ProblemOf(err), f.Buttons(msg.ProblemOf(err))...))
	}
}

// Report is Window.Report with the fix's button.
func (f SignInFixes) Report(win *frame.Window, title string, err error) {
	if err == nil {
		return
	}
	problem := msg.ProblemOf(err)
	if label, fix := f.For(problem); fix != nil {
		win.Ask(title, frame.ProblemPanel(problem), msg.Text("close"), ui.NewButton(label, nil, fix))
		return
	}
	win.Report(title, err)
}

// AsSaved is the cluster as the settings now have it, for a page that has been open while it was changed.
func AsSaved(state *frame.State, cluster settings.Cluster) settings.Cluster {
	saved, _ := state.Settings.Cluster(cluster.Name)
	return cmp.Or(saved, cluster)
}

// A clusterDialog asks for a change to a saved cluster.
type clusterDialog struct {
	frame.Frame
	old settings.Cluster
	// read gives the change, or nil once it has said what is wrong.
	read  func() func(*settings.Cluster)
	saved func()

	dialog  ui.Dialog
	failure frame.Slot
	save    *ui.Button
}

func newClusterDialog(fr frame.Frame, cluster settings.Cluster, saved func()) *clusterDialog {
	d := &clusterDialog{Frame: fr, old: AsSaved(fr.State, cluster), saved: saved, failure: frame.NewSlot()}
	d.save = ui.NewButton(msg.Text("user.save"), nil, d.send).Primary()
	return d
}

func (d *clusterDialog) show(title string, focus *Input, body ...fyne.CanvasObject) {
	cancel := ui.NewButton(msg.Text("cancel"), nil, func() { d.Win.Dialogs.Close(&d.dialog) })
	d.dialog = ui.Dialog{Title: title, Body: ui.Column(10, append(body, d.failure.Container)...), Buttons: []fyne.CanvasObject{cancel, d.save}, Focus: focus.Entry}
	d.Win.Raise()
	d.Win.Dialogs.Show(&d.dialog)
}

// reject is Input.Reject, which leaves the keyboard alone while a dialog is open.
func (d *clusterDialog) reject(in *Input, why string) {
	in.Reject(d.Win, msg.Sentence(why))
	ui.Focus(d.Win.Canvas(), in.Entry)
}

func (d *clusterDialog) send() {
	change := d.read()
	if change == nil || d.save.Disabled() {
		return
	}
	d.save.Disable()
	d.State.Save(func(s *settings.Settings) error {
		current, _ := s.Cluster(d.old.Name)
		current = cmp.Or(current, d.old)
		change(&current)
		return s.PutCluster(current)
	}, func(err error) {
		d.save.Enable()
		if d.failure.Fail(err); err != nil {
			return
		}
		ForgetUnusedPasswords(d.Frame, d.old)
		if d.Win.Dialogs.Close(&d.dialog) {
			d.saved()
		}
	})
}

// askHostKey pins a fingerprint that the user has from elsewhere. Nothing trusts the key that the server showed
// at a click, since an impostor's would be trusted just as readily.
func askHostKey(fr frame.Frame, cluster settings.Cluster, saved func()) {
	d := newClusterDialog(fr, cluster, saved)
	typed := NewInput("new-key.field", "", d.send)
	d.read = func() func(*settings.Cluster) {
		fingerprint, err := settings.ParseFingerprint(typed.Value())
		if err != nil {
			d.reject(typed, msg.IfElse(typed.Value() == "", msg.Text("new-key.missing"), err.Error()))
			return nil
		}
		return func(c *settings.Cluster) { c.HostKey = fingerprint }
	}
	d.show(msg.WithValue("new-key.title", d.old.Name), typed, ui.WarningPanel(ui.Body(msg.Text("new-key.explain"))), typed.Field.Container)
}
