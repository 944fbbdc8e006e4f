package broker_test

import (
	"os"
	"testing"
	"testing/fstest"

	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

func (l *laptop) courseIs(course notebook.Course) {
	l.site.Set(func(r *model.Rules) { r.Course = course })
}

func TestAHandoutThatFailsStopsOnlyAStudentWithNoCopy(t *testing.T) {
	simulate(t, func(l *laptop) {
		course := []string{"handout", "https://ada:s3cret@forge.example/stats.git", "open", "lab.ipynb"}
		for _, failure := range []notebook.HandoutFailure{
			notebook.HandoutMissing, notebook.HandoutUnreadable, notebook.HandoutEmpty, notebook.HandoutTooLarge, notebook.HandoutRepository,
			notebook.HandoutHome, notebook.HandoutNoGit, notebook.HandoutUnfetched, notebook.HandoutUnwritable,
		} {
			l.courseIs(notebook.Course{Failure: failure})
			p := l.refused(session.HandoutFailed, course...)
			l.NotRegexp(`s3cret|finding\.|no value`, p.Message+p.Hint)
			l.Equal([]settings.Change{skipChecks}, offers(p))
		}
		l.courseIs(notebook.Course{Failure: notebook.HandoutFull})
		l.Contains(l.refused(session.ClusterDisk, course...).Message, "~/stats")
		l.Zero(l.site.Count(model.Launch))
		l.stop(l.start(append(course, "skip-checks", "true")...).Session.ID)

		l.courseIs(notebook.Course{Failure: notebook.HandoutUnfetched, HasCopy: true})
		s := l.start(course...).Session
		l.Equal([]any{"~/stats", true}, []any{s.Request.Dir, s.Request.CreateDir})
	})
}

func TestEveryStartHandsOutAndNeitherAPreviewNorARenewalDoes(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.signIn()
		l.Nil(l.preview("handout", "/project/stats", "requirements", "requirements.txt").Problem, "the course may bring that file")
		l.Equal([]int{0, 1}, []int{l.site.Count(model.HandOut), l.site.Count(model.LookAtCourse)})
		l.stop(l.start().Session.ID)
		l.stop(l.start("handout", "/project/stats").Session.ID)
		id := l.start("handout", "/project/stats").Session.ID
		renewed, err := l.broker.Renew(l.ctx(), l.caller(), id, session.RenewRequest{Request: new(l.request("handout", "/project/other", "time", "2h")), Switch: true})
		l.NoError(err)
		l.Equal([]any{2, "/project/stats", "~/stats"}, []any{l.site.Count(model.HandOut), renewed.Request.Handout, renewed.Request.Dir})
	})
}

func TestACoursesOwnFilesAreReadBeforeTheyAreCopied(t *testing.T) {
	simulate(t, func(l *laptop) {
		course := []string{"handout", "/project/stats", "dir", "$SLURM_TMPDIR", "environment", "pyproject.toml"}
		l.refused(session.EnvironmentUnread, course...)
		l.Nil(l.preview(course...).Problem, "the course may bring that file")
		l.putOnCluster("/project/stats/pyproject.toml", "project.dependencies = ['tabulate']")
		l.Equal("tabulate", l.site.Job(l.start(course...).Session.JobID).Request.PipText())

		l.putOnCluster("~/stats/pyproject.toml", "project.dependencies = ['termcolor']")
		l.Equal("termcolor", l.site.Job(l.start(append(course, "dir", "")...).Session.JobID).Request.PipText(), "the student's copy comes first")
	})
}

func TestAnExportNamesAFileThatTheCourseBrings(t *testing.T) {
	simulate(t, func(l *laptop) {
		for field, name := range map[string]string{"environment": "environment.yml", "requirements": "requirements.txt"} {
			export := func() (string, error) {
				request := l.startRequest("handout", "https://forge.example/stats.git", field, name)
				request.Profile = "Course"
				made, err := l.broker.Export(l.ctx(), l.caller(), request, nil)
				return made.Text, err
			}
			text := map[string]string{"environment": "dependencies: [tabulate]", "requirements": "tabulate"}[field]
			l.courseIs(notebook.Course{Failure: notebook.HandoutUnfetched})
			l.problem(errorOf(export()), session.HandoutFailed)
			l.courseIs(notebook.Course{})
			l.ErrorContains(errorOf(export()), name)

			l.putOnCluster("~/stats/"+name, text)
			made, err := export()
			l.NoError(err)
			l.Contains(made, "tabulate", "only the teacher has it")

			l.putOnCluster("https:/forge.example/stats.git/"+name, text)
			made, err = export()
			l.NoError(err)
			l.Contains(made, field+" = '"+name+"'")
			l.NotContains(made, "tabulate")
		}
		l.Zero(l.site.Count(model.HandOut))
	})
}

func TestAFirstNotebookThatWillNotBeThereIsSaidBeforeTheQueue(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.courseIs(notebook.Course{Open: notebook.OpenMissing, Near: []string{"week1/lab1.ipynb", "intro.ipynb", ".hidden"}})
		for typed, meant := range map[string]string{
			"lab1.ipynb": "week1/lab1.ipynb", `week1\lab1.ipynb`: "week1/lab1.ipynb", "intro": "intro.ipynb", "Intor.ipynb": "intro.ipynb", "hidden": "",
		} {
			l.Equal(settings.Change{"open": meant}, offers(l.refused(session.OpenMissing, "open", typed))[0], typed)
		}
		l.Equal("open", l.refused(session.OpenMissing, "handout", "/project/stats", "open", "lab9").Field)
		l.Zero(l.site.Count(model.Launch))
		l.start("open", "lab9", "setup", "make lab9")

		project := t.TempDir()
		l.NoError(os.CopyFS(project, fstest.MapFS{"week2/lab2.ipynb": {}}))
		l.Equal(settings.Change{"open": "week2/lab2.ipynb"}, offers(*l.preview("project", project, "open", "lab2").Problem)[0])
		l.Nil(l.preview("project", project, "open", "week2/lab2.ipynb").Problem)
	})
}
