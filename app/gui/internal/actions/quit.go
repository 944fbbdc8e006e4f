package actions

import (
	"context"
	"slices"
	"time"

	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/status"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// quitTimeout bounds the wait for a broker that does not answer.
const quitTimeout = 10 * time.Second

// Quit first asks what becomes of changes that were not saved.
func (a *Actions) Quit() { a.Win.AfterUnsaved(a.quit) }

// quit quits at once unless a session is live, a proxy is on or files are on their way, and otherwise asks what becomes of them.
func (a *Actions) quit() {
	var proxied []string
	for _, p := range a.State.Snapshot.Proxies {
		proxied = append(proxied, p.Cluster)
	}
	listed := a.State.Live()
	ids := status.IDs(listed)
	copying := a.copying()
	if len(ids) == 0 && proxied == nil && copying == "" {
		a.quitNow()
		return
	}
	a.Win.Dialogs.Close(a.askingToQuit)
	others := ui.Body(i18n.Join("\n\n", copying, msg.IfValue("proxy.quit", i18n.Join(", ", proxied...))))
	if len(ids) == 0 {
		title := msg.IfElse(copying == "", msg.Text("proxy.quit-title"), msg.Text("transfer.quit-title"))
		a.askingToQuit = a.Win.Ask(title, others, msg.Text("cancel"), ui.NewButton(msg.Text("quit.label"), nil, a.quitNow).Primary())
		return
	}
	title, explanation := leftRunning(listed)
	body := ui.Column(10, ui.Body(explanation), others, BusyWarning(a.State, ids...))
	if !a.State.TrayShown {
		body.Add(ui.NotePanel(ui.Body(msg.Text("quit.no-tray"))))
	}
	stop := ui.NewButton(msg.Text("quit.stop"), nil, func() { a.stopAndQuit(listed) })
	leave := ui.NewButton(msg.Text("quit.leave"), nil, a.quitNow)
	if notebooks := len(notebooksAmong(listed)); notebooks == 0 || notebooks == len(ids) {
		a.askingToQuit = a.Win.Ask(title, body, msg.Text("cancel"), stop.Danger(), leave.Primary())
		return
	}
	stop.Text, leave.Text = msg.Text("quit.stop-all"), msg.Text("quit.leave-all")
	a.askingToQuit = a.Win.Ask(title, body, msg.Text("cancel"), stop, leave,
		ui.NewButton(msg.Text("quit.stop-notebooks"), nil, func() { a.stopAndQuit(notebooksAmong(listed)) }).Primary())
}

func notebooksAmong(live []session.Session) []session.Session {
	return slices.DeleteFunc(slices.Clone(live), func(s session.Session) bool { return s.Work != nil })
}

// leftRunning says what is live, and what becomes of it after Quit.
func leftRunning(live []session.Session) (title, explanation string) {
	notebooks := len(notebooksAmong(live))
	switch jobs := len(live) - notebooks; {
	case jobs == 0:
		return msg.Count("quit.title", notebooks), msg.Count("quit.explain", notebooks)
	case notebooks == 0:
		return msg.Count("quit.title-batch", jobs), msg.Count("quit.explain-batch", jobs)
	}
	return msg.Count("quit.title-both", len(live)), msg.Text("quit.explain-both")
}

// stopAndQuit stays if a stop fails, so that the user never believes a running job to be gone.
// It stops only what the question was about, whatever has been started since.
func (a *Actions) stopAndQuit(listed []session.Session) {
	live := status.IDs(a.State.Live())
	ids := slices.DeleteFunc(status.IDs(listed), func(id session.ID) bool { return !slices.Contains(live, id) })
	waiting := a.Win.Ask(msg.Text("quit.stopping"), ui.Body(msg.Text("quit.waiting")), msg.Text("quit.stay"), ui.NewButton(msg.Text("quit.now"), nil, a.quitNow))
	a.askingToQuit = waiting
	a.Win.Background(func() error { return a.stopAndWait(ids...) }, func(err error) {
		if stillWanted := a.Win.Dialogs.Close(waiting); err == nil && stillWanted {
			a.quitNow()
		}
		a.Win.Report(msg.Text("failed.stop"), err)
	})
}

func (a *Actions) quitNow() {
	a.Win.Background(func() error {
		ctx, cancel := context.WithTimeout(a.Win.Ctx, quitTimeout)
		defer cancel()
		return a.Broker.Quit(ctx)
	}, func(error) { a.Win.Exit() }) // Jobs keep running whatever the broker says.
}
