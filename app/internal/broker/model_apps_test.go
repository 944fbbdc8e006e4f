package broker_test

import (
	"testing"

	"nbferry/app/internal/broker/testdata/model"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

func TestAnAppThatIsMissingIsToldBeforeTheQueue(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(func(r *model.Rules) {
			software(r)
			r.Packages["marimo"] = notebook.PackageTrial{Missing: true, IndexOff: true}
		})
		p := l.refused(session.AppMissing, "interface", "code-server")
		l.Equal("The cluster has no program named code-server, and no module of that name.", p.Message)
		l.Empty(p.Fixes())
		l.NotNil(p.WayPast())
		p = l.refused(session.AppMissing, "interface", "marimo")
		l.Equal(settings.Change{"download": "true"}, p.Fixes()[0].Change)
		p = l.refused(session.PackageMissing, "interface", "marimo", "package", "marimo")
		l.Empty(p.Others)
		l.Zero(l.site.Count(model.Launch))

		for _, mayProvide := range [][]string{{"setup", "PATH=~/apps:$PATH"}, {"container", "~/code.sif"}} {
			l.Nil(l.preview(append(mayProvide, "interface", "code-server")...).Problem, mayProvide)
		}
		l.Nil(l.preview("interface", "none").Problem)
	})
}

func TestTheModuleThatHasAnAppIsOffered(t *testing.T) {
	simulate(t, func(l *laptop) {
		l.site.Set(func(r *model.Rules) {
			software(r)
			r.Modules["Code-Server/4.9"], r.Packages["marimo"] = []string{"gcc/13"}, notebook.PackageTrial{Found: true}
		})
		// A start with Jupyter says nothing of another app.
		l.start("module", "cuda/12.2")
		p := l.refused(session.AppMissing, "interface", "code-server", "module", "cuda/12.2")
		l.Equal(session.Offer{Label: "Load gcc/13, Code-Server", Change: settings.Change{"module": "cuda/12.2\ngcc/13\nCode-Server"}}, p.Fixes()[0])
		l.Nil(l.preview("interface", "code-server", "module", "gcc/13\nCode-Server").Problem)
		l.Nil(l.preview("interface", "marimo").Problem)
	})
}

func TestALinkPassesOnlyToTheSameApp(t *testing.T) {
	simulate(t, func(l *laptop) {
		portOf := func(changes ...string) int {
			s := l.start(append(changes, "skip-checks", "true")...).Session
			l.stop(s.ID)
			return s.LocalPort
		}
		first, other := portOf(), portOf("interface", "marimo")
		l.NotEqual(first, other)
		l.Equal([]int{first, other}, []int{portOf("interface", "notebook"), portOf("interface", "marimo")})
	})
}
