package gui

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
)

func TestTrayListsLiveSessionsWhileTheWindowIsClosed(t *testing.T) {
	laterRun(t, func(s *student) {
		if want := "Start notebook\n(Stop all)\nShow window\nStart at login\nQuit\n"; s.tray() != want || s.app.icon != "idle.png" {
			s.t.Errorf("with nothing running the icon is %s and the tray:\n%s", s.app.icon, s.tray())
		}
		s.closeWindow()
		queued, ended := notebookIn(session.Queued), notebookIn(session.Ended)
		queued.ID, queued.JobID, ended.ID = "b", "4183", "c"
		s.shown(queued, notebookIn(session.Ready), ended)
		s.wait(10 * time.Minute)
		want := `Start notebook
(Thesis, job 4183: Waiting in the queue)
Cancel Thesis, job 4183
Open Thesis, job 4182 (50 min left)
Stop Thesis, job 4182
Stop all
Show window
Start at login
Quit
`
		if s.tray() != want || s.app.icon != "running.png" || s.u.Win.Shown {
			s.t.Errorf("the icon is %s and the tray:\n%s", s.app.icon, s.tray())
		}
		s.clickTray("Stop all")
		s.called("stop a", "stop b")
	})
}

func named(name string, state session.State, alerts ...session.AlertKind) session.Session {
	s := notebookIn(state, alerts...)
	s.ID, s.Profile = session.ID(name), name
	return s
}

// trayLists checks the lines between Start notebook and Stop all.
func (s *student) trayLists(lines ...string) {
	s.t.Helper()
	all := strings.Split(s.tray(), "\n")
	require.Equal(s.t, strings.Join(lines, "\n"), strings.Join(all[1:len(all)-5], "\n"))
}

func TestTrayNamesTheSessionOnEachLine(t *testing.T) {
	laterRun(t, func(s *student) {
		low := named("Course", session.Ready, session.AlertTimeLow, session.AlertRenewalFailed)
		elsewhere, train := named("Course", session.NeedsSignIn), batchIn(session.Running)
		elsewhere.ID, elsewhere.Cluster, train.Work = "b", "fir", &session.Work{File: "train.py"}
		s.shown(low, elsewhere, train)
		s.wait(time.Minute)
		s.trayLists("Open Course on rorqual (59 min left)", "Stop Course on rorqual",
			"(Course on rorqual: news of "+string(session.AlertTimeLow)+")", "More time for Course on rorqual",
			"(Course on rorqual: news of "+string(session.AlertRenewalFailed)+")",
			"(Course on fir: Sign in to resume (59 min left))", "Stop Course on fir", "Sign in to fir",
			"Show output of train.py (59 min left)", "Stop train.py")
	})
}

func TestANoteIsOnTheRowAndLeavesTheTrayCalm(t *testing.T) {
	laterRun(t, func(s *student) {
		noted := named("Course", session.Ready, "added-package-wins")
		s.shown(noted)
		s.wait(10 * time.Minute)
		s.sees(noted.Alerts[0].Message)
		s.trayLists("Open Course (50 min left)", "Stop Course")
		require.Equal(s.t, "running.png", s.app.icon)
	})
}

func TestTheCountdownChangesOneItemOfTheTray(t *testing.T) {
	laterRun(t, func(s *student) {
		s.shown(notebookIn(session.Ready))
		s.wait(time.Minute)
		open, items, changes := s.trayItem("Open Thesis (59 min left)"), len(s.menu.items), s.menu.changes
		s.wait(3 * time.Minute)
		require.Equal(s.t, "Open Thesis (56 min left)", open.label)
		require.Len(s.t, s.menu.items, items)
		require.Equal(s.t, changes+3, s.menu.changes)
	})
}

func TestNoOtherStopComesUnderThePointer(t *testing.T) {
	laterRun(t, func(s *student) {
		first, second, third := named("Thesis", session.Ready), named("Course", session.Ready), named("Survey", session.Queued)
		s.shown(first, second)
		s.wait(time.Minute)
		stop := s.trayItem("Stop Thesis")
		s.shown(second)
		s.trayLists("(Thesis has ended)", "(Stop Thesis)", "Open Course (59 min left)", "Stop Course")

		s.wait(keepEnded)
		s.trayLists("Open Course (57 min left)", "(Stop Course)")
		require.True(s.t, s.trayItem("Stop all").disabled)
		s.shown(third, second)
		s.wait(stopDelay)
		s.trayLists("Open Course (56 min left)", "Stop Course", "(Survey: Waiting in the queue)", "Cancel Survey")
		stop.clicks <- struct{}{}
		s.settle()
		s.called()

		// A click that was made before the rows moved still counts, and for its own session.
		s.shown(second, third, named("Late", session.Queued))
		s.trayItem("Stop Course").clicks <- struct{}{}
		s.settle()
		s.called("stop Course")
		s.shown()
		s.trayLists()
	})
}

func TestSessionsBeyondTheTraysRoomAreInTheWindow(t *testing.T) {
	laterRun(t, func(s *student) {
		var many []session.Session
		for i := range traySlots + 2 {
			many = append(many, named(fmt.Sprint("N", i), session.Queued))
		}
		s.shown(many...)
		s.closeWindow()
		s.clickTray("2 more in the window")
		require.True(s.t, s.u.Win.Shown)
		s.shown(many[2:]...)
		s.wait(keepEnded + clockInterval)
		require.NotContains(s.t, s.tray(), "more in the window")
		s.clickTray("Cancel N13")
		s.called("stop N13")
	})
}

func TestWindowComesBackWhenTheTrayGoes(t *testing.T) {
	laterRun(t, func(s *student) {
		s.shown(notebookIn(session.Ready))
		s.closeWindow()
		s.mu.Lock()
		s.noTray = true
		s.mu.Unlock()
		s.wait(clockInterval)
		s.sees("This desktop has no tray")
		s.closeWindow()
		if s.sees("A notebook is still running"); !s.u.Win.Shown {
			s.t.Error("the window is hidden with no way back")
		}
	})
}

func TestQuitLeavesRunningOnlyWhenToldTo(t *testing.T) {
	laterRun(t, func(s *student) {
		busy := notebookIn(session.Ready)
		busy.Busy = true
		s.shown(busy)
		s.clickTray("Quit")
		s.sees("A notebook is still running", "A cell is still running")
		s.called()
		s.click("Leave running")
		if s.end(s.called("quit"), nil); !s.app.quit {
			s.t.Error("the app did not quit")
		}
	})
}

func TestStopAndQuitWaitsForTheCluster(t *testing.T) {
	laterRun(t, func(s *student) {
		s.shown(notebookIn(session.Ready))
		s.click("Quit", "Stop and quit")
		s.end(s.called("stop a"), &session.Problem{Message: "The cluster does not answer."})
		s.sees("The stop is not confirmed yet", "The cluster does not answer.")
		s.called()

		s.click("Close", "Quit", "Stop and quit")
		s.end(s.called("stop a"), nil)
		s.called("quit")
	})
}

func TestQuitCanStopNotebooksAndLeaveBatchJobs(t *testing.T) {
	for answer, stops := range map[string][]string{
		"Stop notebooks, leave overnight and batch jobs": {"stop a"}, "Stop everything": {"stop a", "stop b"}, "Leave everything running": {"quit"},
	} {
		laterRun(t, func(s *student) {
			s.shown(notebookIn(session.Ready), runningBatch())
			s.click("Quit", answer)
			if first := s.called(stops...); len(stops) == 1 && stops[0] != "quit" {
				s.end(first, nil)
				s.called("quit")
			}
		})
	}
}

func TestStopAndQuitLeavesWhatWasStartedAfterItsQuestion(t *testing.T) {
	laterRun(t, func(s *student) {
		s.shown(notebookIn(session.Ready))
		s.click("Quit")
		s.shown(notebookIn(session.Ready), runningBatch())
		s.click("Stop and quit")
		s.called("stop a")
	})
}

func TestQuitDoesNotWaitForEverOnTheBroker(t *testing.T) {
	laterRun(t, func(s *student) {
		s.click("Quit")
		if s.wait(quitTimeout); !s.app.quit {
			s.t.Error("the app did not quit")
		}
	})
}
