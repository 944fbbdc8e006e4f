package gui

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"fyne.io/fyne/v2"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook/scheduler"
)

const (
	readyNews  = "Your notebook is ready, and its time is running."
	onceOnly   = "http://127.0.0.1:9000/once"
	tokenLink  = "http://127.0.0.1:9001/lab?token=abc"
	startLabel = "Start notebook"
)

// queue clicks Start notebook and takes that start as far as the queue.
func (s *student) queue() *call {
	s.t.Helper()
	s.click(startLabel)
	start := s.called("start")
	start.caller.Progress(notebookIn(session.Connecting))
	s.shown(notebookIn(session.Queued))
	return start
}

func (s *student) becomeReady(c *call) {
	c.opened = session.Opened{Session: notebookIn(session.Ready), URL: tokenLink, BrowserURL: onceOnly}
	s.shown(c.opened.Session)
	s.end(c, nil)
}

func TestStartSendsTheProfileAndOpensTheSingleUseLink(t *testing.T) {
	laterRun(t, func(s *student) {
		s.sees("Thesis\nrorqual\n[Start notebook]", "1 core · 2 GB · 1 h")
		start := s.queue()
		want := session.StartRequest{Cluster: rorqual, Profile: "Thesis", Request: thesis.Request}
		if want.Request.Additions = "Thesis"; !reflect.DeepEqual(start.start, want) {
			s.t.Errorf("started %+v, want %+v", start.start, want)
		}
		s.browserGot()
		s.becomeReady(start)
		s.browserGot(onceOnly)
		s.notified()
	})
}

func TestRepeatedClicksStartOneJob(t *testing.T) {
	laterRun(t, func(s *student) {
		button := s.button(startLabel)
		button.Tapped(nil)
		button.Tapped(nil)
		s.clickTray(startLabel)
		s.called("start")

		s.shown(notebookIn(session.Connecting))
		s.wait(time.Minute)
		s.press(fyne.KeyReturn)
		s.press(fyne.KeyEscape)
		s.clickTray(startLabel)
		s.seesNo("already has a job")
		s.called()

		s.shown(notebookIn(session.Ready))
		s.press(fyne.KeyReturn)
		s.called("open a")
	})
}

func TestLateStartOpensTheBrowserOnlyForAUserWhoIsLooking(t *testing.T) {
	laterRun(t, func(s *student) {
		start := s.queue()
		s.closeWindow()
		s.wait(10 * time.Minute)
		s.becomeReady(start)
		s.browserGot()
		s.notified(readyNews)

		s.notes[0].OnClick()
		s.settle()
		s.becomeReady(s.called("open a"))
		s.browserGot(onceOnly)
	})
	laterRun(t, func(s *student) {
		start := s.queue()
		s.u.Win.InFront = true
		s.wait(10 * time.Minute)
		s.becomeReady(start)
		s.browserGot(onceOnly)
		s.notified()
	})
}

func TestJobQueuedBeforeThisRunIsAnnouncedOnce(t *testing.T) {
	laterRun(t, func(s *student) {
		for _, state := range []session.State{session.Queued, session.Ready, session.Reconnecting, session.Ready} {
			old := notebookIn(state)
			old.CreatedAt = time.Now().Add(-time.Hour)
			s.shown(old)
		}
		s.notified(readyNews)
		s.browserGot()
	})
}

func TestBrowserThatDoesNotOpenPointsToCopyLink(t *testing.T) {
	laterRun(t, func(s *student) {
		s.browserErr = errors.New("xdg-open is missing")
		s.becomeReady(s.queue())
		s.sees("the browser did not open", "Copy link")
		s.click("Close", "⋯", "Copy link")
		s.becomeReady(s.called("open a"))
		if got := s.app.Clipboard().Content(); got != tokenLink {
			s.t.Errorf("copied %q, want %q", got, tokenLink)
		}
	})
}

func TestStartThatFailsBeforeItHasASessionSaysWhy(t *testing.T) {
	laterRun(t, func(s *student) {
		s.closeWindow()
		s.clickTray(startLabel)
		s.end(s.called("start"), &session.Problem{Message: "The disk is full.", Hint: "Free some room."})
		s.sees("The disk is full.", "Free some room.")
		if !s.u.Win.Shown {
			s.t.Error("the window stayed hidden")
		}
	})
}

func TestEndedSallocStartsAgainWithSbatch(t *testing.T) {
	laterRun(t, func(s *student) {
		ended := notebookIn(session.Ended)
		ended.Request.CPUsPerTask = 8
		ended.Ending, ended.Problem = session.LoginEndedSalloc, &session.Problem{Code: session.LoginEndedSalloc, Message: "It ended."}
		s.shown(ended)
		s.click("Start again")
		want := ended.Request
		want.Submit, want.Additions = scheduler.SubmitBatch, "Thesis"
		if got := s.called("start", "dismiss a").start.Request; !reflect.DeepEqual(got, want) {
			s.t.Errorf("asked for %+v, want %+v", got, want)
		}
	})
}

func TestTryingAgainTakesTheMendedProfile(t *testing.T) {
	laterRun(t, func(s *student) {
		failed := notebookIn(session.Submitting)
		failed.State, failed.Problem = session.Ended, &session.Problem{Code: "refused-size", Message: "Refused.", Hint: "Ask for less.", Detail: "\x1b[31msalloc: error\x1b[0m"}
		s.shown(failed)
		s.sees("Refused.\nAsk for less.\n", "[Try again]")
		s.click("Show the log")
		s.sees("\nsalloc: error\n")
		s.click("Back", "Edit profile")
		s.fill("Memory", "1 GB")
		s.click("Save", "Earlier (1)", "Try again")
		if got := s.called("start", "dismiss a").start.Request.Memory; got != 1024 {
			s.t.Errorf("the memory is %v", got)
		}
	})
}

func TestStartAgainKeepsWhatAnOpenTabReliesOn(t *testing.T) {
	for _, wasReady := range []bool{true, false} {
		laterRun(t, func(s *student) {
			ended := notebookIn(session.Ended)
			ended.Ending, ended.WasReady = session.Stopped, wasReady
			ended.Request.Dir, ended.Request.CreateDir, ended.Request.Interface, ended.Request.CPUsPerTask = "~/proj", true, "notebook", 64
			s.shown(ended)
			s.click("Earlier (1)", "Start again")
			want := thesis.Request
			if want.Additions = "Thesis"; wasReady {
				want.Dir, want.CreateDir, want.Interface = "~/proj", true, "notebook"
			}
			if got := s.called("start", "dismiss a").start.Request; !reflect.DeepEqual(got, want) {
				s.t.Errorf("asked for %+v, want %+v", got, want)
			}
		})
	}
}

func TestStartAgainStaysOnTheClusterThatAnOpenTabReliesOn(t *testing.T) {
	for _, cluster := range []string{"narval", ""} {
		elsewhere := thesis
		elsewhere.Cluster = cluster
		saved := having([]settings.Cluster{{Name: "narval", Host: "narval.example.org"}, rorqual}, elsewhere)
		firstRun(t, saved, func(s *student) {
			ended := notebookIn(session.Ended)
			ended.Ending, ended.WasReady = session.Stopped, true
			s.shown(ended)
			s.click("Earlier (1)", "Start again")
			if got := s.called("start", "dismiss a").start.Cluster.Name; got != ended.Cluster {
				s.t.Errorf("started on %s, want %s", got, ended.Cluster)
			}
		})
	}
}
