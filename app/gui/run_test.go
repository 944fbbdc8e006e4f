package gui

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook/scheduler"
)

func batchIn(state session.State) session.Session {
	s := notebookIn(state)
	s.Work = &session.Work{Command: "python train.py"}
	s.Work.Output = "/home/ada/g104-4182.out"
	return s
}

func TestTheBatchFormAsksWhatToRunAndForHowLong(t *testing.T) {
	laterRun(t, func(s *student) {
		s.click("⋯", "Run as a batch job", "Submit")
		s.sees("Say what to run.")
		s.fill("Command", "python train.py")
		s.click("Submit")
		s.sees("Say how long it may run")
		s.fill("How long may it run?", "soon")
		s.click("Submit")
		s.sees("not a length of time")
		s.called()

		s.fill("How long may it run?", "8 h")
		s.press(fyne.KeyReturn)
		s.press(fyne.KeyReturn)
		c := s.called("run")
		if r := c.run; r.Work.Command != "python train.py" || r.Request.Time.String() != "8h" || r.Profile != "Thesis" || r.Request.Memory != thesis.Request.Memory {
			t.Errorf("it asks for %+v", r)
		}
		// What was typed outlasts a refusal, and an offer mends it.
		s.end(c, &session.Problem{Message: "Only in a container.", Offers: []session.Offer{{Label: "Build it", Change: settings.Change{"dockerfile": "Dockerfile"}}}})
		s.click("Build it")
		if c = s.called("run"); c.run.Request.Dockerfile != "Dockerfile" || c.run.Work.Command != "python train.py" {
			t.Errorf("it asks for %+v", c.run)
		}
		c.caller.Progress(batchIn(session.Connecting))
		s.shown(batchIn(session.Running))
		s.end(c, nil)
		s.sees("Running", "python train.py\nrorqual", "[Show output]")
		s.seesNo("[Open]")
		s.browserGot()

		s.click("Stop")
		s.sees("Stop before it has finished?")
		s.click("Keep running")
		s.called()
	})
}

func TestAScriptKeepsItsOwnTime(t *testing.T) {
	script := filepath.Join(t.TempDir(), "job.sh")
	if err := os.WriteFile(script, []byte("#SBATCH --time=0-03:00\nls\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	laterRun(t, func(s *student) {
		ended := batchIn(session.Ended)
		ended.Ending = session.Finished
		ended.Work = &session.Work{File: "job.sh", Source: script, Directed: true, StartDir: "course"}
		ended.Request.Dir, ended.Request.Time = "course/train", scheduler.Duration(time.Hour)
		s.shown(ended)
		s.click("Run again")
		file, _ := s.view().Field("File")
		file.Object.(*ui.Entry).OnLeft()
		s.settle()
		s.sees("The script asks for 3 h.", "It is on this computer")
		s.click("Submit")
		if r := s.called("run").run; !strings.HasPrefix(r.Work.Text, "#SBATCH") || len(r.Given) != 0 || r.Request.Dir != "course" {
			t.Errorf("it asks for %+v", r)
		}
	})
}

func TestRunAgainKeepsWhatWasGivenAndWhereTheFileIs(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("job.sh", []byte("echo the one on the laptop\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	laterRun(t, func(s *student) {
		ended := batchIn(session.Ended)
		ended.Work = &session.Work{File: "job.sh", Directed: true, Given: settings.Change{"gpus": "h100:2"}}
		ended.Ending, ended.Problem = "refused-size", &session.Problem{Message: "No memory here.", Offers: []session.Offer{{Label: "Less", Change: settings.Change{"mem": "1G"}}}}
		s.shown(ended)
		s.click("⋯", "Run again")
		file, _ := s.view().Field("File")
		file.Object.(*ui.Entry).OnLeft()
		s.settle()
		s.sees("2 × h100", "If it names none, it gets "+i18n.Duration(time.Duration(thesis.Request.Time))+".")
		s.click("Back", "Less")
		r := s.called("run").run
		if r.Work.File != "job.sh" || r.Work.Text != "" || !maps.Equal(r.Given, settings.Change{"gpus": "h100:2", "mem": "1G"}) {
			t.Errorf("it asks for %+v", r)
		}
	})
}

func TestRunFormAsksForTheUnitButKeepsWhatTheCommandLineMeant(t *testing.T) {
	laterRun(t, func(s *student) {
		ended := batchIn(session.Ended)
		ended.Ending = session.Finished
		ended.Work = &session.Work{File: "job.sh", Directed: true, Given: settings.Change{"time": "90"}}
		s.shown(ended)
		s.click("Run again", "Submit")
		if given := s.called("run").run.Given; given["time"] != "1h30m" {
			t.Errorf("it asks for %v", given)
		}
		s.click("Back", "Run again")
		s.fill("How long may it run?", "12")
		s.click("Submit")
		s.sees("12 needs a unit; write 12 h or 12 min.")
		s.called()
	})
}

func TestQuitSpeaksOfWhatIsRunning(t *testing.T) {
	laterRun(t, func(s *student) {
		job := batchIn(session.Running)
		job.ID = "b"
		s.shown(job)
		s.click("Quit")
		s.sees("A batch job is still running", "carries on by itself")
		s.seesNo("variables")
		s.click("Cancel")
		s.shown(job, notebookIn(session.Ready))
		s.click("Quit")
		s.sees("2 jobs are still running", "notebooks keep their variables", "batch jobs carry on")
	})
}

func TestWhereNotebooksAreForbiddenEverythingLeadsToABatchJob(t *testing.T) {
	firstRun(t, having([]settings.Cluster{dgx}), func(s *student) {
		s.sees("My job\ndgx\n", "[Run as a batch job]", "This site allows no notebooks. Choose Run as a batch job.")
		s.press(fyne.KeyReturn)
		s.sees("What to run")
		s.click("Back")
		s.closeWindow()
		s.clickTray("Run as a batch job")
		if s.sees("What to run"); !s.u.Win.Shown {
			t.Error("the form is in a hidden window")
		}
	})
}

func TestANotificationGivesTheExitCode(t *testing.T) {
	laterRun(t, func(s *student) {
		finished, late := batchIn(session.Ended), batchIn(session.Ended)
		finished.Ending, finished.Status, finished.ExitCode = session.Finished, "Finished with exit code 0.", new(0)
		late.ID, late.ExitCode, late.Problem = "b", new(143), &session.Problem{Message: "Time is up.", Hint: "Ask for more."}
		first, second := batchIn(session.Running), batchIn(session.Running)
		second.ID = late.ID
		s.shown(first, second)
		s.shown(finished, second)
		s.shown(finished, late)
		s.notified("Finished with exit code 0.", "Time is up. Exit code 143. Ask for more.")
	})
}
