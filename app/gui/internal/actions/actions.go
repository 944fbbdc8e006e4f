// Package actions is what rows, the tray and notifications can do to sessions, with the questions that
// come first: start, open, renew, stop and quit. It also sends the notifications. It knows no page of the window.
package actions

import (
	"errors"
	"slices"
	"time"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/status"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/editors"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/pages"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// DoubleClickTime is how long a second click may follow the first.
const DoubleClickTime = 700 * time.Millisecond

// snapshotLag is how much later than a call's result its effect may come in a snapshot, which has a connection of its own.
const snapshotLag = 250 * time.Millisecond

// A call is one kind of request to the broker, for one session.
type call struct {
	id   session.ID
	name string
}

// Links open the screens that an alert can lead to.
type Links struct {
	Show  func(session.Session)
	Usage func(session.Session)
	Space func(settings.Cluster)
	Files func()
	// Connect has the ways into a job that need none of the editors.
	Connect func(session.Session)
}

type Actions struct {
	frame.Frame
	Notifier *Notifier
	links    Links
	pages    *pages.Server

	// justStarted names the profile that was started less than startPause ago.
	justStarted                 string
	pending                     map[call]bool
	askingToQuit, askingToStop  *ui.Dialog
	askingToStart, askingToEdit *ui.Dialog
	askingToRenew               *renewForm
	// dismissedAt is when a row last made way for the one below, whose Stop then lies under the pointer.
	dismissedAt time.Time
	// seen has the endings that this window has reported as seen, and failedWith the failures that have yet to be.
	seen       map[session.ID]bool
	failedWith map[session.ID]setup
	// syncing has the rounds that this window waits for, by their folders, and questions has those of projects that have been put.
	syncing   map[string]*session.Project
	questions map[session.ID]projectQuestion
	// startedHere has this window's starts, until they reach the queue. A terminal asks the questions of any other.
	startedHere map[session.ID]bool
	// editors are those that were installed when last looked for.
	editors      []editors.Editor
	editorsKnown bool
}

func New(fr frame.Frame, desktop Desktop, links Links) *Actions {
	a := &Actions{Frame: fr, links: links, pending: map[call]bool{}, seen: map[session.ID]bool{}, failedWith: map[session.ID]setup{}}
	a.syncing, a.questions, a.startedHere = map[string]*session.Project{}, map[session.ID]projectQuestion{}, map[session.ID]bool{}
	a.Notifier = newNotifier(a, desktop)
	return a
}

// run makes a call unless the same one is under way. A failure is shown under the title.
func (a *Actions) run(c call, title i18n.ID, work func() error, succeeded func()) {
	if a.pending[c] {
		return
	}
	a.pending[c] = true
	a.Win.Background(work, func(err error) {
		delete(a.pending, c)
		if err != nil {
			a.reportUnlessOnRow(c.id, title, err)
		} else if succeeded != nil {
			succeeded()
		}
	})
}

func (a *Actions) reportUnlessOnRow(id session.ID, title i18n.ID, err error) {
	a.Win.After(snapshotLag, func() {
		if s, _ := a.State.Session(id); s.Problem == nil || s.Problem.Code != msg.ProblemOf(err).Code || !a.Win.Shown {
			a.Win.Report(msg.Text(title), err)
		}
	})
}

func (a *Actions) fetchLink(c call, use func(session.Opened)) {
	var opened session.Opened
	a.run(c, "failed.open", func() (err error) {
		opened, err = a.Broker.Open(a.Win.Ctx, a.Broker.Caller(), c.id)
		return err
	}, func() { use(opened) })
}

// Open shows a session in the browser, or in the usual editor if it has no page.
func (a *Actions) Open(id session.ID) {
	clicked := time.Now()
	a.fetchLink(call{id, "open"}, func(opened session.Opened) { a.openOrNotify(opened, clicked) })
}

// Link fetches the one that holds the token, for copying.
func (a *Actions) Link(id session.ID, use func(link string)) {
	a.fetchLink(call{id, "copy link"}, func(opened session.Opened) { use(opened.URL) })
}

// SignIn signs in and opens no tab: the one that the user has carries on.
// The broker's Open would do as well, but it returns only when a queued job has started.
func (a *Actions) SignIn(id session.ID) {
	s, _ := a.State.Session(id)
	cluster, found := a.State.Settings.Cluster(s.Cluster)
	a.run(call{id, "sign in"}, "failed.sign-in", func() error {
		if found {
			return a.Broker.SignIn(a.Win.Ctx, a.Broker.Caller(), cluster)
		}
		return frame.ErrorOf(a.Broker.Open(a.Win.Ctx, a.Broker.Caller(), id))
	}, nil)
}

// Stop asks first if a cell would be cut short.
func (a *Actions) Stop(ids ...session.ID) {
	stopNow := func() { a.stopNow(ids...) }
	warning := BusyWarning(a.State, ids...)
	if !warning.Visible() {
		stopNow()
		return
	}
	batch := slices.ContainsFunc(a.State.Live(), func(s session.Session) bool { return s.Work != nil && slices.Contains(ids, s.ID) })
	title := msg.IfElse(batch, msg.Text("run.stop-title"), msg.Text("stop.title"))
	a.askToStop(title, warning, ui.NewButton(msg.Text("stop.anyway"), nil, stopNow).Danger())
}

// askToStop replaces any earlier question of its kind.
func (a *Actions) askToStop(title string, body fyne.CanvasObject, stop *ui.Button) {
	a.Win.Dialogs.Close(a.askingToStop)
	a.askingToStop = a.Win.Ask(title, body, msg.Text("stop.keep"), stop)
}

func (a *Actions) stopNow(ids ...session.ID) {
	for _, id := range ids {
		a.run(call{id, "stop"}, "failed.stop", func() error { return a.stopAndWait(id) }, nil)
	}
}

// StopFromRow also asks about a notebook that is not busy, as its Stop is where other rows have Got it.
// It ignores the second half of a double click that took away the row above.
func (a *Actions) StopFromRow(s session.Session) {
	switch {
	case !s.CreatedAt.After(a.dismissedAt) && time.Since(a.dismissedAt) <= DoubleClickTime:
	case s.Work != nil || s.Attached || s.Busy || status.Starting(s):
		a.Stop(s.ID)
	default:
		a.askToStop(msg.WithValue("stop.named", msg.Printable(status.ShortName(s))), ui.Body(msg.Text("stop.explain")),
			ui.NewButton(msg.Text("stop.confirm"), nil, func() { a.stopNow(s.ID) }).Primary())
	}
}

// stopAndWait blocks until the scheduler has confirmed each stop.
func (a *Actions) stopAndWait(ids ...session.ID) error {
	failures := make(chan error)
	for _, id := range ids {
		a.Win.Go(func() { failures <- frame.ErrorOf(a.Broker.Stop(a.Win.Ctx, a.Broker.Caller(), id)) })
	}
	var all error
	for range ids {
		all = errors.Join(all, <-failures)
	}
	return all
}

// BusyWarning is hidden unless stopping would cut a cell or a batch job short.
func BusyWarning(state *frame.State, ids ...session.ID) fyne.CanvasObject {
	var notebooks, jobs []string
	for _, s := range state.Live() {
		switch {
		case s.Attached || s.StopWanted || !slices.Contains(ids, s.ID):
		case s.Busy:
			notebooks = append(notebooks, status.Name(s))
		case s.Work != nil && s.Work.Output != "", s.Sweep() != nil && s.State == session.Running:
			jobs = append(jobs, msg.WithValue("run.busy", status.Name(s)))
		}
	}
	// The notebooks come first, as many batch jobs would push them out of sight.
	warning := i18n.Join("\n", slices.Insert(jobs, 0, msg.IfValue("stop.busy", i18n.Join(", ", notebooks...)))...)
	panel := ui.WarningPanel(ui.Body(warning))
	ui.SetVisible(panel, warning != "")
	return panel
}

// Dismiss asks first about a session whose stop has yet to reach its cluster.
func (a *Actions) Dismiss(s session.Session) {
	if s.State == session.Ended {
		a.dismiss(s.ID)
		return
	}
	a.Win.Confirm(msg.Text("remove.title"), ui.Column(10, ui.Body(msg.Text("remove.explain")), ui.WarningPanel(ui.Body(msg.WithValue("remove.running", s.Cluster)))),
		"remove.confirm", func() { a.dismiss(s.ID) })
}

func (a *Actions) dismiss(id session.ID) {
	a.dismissedAt = time.Now()
	a.run(call{id, "dismiss"}, "failed.dismiss", func() error { return a.Broker.Dismiss(a.Win.Ctx, id) }, nil)
}

// ForAlert is the one action that an alert offers. It is nil where there is none.
func (a *Actions) ForAlert(s session.Session, kind session.AlertKind) (label string, act func()) {
	switch kind {
	case session.AlertSignIn:
		return msg.Text("row.sign-in"), func() { a.SignIn(s.ID) }
	case session.AlertTimeLow, session.AlertTimeCritical, session.AlertRenewalFailed:
		if !s.Attached && s.Renewal == nil {
			return msg.Text("row.renew"), func() { a.Renew(s.ID) }
		}
	case session.AlertIdle, session.AlertLoginNode:
		return status.StopLabel(s), func() { a.Stop(s.ID) }
	case session.AlertIdleStopSoon, session.AlertPortChanged:
		return msg.Text("row.open"), func() { a.Open(s.ID) }
	case session.AlertMemoryLow, session.AlertGPUUnused:
		if kind == session.AlertMemoryLow && s.Work == nil {
			return msg.Text("row.open"), func() { a.Open(s.ID) }
		}
		return msg.Text("usage.open"), func() { a.links.Usage(s) }
	case session.AlertDiskLow, session.AlertDiskFull:
		if cluster, found := a.State.Settings.Cluster(s.Cluster); found {
			return msg.Text("space.label"), func() { a.links.Space(cluster) }
		}
	case session.AlertProjectQuestion, session.AlertProjectConflict, session.AlertProjectFailed:
		return a.forProjectAlert(s, kind)
	case session.AlertRenewalReady:
		return msg.Text("row.switch"), func() { a.switchJob(s.ID) }
	}
	return "", nil
}
