package broker_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

type endingsByState map[session.State]session.Code

func always(ending session.Code) endingsByState {
	return endingsByState{session.Submitting: ending, session.Queued: ending, session.Starting: ending, session.Ready: ending}
}

// A fault strikes, lets the session go on, and is then mended. A session with no ending gets ready, or stops if it was stopping.
type fault struct {
	endings endingsByState
	strike  func(l *laptop, id session.ID, state session.State, goOn func())
}

var faults = map[string]fault{
	"connection reset": {nil, func(l *laptop, _ session.ID, _ session.State, goOn func()) {
		l.site.Reset()
		l.eventually("a new sign-in", func() bool { return l.site.Count(model.SignIn) == 2 })
		goOn()
	}},
	"outage": {nil, func(l *laptop, id session.ID, _ session.State, goOn func()) {
		defer l.site.Outage()()
		l.until(id, "a refused connection", func(s session.Session) bool { return s.State == session.Reconnecting && s.Problem != nil })
		goOn()
		time.Sleep(time.Minute)
	}},
	"broker gone": {nil, func(l *laptop, _ session.ID, _ session.State, goOn func()) {
		l.quit()
		goOn()
		time.Sleep(30 * time.Minute)
		l.restart()
	}},
	"controller down": {endingsByState{session.Submitting: session.SchedulerDown}, func(l *laptop, id session.ID, state session.State, goOn func()) {
		l.site.Set(func(r *model.Rules) { r.ControllerDown = true })
		if state == session.Submitting || state == session.Stopping {
			goOn()
		}
		if time.Sleep(2 * time.Minute); state != session.Submitting {
			l.Equal(state, l.session(id).State, "a query that fails says nothing")
		}
		l.site.Set(func(r *model.Rules) { r.ControllerDown = false })
		goOn()
	}},
	"submit command killed": {endingsByState{session.Submitting: session.SubmitLost, session.Queued: session.LoginEndedSalloc}, func(l *laptop, _ session.ID, _ session.State, goOn func()) {
		l.site.LastJob().KillSubmitter()
		goOn()
	}},
	"login node reaps": {always(session.LoginEndedSalloc), func(l *laptop, _ session.ID, _ session.State, goOn func()) {
		l.site.LastJob().Reap()
		goOn()
	}},
	"cancelled from outside": {always(session.CancelledElsewhere), func(l *laptop, _ session.ID, state session.State, goOn func()) {
		if state == session.Submitting {
			goOn()
		}
		l.site.LastJob().End(scheduler.Cancelled)
		goOn()
	}},
}

func TestEveryFaultInEveryState(t *testing.T) {
	t.Parallel()
	for name, f := range faults {
		for _, state := range []session.State{session.Submitting, session.Queued, session.Starting, session.Ready, session.Stopping} {
			t.Run(name+"/"+string(state), func(t *testing.T) { simulate(t, func(l *laptop) { f.run(l, state) }) })
		}
	}
}

func (f fault) run(l *laptop, state session.State) {
	id, goOn := l.holdAt(state)
	before := l.session(id)
	f.strike(l, id, state, goOn)
	switch ending := f.endings[state]; {
	case state == session.Stopping:
		l.awaitEnding(id, session.Stopped)
	case ending != "":
		l.awaitEnding(id, ending)
	default:
		s := l.await(id, session.Ready)
		l.Equal(before.LocalPort, s.LocalPort)
		l.Equal(s.JobID, l.get(l.open(id).URL))
		l.wantJobs(s.JobID)
		l.stop(id)
	}
	l.LessOrEqual(l.site.Count(model.Submit), 1)
}

func TestAConnectionThatEndsUnderAnyCallCostsNoJobAndMakesNoSecond(t *testing.T) {
	t.Parallel()
	for _, call := range []model.Call{model.Detect, model.Discover, model.Estimate, model.Launch, model.Read, model.Query, model.Cancel, model.Close} {
		for when, cut := range map[string]func(*model.Rules){
			"before ": func(r *model.Rules) { r.CutBefore = call }, "after ": func(r *model.Rules) { r.CutAfter = call },
		} {
			t.Run(when+string(call), func(t *testing.T) {
				simulate(t, func(l *laptop) {
					l.site.Set(cut)
					s := l.start().Session
					l.wantJobs(s.JobID)
					l.stop(s.ID)
					l.Equal(1, l.site.Count(model.Submit))
					l.eventually("the cut", func() bool { return l.site.Count(model.SignIn) == 2 || l.site.Connections() == 0 })
					l.signIn()
					l.awaitClosedFolder(s.ID)
				})
			})
		}
	}
}

func (l *laptop) awaitClosedFolder(id session.ID) {
	l.Helper()
	l.eventually("the folder to be closed", func() bool {
		_, closed := l.site.HasFolder(string(id))
		return closed
	})
}

func TestASubmitWhoseReplyIsLostIsSettledByItsName(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(func(r *model.Rules) { r.LoseSubmitReplies = true })
		s := l.start("submit", "sbatch").Session
		l.wantJobs(s.JobID)
		l.Contains(l.refused(session.SubmitLost, "submit", "salloc").Detail, "Socket timed out")
		l.Equal(2, l.site.Count(model.Submit))
	})
}

func TestASubmitThatNeverAnswersIsGivenUpAndCannotMakeAJobLater(t *testing.T) {
	simulate(t, func(l *laptop) {
		id, goOn := l.holdAt(session.Submitting)
		l.awaitEnding(id, session.SubmitLost)
		goOn()
		time.Sleep(time.Minute)
		l.wantJobs()
	})
}

func TestAnEmptyAllocationIsUsedOnceAndReleasedIfItLosesItsJupyter(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(func(r *model.Rules) { r.LeaveEmpty = true })
		began, opened := time.Now(), l.start()
		l.Greater(time.Since(began), 20*time.Second, "the scheduler gets the time to end it")
		l.Equal(opened.Session.JobID, l.get(opened.URL))
		l.Equal(1, l.site.Count(model.Submit))
		time.Sleep(3 * time.Minute)
		l.site.LastJob().KillScript()
		l.Contains(l.page(opened.URL), session.Reconnecting.Label())
		l.awaitEnding(opened.Session.ID, session.EmptyAllocation)
	})
}

func TestAFullDiskOnTheClusterRefusesAStartAndKeepsWhatRuns(t *testing.T) {
	simulate(t, func(l *laptop) {
		running := l.start().Session
		l.site.Set(func(r *model.Rules) {
			r.Errors[model.Launch] = &notebook.FolderError{Detail: "No space left on device"}
		})
		l.refused(session.ClusterDisk)
		l.problem(l.check()[session.CheckFolder].Problem, session.ClusterDisk)
		l.site.Job(running.JobID).Write(func(r *notebook.Report) { r.Disk = notebook.DiskFull })
		l.restart()
		l.await(running.ID, session.Ready)
		l.awaitAlert(running.ID, session.AlertDiskFull)
		l.stop(running.ID)
		l.site.Set(func(r *model.Rules) { clear(r.Errors) })
		l.start()
	})
}

func TestAJobThatCannotBeStoredIsNotSubmitted(t *testing.T) {
	simulate(t, func(l *laptop) {
		kept, stopped := l.start(), l.start().Session
		time.Sleep(time.Minute)
		// Nothing can be written while a file is in the place of the folder.
		dir := l.config.StateDir
		l.NoError(os.Rename(dir, dir+".aside"))
		l.NoError(os.WriteFile(dir, nil, 0o600))
		l.refused(session.LocalDisk)
		l.stop(stopped.ID)
		l.Equal(2, l.site.Count(model.Launch))
		l.problem(&l.snapshot().Notices[0], session.LocalDisk)

		l.NoError(os.Remove(dir))
		l.NoError(os.Rename(dir+".aside", dir))
		l.eventually("the notice to go", func() bool { return len(l.snapshot().Notices) == 0 })
		l.restart()
		l.Equal(session.Stopped, l.session(stopped.ID).Ending)
		l.Equal(kept.URL, l.open(kept.Session.ID).URL)
	})
}

func TestATruncatedStoreIsKeptAsideAndNothingIsLost(t *testing.T) {
	simulate(t, func(l *laptop) {
		before, files := l.start(), []string{"sessions.json", "sessions.copy.json"}
		for damaged := 1; damaged <= len(files); damaged++ {
			l.quit()
			for _, name := range files[:damaged] {
				l.NoError(os.Truncate(filepath.Join(l.config.StateDir, name), 100))
			}
			l.restart()
			notices := l.snapshot().Notices
			l.Len(notices, damaged)
			if l.problem(&notices[0], session.StoreDamaged); damaged == len(files) {
				l.signIn()
			}
			l.Equal(before.URL, l.open(before.Session.ID).URL)
		}
		aside, _ := filepath.Glob(filepath.Join(l.config.StateDir, "*.damaged-*"))
		l.Len(aside, 3)
		for _, path := range aside {
			text, _ := os.ReadFile(path)
			l.Len(text, 100)
		}
		l.wantJobs(before.Session.JobID)
	})
}

func TestATakenPortIsAnnouncedAndReplaced(t *testing.T) {
	simulate(t, func(l *laptop) {
		before := l.start()
		l.quit()
		_, err := l.ports.Listen(before.Session.LocalPort)
		l.NoError(err)
		l.restart()
		s := l.awaitAlert(before.Session.ID, session.AlertPortChanged)
		l.NotEqual(before.Session.LocalPort, s.LocalPort)
		l.Contains(s.Alerts[0].Message, strconv.Itoa(before.Session.LocalPort))
		l.Equal(s.JobID, l.get(l.open(s.ID).URL))
		l.Empty(l.session(s.ID).Alerts)
		l.stop(s.ID)
		l.NotEqual(tokenOf(before), tokenOf(l.start()), "the program at the old port may have been sent the token")
	})
}
