package broker_test

import (
	"os"
	"path/filepath"
	"testing"

	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

var withPip = settings.Change{"no-conda": "true"}

func (l *laptop) putOnCluster(name, text string) {
	l.site.Set(func(r *model.Rules) { r.Files[name] = text })
}

func TestAnEnvironmentFileOnTheClusterIsCheckedAndReadAgainForARenewal(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(software)
		file := []string{"environment", "pyproject.toml"}
		l.Contains(l.refused(session.EnvironmentUnread, file...).Hint, "neither on this computer nor on the cluster")
		l.putOnCluster("pyproject.toml", "project.dependencies = ['tabulte']")
		p := l.refused(session.PackageMissing, file...)
		l.Equal("environment", p.Field)
		l.Empty(p.Fixes())

		l.putOnCluster("pyproject.toml", "project = { dependencies = ['tabulate'], requires-python = '>=3.12' }")
		caution := l.preview(file...).Caution
		l.Equal(session.PythonUnfit, caution.Code)
		l.Equal(settings.Change{"module": "python/3.12"}, caution.Offers[0].Change)
		first := l.start(file...).Session
		l.Equal("tabulate", l.site.Job(first.JobID).Request.PipText())

		l.putOnCluster("pyproject.toml", "project.dependencies = [")
		l.problem(errorOf(l.renew(first.ID, true)), session.EnvironmentUnread)
		l.putOnCluster("pyproject.toml", "project.dependencies = ['pandas']")
		next, err := l.renew(first.ID, true)
		l.NoError(err)
		l.Equal("pandas", l.site.Job(next.JobID).Request.PipText())
	})
}

func TestARenewalTakesWhatHasChangedInAFileOnTheLaptop(t *testing.T) {
	simulate(t, func(l *laptop) {
		name := filepath.Join(l.TempDir(), "pyproject.toml")
		r := l.startRequest("environment", name)
		save := func(needs string) (err error) {
			l.NoError(os.WriteFile(name, []byte("project.dependencies = ['"+needs+"']"), 0o600))
			r.Request, err = session.WithLocalFiles(r.Request)
			return err
		}
		l.NoError(save("tabulate"))
		opened, err := l.broker.Start(l.ctx(), l.caller(), r)
		l.NoError(err)
		l.NoError(save("pandas"))
		next, err := l.broker.Renew(l.ctx(), l.caller(), opened.Session.ID, session.RenewRequest{Request: &r.Request, Switch: true})
		l.NoError(err)
		l.Equal("pandas", l.site.Job(next.JobID).Request.PipText())
	})
}

func TestACondaFileWithNoCondaIsOfferedPipBeforeTheQueue(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.putOnCluster("environment.yml", "dependencies: [python=3.9, pandas]")
		file := []string{"environment", "environment.yml"}
		p := l.refused(session.CondaMissing, file...)
		l.Equal([]session.Offer{{Label: "Install with pip", Change: withPip}}, p.Fixes())
		l.Zero(l.site.Count(model.Launch))
		asked := l.site.Job(l.start(append(file, "no-conda", "true")...).Session.JobID).Request
		l.Equal([]string{"pandas", ""}, []string{asked.PipText(), asked.FromFile.Conda})
	})
}

func TestCondasModuleIsOfferedFirst(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.putOnCluster("environment.yml", "dependencies: [pandas]")
		l.site.Set(func(r *model.Rules) { r.Modules["miniforge3/25"] = nil })
		p := l.refused(session.CondaMissing, "environment", "environment.yml")
		l.Equal([]settings.Change{{"module": "miniforge3"}, withPip}, []settings.Change{p.Offers[0].Change, p.Offers[1].Change})
		l.start("environment", "environment.yml", "module", "miniforge3")
	})
}

func TestASiteThatForbidsCondaSaysSo(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.cluster.Site = "rorqual"
		r := l.startRequest("environment-text", "dependencies: [pandas]")
		var err error
		r.Request, err = session.WithLocalFiles(r.Request)
		l.NoError(err)
		l.Equal(withPip, l.problem(errorOf(l.broker.Start(l.ctx(), l.caller(), r)), session.CondaForbidden).Offers[0].Change)
		l.Zero(l.site.Count(model.Dial))

		l.problem(errorOf(l.run(session.RunRequest{StartRequest: r}.WithCommand([]string{"true"}))), session.CondaForbidden)
		l.putOnCluster("environment.yml", "dependencies: [pandas]")
		l.refused(session.CondaForbidden, "environment", "environment.yml", "skip-checks", "true")
	})
}
