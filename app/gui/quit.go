package gui

import (
	"context"
	"slices"
	"time"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/session"
)

// quitPatience bounds the wait for a broker that does not answer.
const quitPatience = 10 * time.Second

// quitAsked quits at once unless a session is live or a proxy is on, and otherwise asks what becomes of them.
func (u *ui) quitAsked() {
	ids, proxied := idsOf(u.live()), u.proxiedClusters()
	if len(ids) == 0 && proxied == "" {
		u.quit()
		return
	}
	u.closeQuitDialog()
	proxies := look.Body(sayIf("proxy.quit", proxied))
	if len(ids) == 0 {
		u.quitting = u.ask(say("proxy.quit-title"), proxies, say("cancel"), look.NewButton(say("quit.label"), nil, u.quit).Primary())
		return
	}
	title, explanation := leftRunning(u.live())
	body := look.Column(10, look.Body(explanation), proxies)
	if warning := u.actions.busyWarning(ids...); warning != nil {
		body.Add(warning)
	}
	if !u.trayShown {
		body.Add(notePanel(look.Body(say("quit.no-tray"))))
	}
	u.quitting = u.ask(title, body, say("cancel"),
		look.NewButton(say("quit.stop"), nil, u.stopAndQuit).Danger(),
		look.NewButton(say("quit.leave"), nil, u.quit).Primary())
}

// leftRunning says what is live, and what becomes of it after Quit.
func leftRunning(live []session.Session) (title, explanation string) {
	notebooks := len(slices.DeleteFunc(slices.Clone(live), func(s session.Session) bool { return s.Work != nil }))
	switch jobs := len(live) - notebooks; {
	case jobs == 0:
		return sayCount("quit.title", notebooks), sayCount("quit.explain", notebooks)
	case notebooks == 0:
		return sayCount("quit.title-batch", jobs), sayCount("quit.explain-batch", jobs)
	}
	return sayCount("quit.title-both", len(live)), say("quit.explain-both")
}

func (u *ui) closeQuitDialog() {
	if u.quitting != nil {
		u.window.dialogs.Close(u.quitting)
	}
}

// stopAndQuit stays if a stop fails, so that the user never believes a running job to be gone.
func (u *ui) stopAndQuit() {
	ids := idsOf(u.live())
	waiting := u.ask(say("quit.stopping"), look.Body(say("quit.waiting")), say("quit.stay"), look.NewButton(say("quit.now"), nil, u.quit))
	u.quitting = waiting
	u.background(func() error { return u.actions.stopAndWait(ids...) }, func(err error) {
		if stillWanted := u.window.dialogs.Close(waiting); err == nil && stillWanted {
			u.quit()
		}
		u.report(say("failed.stop"), err)
	})
}

func (u *ui) quit() {
	u.background(func() error {
		ctx, cancel := context.WithTimeout(u.ctx, quitPatience)
		defer cancel()
		return u.service.Quit(ctx)
	}, func(error) { u.exit() }) // Jobs keep running whatever the broker says.
}
