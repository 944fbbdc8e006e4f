package gui

import (
	"slices"
	"testing"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/test"
	"fyne.io/fyne/v2/widget"
	"github.com/stretchr/testify/require"

	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/gui/testdata/sight"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook"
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
			if s.click(label); label == "Stop" {
				s.called()
				s.click("Stop the job")
			}
			s.end(s.called("stop a"), nil)
			s.clickTray(label)
			s.called("stop a")
		})
	}
}

func TestTheKeyboardStaysOnARowThatIsStopped(t *testing.T) {
	laterRun(t, func(s *student) {
		n := notebookIn(session.Ready)
		s.shown(n)
		s.tabTo("Stop")
		s.press(fyne.KeyReturn)
		s.tabTo("Stop the job")
		s.press(fyne.KeyReturn)
		s.called("stop a")
		n.State, n.StopWanted = session.Stopping, true
		s.shown(n)
		s.hasTheKeyboardOn("⋯")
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
		s.seesNo("[Remove from the list]")
		stranded.StopWanted = true
		s.shown(stranded)
		s.click("Remove from the list")
		s.sees("may still be running on rorqual")
		s.press(fyne.KeyReturn)
		s.called()
		s.click("Remove from the list", "Take it off the list")
		s.called("dismiss a")
	})
}

func TestRenewSaysThatVariablesAreLost(t *testing.T) {
	laterRun(t, func(s *student) {
		const warning = "Variables in memory do not carry over"
		s.shown(notebookIn(session.Ready))
		s.click("More time")
		s.sees(warning)
		s.click("Ask for the new job")
		s.end(s.called("renew a"), nil)

		n := notebookIn(session.Ready)
		n.Renewal = &session.Renewal{JobID: "4190", State: session.Queued}
		s.shown(n)
		s.sees("New job: Waiting in the queue.", "[Cancel the new job]")
		s.seesNo("[More time]")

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

func TestAttachKeepsWhatWasPastedUntilItWorks(t *testing.T) {
	laterRun(t, func(s *student) {
		s.click("Clusters", "Attach", "Attach")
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
		s.click("My work")
		s.sees("[Detach]")
		s.seesNo("[More time]")
	})
}

func TestAFailureThatReachesTheRowLateGetsNoDialog(t *testing.T) {
	laterRun(t, func(s *student) {
		stuck := notebookIn(session.Ready)
		s.shown(stuck)
		s.click("Stop", "Stop the job")
		stuck.Problem = &session.Problem{Code: "scheduler-down", Message: "It does not answer."}
		s.end(s.called("stop a"), stuck.Problem)
		s.shown(stuck)
		s.wait(snapshotLag)
		s.sees("It does not answer.")
		s.seesNo(msg.Text("failed.stop"))
	})
}

func endedBy(s session.Session, code session.Code, subject string) session.Session {
	return failed(s, problemAbout(code, subject, "line one\nslurmstepd: the log's last line"))
}

// mainButton is the one beside the first row's name.
func (s *student) mainButton() string {
	view := s.view()
	return view[slices.IndexFunc(view, func(t sight.Thing) bool { return t.Words == "⋯" })-1].Words
}

// red lists the words that are drawn in red.
func (s *student) red() (words []string) {
	for _, thing := range s.view() {
		if text, is := thing.Object.(*ui.Text); is && test.WidgetRenderer(text).Objects()[0].(*widget.RichText).Segments[0].(*widget.TextSegment).Style.ColorName == ui.Bad {
			words = append(words, thing.Words)
		}
	}
	return words
}

func TestEachStateHasItsSentenceAndMainButtonAndOnlyAFailureIsRed(t *testing.T) {
	type state struct {
		session        session.Session
		sentence, main string
		red            bool
	}
	states := func() map[string]state {
		queued, finished := notebookIn(session.Queued), with(batchIn(session.Ended), "", func(s *session.Session) { s.Ending = session.Finished })
		queued.Status, queued.ExpectedStart = "Others have priority.", time.Now().Add(time.Hour)
		executed := finished
		executed.Work = &session.Work{File: "train.ipynb", Files: notebook.Files{Result: "train-4182.ipynb"}}
		ended := notebookIn(session.Ended)
		return map[string]state{
			"queued":        {queued, "Waiting in the queue, until about " + i18n.Moment(queued.ExpectedStart) + "\nOthers have priority.", "Cancel", false},
			"preparing":     {with(notebookIn(session.Starting), "Installing torch.", nil), "Preparing\nInstalling torch.", "Cancel", false},
			"ready":         {readyNotebook(nil), "Ready · 59 min left", "Open", false},
			"signed out":    {with(notebookIn(session.NeedsSignIn), "Sign in to get back.", nil), "Sign in to get back.", "Sign in", false},
			"failed":        {endedBy(ended, session.PackageMissing, "tabulte"), "tabulte", "Edit packages", true},
			"out of time":   {endedBy(ended, session.TimeLimit, ""), "the next job gets 2 h in place of 1 h", "Start again with more time", false},
			"idle":          {endedBy(ended, session.IdleStopped, "1 h"), "1 h", "Start again", false},
			"out of memory": {endedBy(ended, session.OutOfMemory, ""), "profile gets 4 GB in place of 2 GB", "Start again with more memory", true},
			"cut short":     {endedBy(batchIn(session.Ended), session.TimeLimit, ""), "the next job gets", "Run again with more time", true},
			"finished":      {finished, "Finished at " + i18n.Moment(finished.EndedAt), "Show output", false},
			"executed":      {executed, "train-4182.ipynb", "View result", false},
		}
	}
	for name := range states() {
		t.Run(name, func(t *testing.T) {
			laterRun(t, func(s *student) {
				want := states()[name]
				s.shown(want.session)
				s.wait(iconDelay)
				s.sees(want.sentence)
				s.seesNo("slurmstepd")
				require.Equal(t, want.main, s.mainButton())
				require.Equal(t, want.red, len(s.red()) > 0, "red: %q", s.red())
				require.Equal(t, want.red || name == "signed out", s.app.icon == "attention.png")
			})
		})
	}
}

func TestTheLogIsOneClickFromAFailure(t *testing.T) {
	laterRun(t, func(s *student) {
		s.shown(endedBy(notebookIn(session.Ended), session.PackageMissing, "tabulte"))
		s.click("Show the log")
		s.sees("tabulte", "line one\nslurmstepd: the log's last line")
	})
}

func TestACauseThatOnlyTheClusterGivesIsOnTheRow(t *testing.T) {
	laterRun(t, func(s *student) {
		s.shown(endedBy(batchIn(session.Ended), session.WorkFailed, "1"))
		s.sees("“slurmstepd: the log's last line”")
		s.seesNo("line one")

		const refusal = "sbatch: NOTE: memory\nsbatch: error: No allocation this year\nsbatch: error: -----\nsbatch: error: Submission failed"
		s.shown(failed(notebookIn(session.Ended), session.Refusal("other", refusal)))
		s.sees("“No allocation this year · Submission failed”")
	})
}

func TestMoreTimeIsForOneJobAndMoreMemoryIsKept(t *testing.T) {
	laterRun(t, func(s *student) {
		s.shown(endedBy(notebookIn(session.Ended), session.TimeLimit, ""))
		s.click("Start again with more time")
		require.Equal(t, scheduler.Duration(2*time.Hour), s.called("start", "dismiss a").start.Request.Time)
		require.Equal(t, thesis.Request.Time, s.saved().Profiles[0].Request.Time)
	})
	laterRun(t, func(s *student) {
		s.shown(endedBy(notebookIn(session.Ended), session.OutOfMemory, ""))
		s.click("Start again with more memory")
		require.Equal(t, scheduler.Memory(4096), s.called("start", "dismiss a").start.Request.Memory)
		require.Equal(t, scheduler.Memory(4096), s.saved().Profiles[0].Request.Memory)
	})
}

func TestAllFindingsAreOnTheRowEachWithItsFix(t *testing.T) {
	laterRun(t, func(s *student) {
		s.shown(failed(notebookIn(session.Ended), threeFindings()))
		s.sees("3 things need fixing", "pandas", "tabulte", "~/thesis")
		s.click(about("offer.use", "tabulate"))
		require.Equal(t, []string{"tabulate"}, s.called("start", "dismiss a").start.Request.Packages)
	})
	laterRun(t, func(s *student) {
		s.shown(failed(notebookIn(session.Ended), threeFindings()))
		s.click("Fix them and start")
		require.True(t, s.called("start", "dismiss a").start.Request.CreateDir)
		require.Equal(t, []string{"tabulate", "pandas"}, s.saved().Profiles[0].Request.Packages)
	})
}

func TestSkippingTheChecksIsInTheMenuAndNeverTakesAFixsPlace(t *testing.T) {
	laterRun(t, func(s *student) {
		s.shown(failed(notebookIn(session.Ended), &threeFindings().Others[1]))
		require.Equal(t, "Create the folder", s.mainButton())
		s.seesNo("Skip these checks")
		s.click("⋯", "Skip these checks")
		request := s.called("start", "dismiss a").start.Request
		require.True(t, request.SkipChecks)
		require.False(t, request.CreateDir)
	})
	laterRun(t, func(s *student) {
		s.shown(failed(notebookIn(session.Ended), threeFindings()))
		s.sees("[Create the folder]")
		s.click("⋯", "Skip these checks")
		require.True(t, s.called("start", "dismiss a").start.Request.SkipChecks)
	})
}

func TestASecondJobOfAProfileTakesADeliberateChoice(t *testing.T) {
	laterRun(t, func(s *student) {
		s.shown(notebookIn(session.Ready))
		s.seesNo(startLabel)
		s.clickTray(startLabel)
		s.sees("Thesis already has a job")
		s.press(fyne.KeyReturn)
		s.called()
		s.clickTray(startLabel)
		s.click("Open the one I have")
		s.called("open a")

		s.click("⋯", "Start a second job")
		s.called()
		s.click("Start a second job")
		s.called("start")
	})
}

func TestADoubleClickOnStartDoesNotCancel(t *testing.T) {
	laterRun(t, func(s *student) {
		s.queue()
		s.click("Cancel")
		s.called()
		s.wait(doubleClickTime)
		s.click("Cancel")
		s.called("stop a")
	})
}

func TestTheMenuClosesAtEscapeOrAClickBesideIt(t *testing.T) {
	laterRun(t, func(s *student) {
		s.tabTo("⋯")
		s.press(fyne.KeyReturn)
		s.hasTheKeyboardOn("Run as a batch job")
		s.press(fyne.KeyEscape)
		s.hasTheKeyboardOn("⋯")
		s.press(fyne.KeyReturn)
		test.TapCanvas(s.u.Win.Canvas(), fyne.NewPos(20, 400))
		s.sees("[Start notebook]")
	})
}
