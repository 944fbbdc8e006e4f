package gui

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/session"
	"nbferry/app/internal/session/usage"
	"nbferry/app/internal/settings"
)

// advicePanel says what to ask for next time, or why that cannot be said. Its buttons last, so that they keep the keyboard's focus.
type advicePanel struct {
	u   *ui
	box *fyne.Container

	s      session.Session
	report *usage.Report

	panel                   fyne.CanvasObject
	message, followed, none *look.Text
	update, copy            *look.Button
}

func newAdvicePanel(u *ui) *advicePanel {
	a := &advicePanel{u: u, message: look.Body(""), followed: look.Strong(""), none: look.Small("")}
	a.update = look.NewButton(say("usage.update"), nil, a.follow).Primary()
	a.copy = a.copyButton()
	a.panel = notePanel(look.Column(8, a.message, a.followed, look.Row(8, a.update, a.copy)))
	a.box = look.Column(0, a.panel, a.none)
	a.box.Hide()
	return a
}

func (a *advicePanel) copyButton() (button *look.Button) {
	button = look.NewButton(say("usage.copy"), theme.ContentCopyIcon(), func() { a.u.copyText(a.report.Text, button) })
	return button
}

func (a *advicePanel) show(s session.Session, report *usage.Report) {
	if look.Reveal(a.box, report != nil); report == nil {
		return
	}
	a.s, a.report = s, report
	a.none.Set(report.NoAdvice)
	if look.Reveal(a.panel, report.Advice != nil); report.Advice == nil {
		return
	}
	profile, err := report.Advice.Profile(&a.u.config, s.Cluster, s.Profile)
	applies := err == nil
	followed := applies && report.Advice.FollowedBy(profile.Request)
	a.message.Set(report.Advice.Message)
	a.followed.Set(when(followed, sayOf("usage.updated", printable(profile.Name))))
	if followed && a.u.window.native.Canvas().Focused() == a.update {
		a.u.window.focus(a.copy)
	}
	look.Reveal(a.update, applies && !followed)
}

func (a *advicePanel) follow() {
	s, advice := a.s, a.report.Advice
	a.u.save(func(all *settings.Settings) error {
		_, err := advice.Update(all, s.Cluster, s.Profile)
		return err
	}, func(err error) { a.u.report(say("failed.change"), err) })
}
