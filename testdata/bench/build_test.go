//go:build linux

package bench

import (
	"testing"

	"nbferry/testdata/testbed"
)

// BenchmarkBuild has a new user for each figure, so that nothing is kept or cached from the last.
func BenchmarkBuild(b *testing.B) {
	const byHand = `virtualenv --no-download ~/env && . ~/env/bin/activate && pip install --no-index tabulate jupyterlab && exec jupyter lab "$@"`
	newcomer := func(path string) *laptop {
		l := newLaptop(b, localLink)
		// pip compiles what it installs, unless it is told not to, as the test cluster does for the tests' sake.
		l.user.WriteFile(b, ".bash_profile", "export PIP_COMPILE=true PATH=$PATH"+path+"\n")
		return l
	}
	firstCell := func(url string) {
		if got := testbed.Jupyter(b, url).NewKernel().Run("import tabulate; 6 * 7"); got != "42" {
			b.Fatalf("the first cell gave %q", got)
		}
	}
	ours := func(path string) func() float64 {
		return func() float64 {
			l := newcomer(path)
			var s session
			defer func() { l.stop(s) }()
			return timed(func() {
				s = l.start("--module", "python/3.11", "--package", "tabulate")
				firstCell(s.URL)
			})
		}
	}
	withPip, theirs := inTurn(ours(""), func() float64 {
		l := newcomer("")
		j := l.bare("python/3.11", "bash -c "+testbed.Quote(byHand)+" job")
		defer j.stop()
		url := j.url(l.sshL(j.port))
		return j.took + timed(func() { firstCell(url) })
	})
	report(b, row{"A first start that builds JupyterLab, to its first cell", seconds, withPip, theirs, "building it by hand", atMostTimes(0.8)})

	var withUV []float64
	for range *rounds {
		withUV = append(withUV, ours(":"+testbed.Software("uv")+"/bin")())
	}
	report(b, row{"The same where the site has uv", seconds, withUV, theirs, "by hand with pip", target{}})
}
