package gui

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/msg"
	"nbferry/app/internal/session"
	"nbferry/notebook/scheduler"
)

func TestEveryLiveStateCanBeStopped(t *testing.T) {
	for state, label := range map[session.State]string{
		session.Connecting: "Cancel", session.Submitting: "Cancel", session.Queued: "Cancel", session.Starting: "Cancel",
		session.Ready: "Stop", session.Suspended: "Stop", session.Reconnecting: "Stop", session.NeedsSignIn: "Stop",
	} {
		laterRun(t, func(s *student) {
			s.shown(notebookIn(state))
			s.sees(state.Label())
			s.click(label)
			s.end(s.called("stop a"), nil)
			s.clickTray(label)
			s.called("stop a")
		})
	}
}

func TestCardShowsWhatMatters(t *testing.T) {
	laterRun(t, func(s *student) {
		n := notebookIn(session.Queued)
		n.Status, n.Reason, n.Request.IdleStop = "Others have priority.", "Priority", scheduler.Duration(45*time.Minute)
		s.shown(n)
		s.sees("Others have priority.", "Queue reason: Priority", "stops after 45 min idle", "Signed in\nQueued\nPreparing\nReady")
		s.seesNo("[Open]")

		s.shown(notebookIn(session.Ready))
		s.sees("job 4182 on g104", "1 h left", "in /home/ada", "[Open]\n[Copy link]\n[Details]\n[Ports]\n[Renew]\n[Stop]")
		s.wait(19 * time.Minute)
		s.sees("41 min left")
	})
}

func TestStopWarnsOfABusyKernel(t *testing.T) {
	laterRun(t, func(s *student) {
		busy := notebookIn(session.Ready)
		busy.Busy = true
		s.shown(busy)
		s.click("Stop")
		s.sees("A cell is still running in Thesis on rorqual")
		s.press(fyne.KeyReturn)
		s.called()
		s.clickTray("Stop all")
		s.called()
		s.click("Stop anyway")
		s.called("stop a")
	})
}

func TestAStopThatCannotBeDeliveredCanBeTakenOffTheList(t *testing.T) {
	laterRun(t, func(s *student) {
		stranded := notebookIn(session.NeedsSignIn)
		s.shown(stranded)
		s.seesNo("[Dismiss]")
		stranded.StopWanted = true
		s.shown(stranded)
		s.click("Dismiss")
		s.sees("may still be running on rorqual")
		s.press(fyne.KeyReturn)
		s.called()
		s.click("Dismiss", "Take it off the list")
		s.called("dismiss a")
	})
}

func TestDoubleClickOnDismissSparesTheNextCard(t *testing.T) {
	laterRun(t, func(s *student) {
		ended := notebookIn(session.Ended)
		ended.ID = "b"
		s.shown(ended, notebookIn(session.Ready))
		s.click("Dismiss")
		s.shown(notebookIn(session.Ready))
		s.click("Stop")
		s.called("dismiss b")
		s.wait(time.Second)
		s.click("Stop")
		s.called("stop a")
	})
}

func TestAStartJustAfterADismissCanBeStoppedAtOnce(t *testing.T) {
	laterRun(t, func(s *student) {
		ended, next := notebookIn(session.Ended), notebookIn(session.Ready)
		ended.ID = "b"
		s.shown(ended)
		s.click("Dismiss")
		s.called("dismiss b")
		s.wait(doubleClickTime / 2)
		next.CreatedAt = time.Now()
		s.shown(next)
		s.click("Stop")
		s.called("stop a")
	})
}

func TestOldEndingsGoBelowRunningJobs(t *testing.T) {
	laterRun(t, func(s *student) {
		ended := notebookIn(session.Ended)
		ended.ID = "b"
		s.shown(ended, notebookIn(session.Ready))
		endedFirst := func() bool {
			text := s.view().String()
			return strings.Index(text, "[Dismiss]") < strings.Index(text, "[Stop]")
		}
		fresh := endedFirst()
		if s.wait(3 * time.Minute); !fresh || endedFirst() {
			s.t.Errorf("the ended card was first: %v at once, %v later", fresh, endedFirst())
		}
	})
}

func TestRenewSaysThatVariablesAreLost(t *testing.T) {
	laterRun(t, func(s *student) {
		const warning = "Variables in memory do not carry over"
		s.shown(notebookIn(session.Ready))
		s.click("Renew")
		s.sees(warning)
		s.click("Ask for the new job")
		s.end(s.called("renew a"), nil)

		n := notebookIn(session.Ready)
		n.Renewal = &session.Renewal{JobID: "4190", State: session.Queued}
		s.shown(n)
		s.sees("job 4190", warning)
		s.seesNo("[Renew]")

		n = notebookIn(session.Ready, session.AlertRenewalReady)
		n.Renewal = &session.Renewal{JobID: "4190", State: session.Ready}
		s.shown(n)
		s.click("Switch")
		s.sees(warning)
		s.called()
		s.click("Switch now")
		s.called("switch a")
	})
}

func TestDetailsFollowsOutputWithinBounds(t *testing.T) {
	laterRun(t, func(s *student) {
		s.shown(notebookIn(session.Ready))
		s.click("Details")
		first := s.called(fmt.Sprint("logs a ", -outputBytes))
		first.chunk = session.LogChunk{Text: "first line\r\n", Next: 12}
		s.end(first, nil)
		s.sees("g104", "first line")

		s.wait(outputInterval)
		second := s.called("logs a 12")
		second.chunk = session.LogChunk{Text: strings.Repeat("more\n", 5000) + "**last** <b>line</b>\n", Next: 30000}
		s.end(second, nil)
		s.sees("**last** <b>line</b>")
		s.seesNo("first line")

		// A read would dial, and with Duo that is a push to the user's phone.
		s.shown(notebookIn(session.NeedsSignIn))
		s.wait(time.Minute)
		s.called()
	})
}

func TestAttachKeepsWhatWasPastedUntilItWorks(t *testing.T) {
	laterRun(t, func(s *student) {
		s.click("Attach", "Attach")
		s.sees("Paste Jupyter's link first.")
		s.fill("Jupyter's link", "http://c1:8888/")
		s.click("Attach")
		s.end(s.called("attach http://c1:8888/"), &session.Problem{Message: "It has no token."})
		s.sees("It has no token.", "<http://c1:8888/>")

		s.click("Attach")
		attach := s.called("attach http://c1:8888/")
		attach.opened.BrowserURL = onceOnly
		attached := notebookIn(session.Ready)
		attached.Attached = true
		s.shown(attached)
		s.end(attach, nil)
		s.browserGot(onceOnly)
		s.sees("[Detach]")
		s.seesNo("[Renew]")
	})
}

func TestDetailsSkipsAheadOfAFastJobAndReadsNothingWhileHidden(t *testing.T) {
	laterRun(t, func(s *student) {
		fromEnd := fmt.Sprint("logs a ", -outputBytes)
		gives := func(name string, chunk session.LogChunk) {
			c := s.called(name)
			c.chunk = chunk
			s.end(c, nil)
		}
		s.shown(notebookIn(session.Ready))
		s.click("Details")
		s.end(s.called(fromEnd), &session.Problem{Message: "Nothing answers."})
		s.click("Try again")
		gives(fromEnd, session.LogChunk{Text: "early\n", Next: 6, More: true})
		s.wait(outputInterval)
		gives(fromEnd, session.LogChunk{Text: "late\n", Next: 900})
		s.seesNo("early")

		s.closeWindow()
		s.wait(time.Minute)
		s.called()
		s.u.Win.Raise()
		s.wait(outputInterval)
		gives("logs a 900", session.LogChunk{Text: "last\n", Ended: true})
		s.sees("late\nlast")
		s.wait(time.Minute)
		s.called()
	})
}

func TestThousandsOfEndedJobsAreNotAllDrawn(t *testing.T) {
	laterRun(t, func(s *student) {
		var all []session.Session
		for i := range 5000 {
			job := notebookIn(session.Ended)
			job.ID, job.JobID, job.Work = session.ID(fmt.Sprint(i)), fmt.Sprint(10000+i), &session.Work{}
			all = append(all, job)
		}
		s.shown(append(all, notebookIn(session.Ready))...)
		s.sees("10039", "Copy link")
		s.seesNo("10040")
		s.click("Show older ones")
		s.sees("10079")
		s.seesNo("10080")
		s.shown(all[:2]...)
		s.seesNo("Show older ones")
	})
}

func TestAFailureThatReachesTheCardLateGetsNoDialog(t *testing.T) {
	laterRun(t, func(s *student) {
		stuck := notebookIn(session.Ready)
		s.shown(stuck)
		s.click("Stop")
		stuck.Problem = &session.Problem{Code: "scheduler-down", Message: "It does not answer."}
		s.end(s.called("stop a"), stuck.Problem)
		s.shown(stuck)
		s.wait(snapshotLag)
		s.sees("It does not answer.")
		s.seesNo(msg.Text("failed.stop"))
	})
}
