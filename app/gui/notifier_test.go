package gui

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
)

func TestEachAlertIsOneNotificationWithItsActionEverywhere(t *testing.T) {
	for _, c := range []struct {
		kind        session.AlertKind
		state       session.State
		label, call string
	}{
		{session.AlertSignIn, session.NeedsSignIn, "Sign in", "sign in rorqual"},
		{session.AlertTimeLow, session.Ready, "More time", "renew a"},
		{session.AlertTimeCritical, session.Ready, "More time", "renew a"},
		{session.AlertRenewalFailed, session.Ready, "More time", "renew a"},
		{session.AlertIdle, session.Ready, "Stop", "stop a"},
		{session.AlertIdleStopSoon, session.Ready, "Open", "open a"},
		{session.AlertPortChanged, session.Ready, "Open", "open a"},
	} {
		t.Run(string(c.kind), func(t *testing.T) {
			laterRun(t, func(s *student) {
				n := notebookIn(c.state, c.kind)
				news := n.Alerts[0].Message
				s.shown(n)
				n.Status = "Something else has changed."
				s.shown(n)
				s.notified(news)
				s.sees(news)
				s.wait(iconDelay)
				if s.notes[0].Action != c.label || s.app.icon != "attention.png" || !strings.Contains(s.tray(), news) {
					s.t.Errorf("the action is %q, the icon %s and the tray:\n%s", s.notes[0].Action, s.app.icon, s.tray())
				}
				onRow := func() {
					if s.click(c.label); c.label == "Stop" {
						s.click("Stop the job")
					}
				}
				for _, act := range []func(){s.notes[0].OnAction, onRow, func() { s.clickTray(c.label) }} {
					act()
					if s.settle(); c.label == "More time" {
						s.click("Ask for the new job")
					}
					s.end(s.called(c.call), nil)
				}
			})
		})
	}
}

func TestOneOutageIsOneRequestToSignIn(t *testing.T) {
	laterRun(t, func(s *student) {
		both := func(state session.State, alerts ...session.AlertKind) {
			a, b := notebookIn(state, alerts...), notebookIn(state, alerts...)
			a.JobID, b.ID, b.JobID = "1", "b", "2"
			s.shown(a, b)
		}
		both(session.NeedsSignIn, session.AlertSignIn)
		both(session.Reconnecting)
		both(session.NeedsSignIn, session.AlertSignIn)
		s.notified("news of sign-in")

		both(session.Ready)
		both(session.NeedsSignIn, session.AlertSignIn)
		s.notified("news of sign-in", "news of sign-in")
	})
}

func TestIdleNotificationStopsNothingByAccident(t *testing.T) {
	laterRun(t, func(s *student) {
		s.shown(notebookIn(session.Ready, session.AlertIdle))
		s.notes[0].OnClick()
		s.settle()
		s.shown(notebookIn(session.Ready))
		s.notes[0].OnAction()
		s.settle()
		s.called()
	})
}

func TestARefusedStartIsAnnouncedOnlyWhileTheWindowIsNotInFront(t *testing.T) {
	laterRun(t, func(s *student) {
		refused := endedBy(notebookIn(session.Ended), session.PackageMissing, "x")
		refused.JobID, refused.Problem.Others = "", []session.Problem{{Message: "A second thing."}}
		for _, inFront := range []bool{true, false} {
			s.u.Win.InFront, refused.ID = inFront, refused.ID+"a"
			s.shown(notebookIn(session.Submitting))
			s.wait(time.Second)
			refused.EndedAt = time.Now()
			if s.shown(refused); inFront {
				s.notified()
			}
		}
		s.notified("2 things need fixing before it can start.")
	})
}

func TestOnlyAFreshUnexpectedEndingIsAnnounced(t *testing.T) {
	laterRun(t, func(s *student) {
		problem := &session.Problem{Code: "out-of-memory", Message: "It ran out of memory.", Hint: "Ask for more."}
		old, stopped, killed := notebookIn(session.Ended), notebookIn(session.Ended), notebookIn(session.Ended)
		old.ID, old.Problem, old.EndedAt = "old", problem, old.EndedAt.AddDate(0, 0, -1)
		stopped.ID, stopped.Ending, killed.Problem = "stopped", session.Stopped, problem
		s.shown(notebookIn(session.Ready), old)
		s.shown(killed, stopped, old)
		s.shown(killed, old)
		s.notified("It ran out of memory. Ask for more.")
	})
}

func TestTheNewsOfAnExecutedNotebookOffersItsResult(t *testing.T) {
	laterRun(t, func(s *student) {
		script, executed := finishedJob("train.py"), finishedJob("train.ipynb")
		executed.Work.Result = "train-4182.ipynb"
		for i, job := range []session.Session{script, executed} {
			job.EndedAt = time.Now().Add(time.Second)
			s.shown(job)
			require.Equal(t, []string{"", "View result"}[i], s.notes[i].Action)
		}
	})
}

func TestAClickOnANotificationLeadsToItsSessionAndLosesNoEdit(t *testing.T) {
	laterRun(t, func(s *student) {
		s.click("Edit")
		s.fill("Profile name", "half typed")
		n := notebookIn(session.Ready, session.AlertIdle)
		s.shown(n)
		s.notified(n.Alerts[0].Message)
		s.notes[0].OnClick()
		s.settle()
		s.sees("[Output]")
		s.click("Back")
		s.sees("<half typed>")

		s.fill("Profile name", thesis.Name)
		s.click("Back")
		s.click("Settings")
		s.notes[0].OnClick()
		s.settle()
		s.sees(n.Alerts[0].Message)
	})
}
