package gui

import (
	"slices"
	"time"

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
		return s.Profile == profile.Name && s.JobID == "" && !s.StopWanted && (s.State == session.Connecting || s.State == session.Submitting)
	})
}

// start reports whether it began a session.
func (a *actions) start(profile settings.Profile) bool {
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
	u.background(func() (err error) {
		opened, err = u.service.Start(u.ctx, caller, session.StartRequest{Cluster: cluster, Profile: profile.Name, Request: profile.Request})
		return err
	}, func(err error) {
		switch {
		case err == nil:
			a.deliver(opened, clicked)
		case id == "":
			u.report(say("failed.start"), err)
		default:
			u.notifier.of(id).awaited = false // Its card tells the rest, and it may yet become ready.
		}
	})
	return true
}

// again starts an ended session's profile as it is now, since the user may have mended it.
func (a *actions) again(s session.Session, submit settings.Submit) {
	profile, found := a.u.config.Profile(s.Profile)
	if !found || submit != "" {
		profile = settings.Profile{Name: s.Profile, Cluster: s.Cluster, Request: s.Request}
	}
	if submit != "" {
		profile.Request.Submit = submit
	}
	if a.start(profile) {
		a.dismiss(s.ID)
	}
}

// deliver opens the browser for a user who is still waiting, and tells any other.
// It goes by the wall clock, which keeps running while a laptop sleeps.
func (a *actions) deliver(opened session.Opened, clicked time.Time) {
	if a.u.window.inFront || time.Since(clicked.Round(0)) < patience {
		a.browse(opened.BrowserURL)
	} else {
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
