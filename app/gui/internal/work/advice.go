package work

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/session"
	"nbferry/app/internal/session/usage"
	"nbferry/app/internal/settings"
)

// advicePanel says what to ask for next time, or why that cannot be said. Its buttons last, so that they keep the keyboard's focus.
type advicePanel struct {
	win   *frame.Window
	state *frame.State
	box   *fyne.Container

	s      session.Session
	report *usage.Report

	panel                   fyne.CanvasObject
	message, followed, none *ui.Text
	update, copy            *ui.Button
}

func newAdvicePanel(win *frame.Window, state *frame.State) *advicePanel {
	a := &advicePanel{win: win, state: state, message: ui.Body(""), followed: ui.Strong(""), none: ui.Small("")}
	a.update = ui.NewButton(msg.Text("usage.update"), nil, a.follow).Primary()
	a.copy = a.copyButton()
	a.panel = ui.NotePanel(ui.Column(8, a.message, a.followed, ui.Row(8, a.update, a.copy)))
	a.box = ui.Column(0, a.panel, a.none)
	a.box.Hide()
	return a
}

func (a *advicePanel) copyButton() (button *ui.Button) {
	button = ui.NewButton(msg.Text("usage.copy"), theme.ContentCopyIcon(), func() { a.win.Copy(a.report.Text, button) })
	return button
}

func (a *advicePanel) show(s session.Session, report *usage.Report) {
	if ui.SetVisible(a.box, report != nil); report == nil {
		return
	}
	a.s, a.report = s, report
	a.none.Set(report.NoAdvice)
	if ui.SetVisible(a.panel, report.Advice != nil); report.Advice == nil {
		return
	}
	profile, err := report.Advice.Profile(&a.state.Settings, s.Cluster, s.Profile)
	applies := err == nil
	followed := applies && report.Advice.FollowedBy(profile.Request)
	a.message.Set(report.Advice.Message)
	a.followed.Set(msg.If(followed, msg.WithValue("usage.updated", msg.Printable(profile.Name))))
	if followed && a.win.Canvas().Focused() == a.update {
		a.win.Focus(a.copy)
	}
	ui.SetVisible(a.update, applies && !followed)
}

func (a *advicePanel) follow() {
	s, advice := a.s, a.report.Advice
	a.state.Save(func(all *settings.Settings) error {
		_, err := advice.Update(all, s.Cluster, s.Profile)
		return err
	}, func(err error) { a.win.Report(msg.Text("failed.change"), err) })
}
