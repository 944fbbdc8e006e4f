package gui

import (
	"cmp"
	"slices"
	"time"

	"nbferry/app/gui/internal/look"
	"nbferry/app/gui/internal/native"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

const (
	// patience is how long after a click the user is taken to be waiting for the browser.
	patience = 2 * time.Minute
	// startPause outlasts the slowest double click.
	startPause = 2 * time.Second
)

// canStart is false until a profile's last start has reached the queue, so that neither a
// double click nor one Enter too many after a password starts a second job.
func (a *actions) canStart(profile settings.Profile) bool {
	return !a.justStarted && !slices.ContainsFunc(a.u.snapshot.Sessions, func(s session.Session) bool {
		return s.Profile == profile.Name && s.Work == nil && s.JobID == "" && !s.StopWanted && (s.State == session.Connecting || s.State == session.Submitting)
	})
}

// start reports whether it began a session.
func (a *actions) start(profile settings.Profile) bool { return a.startAt(profile, 0) }

// startAt is start for the tab of an ended session, which had that port.
func (a *actions) startAt(profile settings.Profile, localPort int) bool {
	u := a.u
	if !a.canStart(profile) {
		return false
	}
	cluster, found := u.clusterOf(profile)
	if !found {
		u.report(say("failed.start"), &session.Problem{Message: say("launcher.no-cluster"), Hint: say("launcher.choose-cluster")})
		return false
	}
	a.justStarted = true
	u.after(startPause, func() {
		a.justStarted = false
		u.redraw()
	})
	u.redraw()

	clicked := time.Now()
	var id session.ID
	var opened session.Opened
	caller := u.caller()
	caller.Progress = func(s session.Session) {
		u.post(func() {
			id = s.ID
			u.notifier.of(id).awaited = true
		})
	}
	var overridden settings.Change
	if saved, found := u.config.Profile(profile.Name); found {
		// An offer, or what an ended session had, may have changed this start alone.
		if differences := settings.Between(profile.Request, saved.Request); len(differences) > 0 {
			overridden = differences
		}
	}
	u.background(func() (err error) {
		request, err := u.startRequest(cluster, profile)
		if request.Overridden, request.LocalPort = overridden, localPort; err == nil {
			opened, err = u.service.Start(u.ctx, caller, request)
		}
		return err
	}, func(err error) {
		switch {
		case err == nil:
			a.deliver(opened, clicked)
		case id == "":
			a.refused(profile, err)
		default:
			u.notifier.of(id).awaited = false // Its card tells the rest, and it may yet become ready.
		}
	})
	return true
}

// startRequest is for a profile that is about to be started. It blocks.
func (u *ui) startRequest(cluster settings.Cluster, profile settings.Profile) (session.StartRequest, error) {
	// An ended session's own request may be started again after its profile was renamed.
	profile.Request.Additions = cmp.Or(u.local.Settings().Additions(profile.Name), profile.Request.Additions)
	return withLocalFiles(cluster, profile)
}

// withLocalFiles reads a requirements file that is on this computer. It blocks.
func withLocalFiles(cluster settings.Cluster, profile settings.Profile) (session.StartRequest, error) {
	request, err := profileio.WithLocalFiles(profile.Request)
	if err != nil {
		err = session.UnreadRequirements(profile.Request.Requirements, err)
	}
	return session.StartRequest{Cluster: cluster, Profile: profile.Name, Request: request}, err
}

// refused tells of a start that did not get as far as a card.
func (a *actions) refused(profile settings.Profile, err error) {
	if calledOff(err) {
		return
	}
	var dialog *look.Dialog
	offers := a.u.offerRow(problemOf(err), func(change settings.Change) {
		a.u.window.dialogs.Close(dialog)
		a.u.mend(profile, change, func(mended settings.Profile) { a.start(mended) })
	})
	a.justStarted = false
	dialog = a.u.ask(say("failed.start"), problemPanel(problemOf(err), offers), say("close"))
}

// again starts an ended session's profile as it is now, since the user may have mended it.
// With a change, it starts the session's own request, which that was made for.
func (a *actions) again(s session.Session, change settings.Change) {
	if s.Work != nil {
		a.runAgain(s, change)
		return
	}
	start := func(profile settings.Profile) {
		if a.startAt(profile, s.LocalPort) {
			a.dismiss(s.ID)
		}
	}
	profile, found := a.u.config.Profile(s.Profile)
	if !found || change != nil {
		profile = settings.Profile{Name: s.Profile, Cluster: s.Cluster, Request: s.Request}
	} else if _, saved := a.u.config.Cluster(s.Cluster); saved && s.WasReady {
		// A tab may be waiting with unsaved edits, at a link that goes with the cluster and the folder.
		profile.Cluster, profile.Request = s.Cluster, session.RenewalRequest(s, s.ProfileIn(&a.u.config))
	}
	if change == nil {
		start(profile)
		return
	}
	a.u.mend(profile, change, func(mended settings.Profile) {
		// A refusal can come within the pause after a start, but a double click still starts only one.
		if time.Since(a.dismissedAt) > settleTime {
			a.justStarted = false
			start(mended)
		}
	})
}

// deliver opens the browser for a user who is still waiting, and tells any other.
// It goes by the wall clock, which keeps running while a laptop sleeps.
func (a *actions) deliver(opened session.Opened, clicked time.Time) {
	switch {
	case opened.TabOpen:
		a.u.notifier.send(opened.Session, native.Note{Body: i18n.Text("tab.revived")})
	case a.u.window.inFront || time.Since(clicked.Round(0)) < patience:
		a.browse(opened.BrowserURL)
	default:
		a.u.notifier.ready(opened.Session)
	}
}

func (a *actions) browse(url string) {
	a.u.background(func() error { return a.u.local.OpenBrowser(url) }, func(err error) {
		if err != nil {
			a.u.report(say("failed.open"), &session.Problem{Message: say("browser.message"), Hint: say("browser.hint"), Detail: problemOf(err).Detail})
		}
	})
}
