package gui

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/gui/internal/class"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

func (w *world) Sharing(ctx context.Context, _ session.Caller, r session.StartRequest) (notebook.Sharing, error) {
	c, err := w.await(ctx, &call{name: "sharing " + r.Request.SharedEnv, start: r})
	return c.sharing, err
}

var inProject = notebook.Sharing{Folder: "/project/def-stats/thesis-env", Owner: "ada", Mine: true, Writable: true, Groups: []string{"def-stats"}}

func (s *student) tellsOfFolder(c *call, sharing notebook.Sharing) {
	c.sharing = sharing
	s.end(c, nil)
}

func (s *student) exportsThesis() {
	profile, _ := s.u.State.Settings.Profile("Thesis")
	class.ShowExport(s.u.Frame, profile)
	s.settle()
}

func (s *student) sharesIn(folder, owner string) {
	s.t.Helper()
	exported := s.called("export Thesis")
	s.end(exported, nil)
	saved := s.saved().Profiles[0].Request
	for _, r := range []notebook.Request{exported.start.Request, saved} {
		require.Equal(s.t, []string{folder, owner}, []string{r.SharedEnv, r.SharedEnvOwner})
	}
}

// sharesInProject exports Thesis, and takes the folder that the cluster suggests.
func (s *student) sharesInProject() {
	s.t.Helper()
	s.exportsThesis()
	s.sharesIn("", "")
	s.click("Share one environment")
	s.tellsOfFolder(s.called("sharing "), inProject)
	s.sharesIn(inProject.Folder, "ada")
}

func (s *student) cannotClick(label string) {
	s.t.Helper()
	_, can := s.view().Button(label)
	require.False(s.t, can, "%s can be clicked", label)
}

func buildingJob(state session.State) session.Session {
	job := notebookIn(state)
	job.Work = &session.Work{Kind: notebook.WorkCommand, Command: session.StartRequest{}.BuildShared().Work.Command}
	return job
}

func TestATeacherSharesAnEnvironmentAndBuildsItFromTheExportPage(t *testing.T) {
	course := thesis
	course.Request.Reservation = "next-week"
	firstRun(t, having([]settings.Cluster{rorqual}, course), func(s *student) {
		s.exportsThesis()
		s.sharesIn("", "")
		s.click("Share one environment")
		s.cannotClick("Save as a file")
		s.tellsOfFolder(s.called("sharing "), inProject)
		s.sharesIn(inProject.Folder, "ada")
		s.sees(inProject.Folder, "It is not built yet with this profile's packages.", "if they are in the group def-stats")

		s.click("Build it now")
		run := s.called("run")
		require.Equal(t, inProject.Folder, run.run.Request.SharedEnv)
		require.Empty(t, run.run.Request.Reservation)
		job := buildingJob(session.Starting)
		job.Status = "Installing pandas."
		s.shown(job)
		s.end(run, nil)
		s.sees("A job is building it", job.Status)
		s.cannotClick("Build it now")

		job.State, job.Ending = session.Ended, session.Finished
		s.shown(job)
		built := inProject
		built.Built = true
		s.tellsOfFolder(s.called("sharing "+inProject.Folder, "export Thesis", "dismiss a"), built)
		s.sees("It is built.")

		s.click("Share one environment")
		s.sharesIn("", "")
		s.seesNo("It is built.")
	})
}

func TestASharedFolderThatStudentsCannotReachIsNotBuiltIn(t *testing.T) {
	laterRun(t, func(s *student) {
		s.sharesInProject()

		s.fill("Folder on the cluster", "~/e")
		s.fill("Folder on the cluster", "~/env")
		s.cannotClick("Save as a file")
		s.wait(time.Second)
		s.tellsOfFolder(s.called("sharing ~/env"), notebook.Sharing{Folder: "/home/ada/env", Owner: "ada", Mine: true, Writable: true, ClosedAt: "/home/ada"})
		s.sharesIn("/home/ada/env", "ada")
		s.sees("Students cannot read it, as /home/ada is closed to them.")
		s.cannotClick("Build it now")

		// A project's own folder is root's, so the teacher gets one of their own in it.
		s.putOnCluster("/project/def-stats/")
		s.fill("Folder on the cluster", "/project/def-stats")
		s.click("Browse")
		s.click(msg.Text("browse.choose-folder"))
		s.tellsOfFolder(s.called("sharing /project/def-stats"), notebook.Sharing{Folder: "/project/def-stats", Owner: "root", Writable: true})
		s.tellsOfFolder(s.called("sharing "+inProject.Folder), inProject)
		s.sharesIn(inProject.Folder, "ada")

		s.click("Build it now")
		s.end(s.called("run"), nil)
		job := buildingJob(session.Starting)
		s.shown(job)
		job.State, job.Problem = session.Ended, session.PackageMissing.About("nompy", "")
		s.shown(job)
		s.sees(job.Problem.Message)
	})
}

func TestCheckAgainAsksOnceMoreForAFolderToShare(t *testing.T) {
	laterRun(t, func(s *student) {
		s.exportsThesis()
		s.sharesIn("", "")
		s.click("Share one environment")
		s.end(s.called("sharing "), &session.Problem{Message: "The cluster does not answer."})
		s.sharesIn("", "")
		s.sees("The cluster does not answer.")

		s.click("Check again")
		s.tellsOfFolder(s.called("sharing ", "export Thesis"), inProject)
		s.sharesIn(inProject.Folder, "ada")
	})
}

func TestAFileIsNotSavedWithAnotherFolderThanTheTypedOne(t *testing.T) {
	laterRun(t, func(s *student) {
		s.sharesInProject()

		s.fill("Folder on the cluster", "/project/other")
		s.wait(time.Second)
		s.end(s.called("sharing /project/other"), &session.Problem{Message: "The cluster does not answer."})
		s.called()
		s.cannotClick(msg.Text("export.save"))
	})
}

func TestAFolderFromTheEditorGetsItsOwnerBeforeItIsBuiltIn(t *testing.T) {
	course := thesis
	course.Request.SharedEnv = "$PROJECT/thesis-env"
	firstRun(t, having([]settings.Cluster{rorqual}, course), func(s *student) {
		s.exportsThesis()
		s.tellsOfFolder(s.called("sharing $PROJECT/thesis-env", "export Thesis"), inProject)
		require.Equal(t, course.Request, s.saved().Profiles[0].Request, "looking changes nothing")
		s.click("Build it now")
		asked := s.called("run", "export Thesis").run.Request
		require.Equal(t, []string{inProject.Folder, "ada"}, []string{asked.SharedEnv, asked.SharedEnvOwner})
	})
}

func sharingScenes() []scene {
	ticked := func(sharing notebook.Sharing) func(*tourist) {
		return func(v *tourist) {
			adasCourse(v, settings.Change{"package": "pandas"})
			v.click("sharing.tick")
			v.answer("sharing", nil, func(c *call) { c.sharing = sharing })
			v.sees(session.SpellBuilt(sharing))
		}
	}
	built, closed := inProject, inProject
	built.Built, built.ExposedAt, closed.ClosedAt = true, "/project/def-stats", "/project/def-stats"
	return []scene{
		{"export-shared", usual, ticked(inProject)},
		{"export-shared-built", usual, ticked(built)},
		{"export-shared-closed", usual, ticked(closed)},
		{"export-shared-building", usual, func(v *tourist) {
			ticked(inProject)(v)
			v.click("sharing.build")
			v.sees(msg.Text("sharing.building"))
		}},
	}
}
