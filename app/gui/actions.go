package gui

import (
	"errors"
	"slices"
	"time"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// settleTime is how long a second click may follow the first.
const settleTime = 700 * time.Millisecond

// A task is a call that is under way for a session.
type task struct {
	id   session.ID
	verb verb
}

type verb int

const (
	opening verb = iota
	copying
	resuming
	stopping
	switching
	cancellingRenewal
	dismissing
)

// actions are what the cards, the tray and notifications can do to sessions.
type actions struct {
	u             *ui
	justStarted   bool
	tasks         map[task]bool
	askingToStop  *look.Dialog
	askingToRenew *renewForm
	// dismissedAt is when a card last made way for the one below, whose Stop then lies under the pointer.
	dismissedAt time.Time
}

func newActions(u *ui) *actions { return &actions{u: u, tasks: map[task]bool{}} }

// run makes a call unless the same one is under way. A failure is shown under the title.
func (a *actions) run(t task, title i18n.ID, call func() error, succeeded func()) {
	if a.tasks[t] {
		return
	}
	a.tasks[t] = true
	a.u.background(call, func(err error) {
		delete(a.tasks, t)
		s, _ := a.u.session(t.id)
		switch {
		case err == nil && succeeded != nil:
			succeeded()
		case err != nil && (s.Problem == nil || s.Problem.Code != problemOf(err).Code || !a.u.window.shown):
			a.u.report(say(title), err) // Otherwise the card says it already.
		}
	})
}

func (a *actions) link(t task, use func(session.Opened)) {
	var opened session.Opened
	a.run(t, "failed.open", func() (err error) {
		opened, err = a.u.service.Open(a.u.ctx, a.u.caller(), t.id)
		return err
	}, func() { use(opened) })
}

func (a *actions) open(id session.ID) {
	clicked := time.Now()
	a.link(task{id, opening}, func(opened session.Opened) { a.deliver(opened, clicked) })
}

func (a *actions) copyLink(id session.ID, button *look.Button) {
	a.link(task{id, copying}, func(opened session.Opened) { a.u.copyText(opened.URL, button) })
}

// resume signs in and opens no tab: the one that the user has carries on.
// Open would do as well, but it returns only when a queued job has started.
func (a *actions) resume(id session.ID) {
	u := a.u
	s, _ := u.session(id)
	if cluster, found := u.config.Cluster(s.Cluster); found {
		a.run(task{id, resuming}, "failed.sign-in", func() error { return u.service.SignIn(u.ctx, u.caller(), cluster) }, nil)
		return
	}
	a.run(task{id, resuming}, "failed.sign-in", func() error {
		_, err := u.service.Open(u.ctx, u.caller(), id)
		return err
	}, nil)
}

// stop asks first if a cell would be cut short.
func (a *actions) stop(ids ...session.ID) {
	stopNow := func() {
		for _, id := range ids {
			a.run(task{id, stopping}, "failed.stop", func() error { return a.stopAndWait(id) }, nil)
		}
	}
	warning := a.busyWarning(ids...)
	if warning == nil {
		stopNow()
		return
	}
	if a.askingToStop != nil {
		a.u.window.dialogs.Close(a.askingToStop)
	}
	title := say("stop.title")
	if slices.ContainsFunc(a.u.live(), func(s session.Session) bool { return s.Work != nil && slices.Contains(ids, s.ID) }) {
		title = say("run.stop-title")
	}
	a.askingToStop = a.u.ask(title, warning, say("stop.keep"), look.NewButton(say("stop.anyway"), nil, stopNow).Danger())
}

// stopAndWait blocks until the scheduler has confirmed each stop.
func (a *actions) stopAndWait(ids ...session.ID) error {
	failures := make(chan error)
	for _, id := range ids {
		a.u.workers.Go(func() {
			_, err := a.u.service.Stop(a.u.ctx, a.u.caller(), id)
			failures <- err
		})
	}
	var all error
	for range ids {
		all = errors.Join(all, <-failures)
	}
	return all
}

// busyWarning is nil unless stopping would cut a cell or a batch job short.
func (a *actions) busyWarning(ids ...session.ID) fyne.CanvasObject {
	var notebooks, jobs []string
	for _, s := range a.u.live() {
		switch {
		case s.Attached || s.StopWanted || !slices.Contains(ids, s.ID):
		case s.Busy:
			notebooks = append(notebooks, nameOf(s))
		case s.Work != nil && s.Work.Output != "":
			jobs = append(jobs, sayOf("run.busy", nameOf(s)))
		}
	}
	warning := join("\n", append(jobs, sayIf("stop.busy", join(", ", notebooks...)))...)
	if warning == "" {
		return nil
	}
	return warningPanel(look.Body(warning))
}

// remove asks first about a session whose stop has yet to reach its cluster.
func (a *actions) remove(s session.Session) {
	if s.State == session.Ended {
		a.dismiss(s.ID)
		return
	}
	a.u.ask(say("remove.title"), look.Column(10, look.Body(say("remove.explain")), warningPanel(look.Body(sayOf("remove.running", s.Cluster)))),
		say("cancel"), look.NewButton(say("remove.confirm"), nil, func() { a.dismiss(s.ID) }).Danger())
}

func (a *actions) dismiss(id session.ID) {
	a.dismissedAt = time.Now()
	a.run(task{id, dismissing}, "failed.dismiss", func() error { return a.u.service.Dismiss(a.u.ctx, id) }, nil)
}

// remedy is the one thing that an alert offers. It is nil where there is none.
func (a *actions) remedy(s session.Session, kind session.AlertKind) (label string, act func()) {
	switch kind {
	case session.AlertSignIn:
		return say("card.sign-in"), func() { a.resume(s.ID) }
	case session.AlertTimeLow, session.AlertTimeCritical, session.AlertRenewalFailed:
		if !s.Attached && s.Renewal == nil {
			return say("card.renew"), func() { a.renew(s.ID) }
		}
	case session.AlertIdle, session.AlertLoginNode:
		return stopLabel(s), func() { a.stop(s.ID) }
	case session.AlertIdleStopSoon, session.AlertPortChanged:
		return say("card.open"), func() { a.open(s.ID) }
	case session.AlertMemoryLow, session.AlertGPUUnused:
		if kind == session.AlertMemoryLow && s.Work == nil {
			return say("card.open"), func() { a.open(s.ID) }
		}
		return say("usage.open"), func() { a.u.showUsage(s) }
	case session.AlertDiskLow, session.AlertDiskFull:
		if cluster, found := a.u.config.Cluster(s.Cluster); found {
			return say("space.label"), func() { a.u.showSpace(cluster) }
		}
	case session.AlertRenewalReady:
		return say("card.switch"), func() { a.switchJob(s.ID) }
	}
	return "", nil
}

func idsOf(sessions []session.Session) []session.ID {
	ids := make([]session.ID, len(sessions))
	for i, s := range sessions {
		ids[i] = s.ID
	}
	return ids
}
