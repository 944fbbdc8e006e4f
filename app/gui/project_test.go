package gui

import (
	"path/filepath"
	"strings"
	"testing"

	"fyne.io/fyne/v2"
	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

func TestADroppedFolderIsARowThatIsReadyToStart(t *testing.T) {
	firstRun(t, signedIn, func(s *student) {
		s.click("Clusters")
		s.drop(s.projectFolder() + "/")
		s.sees("\nsurvey\n", filepath.FromSlash("Works on your files in ~/Documents/survey"))
		s.hasSaved("survey", settings.Change{"cpus-per-task": "2", "mem": "4G", "time": "2h", "project": s.projectFolder()})

		s.u.State.Choose("Thesis")
		s.drop(s.projectFolder())
		require.Len(s.t, s.saved().Profiles, 2)
		s.press(fyne.KeyReturn)
		require.Equal(s.t, s.projectFolder(), s.called("start").start.Request.Project)

		for folder, name := range map[string]string{"old/survey": "survey 2", "-- x": "x", "---": "My project", strings.Repeat("é", 90): strings.Repeat("é", 39) + "…"} {
			s.drop(s.folderAt(folder))
			saved := s.saved()
			profile, _ := saved.Profile(name)
			require.Equal(s.t, s.folderAt(folder), profile.Request.Project)
		}
	})
}

func TestWhatCannotBeAProjectIsRefusedAtTheDrop(t *testing.T) {
	laterRun(t, func(s *student) {
		for words, paths := range map[string][]string{
			"holds a whole home folder": {filepath.Dir(s.home)},
			"has a line break":          {s.folderAt("a\u0085b")},
			"A project is one folder":   {download(s.t, s.home), s.folderAt("data")},
		} {
			s.drop(paths...)
			s.sees(words)
			s.click("Close")
		}
		require.Len(s.t, s.saved().Profiles, 1)
	})
}

func TestAFolderDroppedOnTheFirstScreenIsTheFirstRow(t *testing.T) {
	firstRun(t, nil, func(s *student) {
		s.drop(s.projectFolder())
		s.sees("the folder survey is ready to start")
		s.fill("Cluster address", rorqual.Host)
		s.fill("User name", "ada")
		s.click("Sign in")
		s.end(s.called("sign in rorqual"), nil)
		s.seesNo("My notebook")
		s.click("Start notebook")
		start := s.called("start").start
		require.Equal(s.t, []string{"survey", s.projectFolder()}, []string{start.Profile, start.Request.Project})
	})
}

func TestTheEditorKeepsAProjectAsAWholePath(t *testing.T) {
	laterRun(t, func(s *student) {
		s.click("Edit")
		require.NotNil(s.t, s.entry("home folder"))
		s.fill("Project folder", "survey")
		s.click("Save")
		s.sees("Use Browse, or type a whole path.")
		s.fill("Project folder", "~")
		s.click("Save")
		s.sees("holds a whole home folder")
		s.fill("Project folder", `"~/Documents/survey/"`)
		require.NotNil(s.t, s.entry("automatic"))
		s.click("Save")
		s.hasSaved("Thesis", small(settings.Change{"project": s.projectFolder()}))

		s.click("New")
		s.drop(s.folderAt("lab 3"))
		s.sees("<lab 3>", filepath.FromSlash("<~/lab 3>"))
		browse, _ := s.view().Chooser("Project folder")
		browse.Object.(fyne.Tappable).Tapped(nil)
		s.settle()
		s.drop(s.folderAt("Documents"))
		s.click("survey", "Choose this folder")
		s.sees("<survey>", filepath.FromSlash("<~/Documents/survey>"))
		require.Len(s.t, s.saved().Profiles, 1)
	})
}

func TestARowFollowsItsProjectToTheResults(t *testing.T) {
	firstRun(t, withProject, func(s *student) {
		s.shown(s.inProject(notebookIn(session.Queued), session.ProjectCopying))
		s.sees("Sending files: 120 MB of 300 MB")
		s.shown(s.inProject(readyNotebook(nil), session.ProjectInStep))
		s.sees("Files are in step.")
		s.shown(s.inProject(stoppedNotebook(), session.ProjectWaiting))
		s.seesNo("Your results are on this computer")
		s.click("Fetch them")
		s.end(s.called("sync a"), nil)
		s.shown(s.inProject(stoppedNotebook(), session.ProjectInStep, leavingOut))
		s.sees("[Start notebook]", "Your results are on this computer", "2 large items are left out.")
		s.click("Show folder")
		s.browserGot(linkTo(s.projectFolder()))

		s.click("Earlier (1)", "Show the log", "Files")
		s.sees("~/nbferry-projects/survey-3fa2", "data\nmodel.pt")
		s.click("Copy them too")
		require.Contains(s.t, s.callNames(), "sync a copy-all")
	})
}

func (s *student) callNames() (names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.calls {
		names = append(names, c.name)
	}
	return names
}

func TestAProjectsTroubleIsToldOnceWithItsButton(t *testing.T) {
	firstRun(t, withProject, func(s *student) {
		both := func(state session.ProjectState, changes ...func(*session.Project)) {
			s.shown(s.inProject(readyNotebook(nil), state, changes...), s.inProject(runningBatch(), state, changes...))
		}
		both(session.ProjectInStep, inConflict)
		require.Equal(s.t, 1, strings.Count(s.view().String(), "the cluster's is analysis (from rorqual).ipynb"))
		require.Len(s.t, s.notes, 1)
		require.Equal(s.t, "Show folder", s.notes[0].Action)
		s.click("Dismiss")
		s.end(s.called("sync a seen"), nil)

		both(session.ProjectFailed)
		s.click("Try again")
		s.end(s.called("sync a"), session.CopyClusterFull.About("model.pt", ""))
		s.sees("The files are not in step", "no room on the cluster for model.pt")
		s.click("Close")

		both(session.ProjectAsking)
		s.seesNo("[Leave them out]")
		require.Len(s.t, s.notes, 3)
		s.notes[2].OnAction()
		s.settle()
		s.sees("data\n4 GB · 1200 files · to send", "[Leave them out]")
		s.click("Not now")
		s.called()
		s.click("Decide", "Copy them")
		s.called("sync a copy")
	})
}

func TestAQuestionThatHoldsAStartBackIsAskedAtOnce(t *testing.T) {
	for answer, call := range map[string]string{"Leave them out": "sync a leave-out", "Not now": "sync a not-now", "escape": "sync a not-now", "elsewhere": ""} {
		firstRun(t, withProject, func(s *student) {
			asking := s.inProject(notebookIn(session.Connecting), session.ProjectAsking)
			s.click("Start notebook")
			start := s.called("start")
			s.shown(asking)
			s.seesNo("[Leave them out]") // For all that the window knows, a terminal is asking.
			s.sees("It starts once you have decided about its files.", "[Decide]")
			start.caller.Progress(asking)
			s.settle()
			s.sees("The project has 5 GB to copy.", "No job has been started.")
			s.notified()
			switch answer {
			case "escape":
				s.press(fyne.KeyEscape)
			case "elsewhere":
				asking = s.inProject(notebookIn(session.Submitting), session.ProjectCopying)
			default:
				s.click(answer)
			}
			s.shown(asking)
			s.seesNo("[Leave them out]")
			require.Equal(s.t, call, strings.Join(s.callNames(), ", "))
		})
	}
}

func TestAProfileWithNoSessionIsSyncedFromItsMenu(t *testing.T) {
	firstRun(t, withProject, func(s *student) {
		s.click("⋯", "Sync files now", "⋯", "Sync files now")
		s.sees("Comparing the project's files…")
		c := s.called("sync")
		require.Equal(s.t, session.SyncRequest{Cluster: rorqual, Request: s.thesisWithProject().Request}, c.sync)
		c.caller.Progress(s.inProject(session.Session{}, session.ProjectCopying))
		s.settle()
		s.sees("Sending files: 120 MB")
		c.synced.Project = *s.inProject(session.Session{}, session.ProjectAsking).Project
		s.end(c, nil)
		s.shown()
		s.click("Copy them")
		c = s.called("sync copy")
		c.synced = session.SyncReport{Project: *s.inProject(session.Session{}, session.ProjectInStep).Project, Sent: session.Paths{Count: 3}}
		s.end(c, nil)
		s.sees("Files are in step. 3 files were sent.")
		s.click("Close", "⋯", "Show project folder")
		s.browserGot(linkTo(s.projectFolder()))
	})
}

func TestANotebookOfAProjectRunsOvernightWithIt(t *testing.T) {
	firstRun(t, withProject, func(s *student) {
		having(nil, settings.Profile{Name: "Other", Cluster: "rorqual"})(s.world)
		s.u.State.Reload()
		s.settle()
		s.u.State.Choose("Other")
		putNotebooks(s.t, s.projectFolder(), "analysis.ipynb")
		s.shown(s.inProject(stoppedNotebook(), session.ProjectInStep))
		s.drop(filepath.Join(s.projectFolder(), "analysis.ipynb"))
		s.end(s.called("notebooks ~/nbferry-projects/survey-3fa2"), nil)
		s.sees("Run overnight: Thesis", "runs with your project's other files")
		s.click("Run")
		run := s.called("run")
		require.Equal(s.t, []string{filepath.Join(s.projectFolder(), "analysis.ipynb"), s.projectFolder(), ""}, []string{run.run.Source, run.run.Request.Project, run.run.Request.Dir})

		asking := s.inProject(batchIn(session.Connecting), session.ProjectAsking)
		asking.ID = "b"
		run.caller.Progress(asking)
		s.shown(asking)
		s.sees("[Leave them out]")
	})
}

func TestAJobIsRunAgainWithTheProjectThatItHad(t *testing.T) {
	firstRun(t, withProject, func(s *student) {
		old := s.inProject(failed(batchIn(session.Ended), problemAbout(session.WorkFailed, "3", "")), session.ProjectInStep)
		old.Request.Project, old.Request.Dir = s.folderAt("other"), "~/nbferry-projects/other-17c0"
		s.shown(old)
		s.click("Run again")
		s.sees("Your project is copied into this folder")
		s.click("Submit")
		asked := s.called("run").run.Request
		require.Equal(s.t, []string{old.Request.Project, old.Request.Dir}, []string{asked.Project, asked.Dir})
	})
}
