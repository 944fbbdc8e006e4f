package gui

import (
	"testing"
	"time"

	"nbferry/app/internal/session"
)

func TestTrayListsLiveSessionsWhileTheWindowIsClosed(t *testing.T) {
	laterRun(t, func(s *student) {
		if want := "Start notebook\n(Stop all)\nShow window\nStart at login\nQuit\n"; s.tray() != want || s.app.icon != idleIcon {
			s.t.Errorf("with nothing running the icon is %s and the tray:\n%s", s.app.icon.Name(), s.tray())
		}
		s.closeWindow()
		queued, ended := notebookIn(session.Queued), notebookIn(session.Ended)
		queued.ID, queued.JobID, ended.ID = "b", "4183", "c"
		s.shown(queued, notebookIn(session.Ready), ended)
		s.wait(10 * time.Minute)
		want := `Start notebook
Thesis on rorqual · job 4183 · Waiting in the queue
  (Open)
  Cancel
Thesis on rorqual · job 4182 · 50 min left
  Open
  Stop
Stop all
Show window
Start at login
Quit
`
		if s.tray() != want || s.app.icon != runningIcon || s.u.window.shown {
			s.t.Errorf("the icon is %s and the tray:\n%s", s.app.icon.Name(), s.tray())
		}
		s.clickTray("Stop all")
		s.called("stop a", "stop b")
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
		if s.sees("A notebook is still running"); !s.u.window.shown {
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

func TestQuitDoesNotWaitForEverOnTheBroker(t *testing.T) {
	laterRun(t, func(s *student) {
		s.click("Quit")
		if s.wait(quitPatience); !s.app.quit {
			s.t.Error("the app did not quit")
		}
	})
}
