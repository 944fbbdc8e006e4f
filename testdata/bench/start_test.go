//go:build linux

package bench

import (
	"testing"

	"nbferry/testdata/testbed"
)

// starts times nbferry's start and a bare one in turn. A first start, which builds what is to be built, does not count.
func (l *laptop) starts(flags []string, signedIn bool, module, command string) (ours, theirs []float64) {
	start := func() float64 {
		if !signedIn {
			l.nbferry("quit")
		}
		var s session
		took := timed(func() { s = l.start(flags...) })
		l.stop(s)
		return took
	}
	start()
	return inTurn(start, func() float64 {
		j := l.bare(module, command)
		j.stop()
		return j.took
	})
}

func BenchmarkStart(b *testing.B) {
	ours, theirs := newLaptop(b, localLink).starts([]string{"--module", labModule}, false, labModule, "jupyter lab")
	report(b, row{"Click to ready with sign-in, local link", seconds, ours, theirs, "bare `salloc srun jupyter`", atMostTimes(1.25)})
}

func atMostMore(extra float64) target {
	return target{"≤ " + seconds.of(extra) + " more", func(ours, theirs float64) bool { return ours <= theirs+extra }}
}

func BenchmarkHome(b *testing.B) {
	l := newLaptop(b, homeLink)
	ours, theirs := l.starts([]string{"--module", labModule}, true, labModule, "jupyter lab")
	report(b, row{"Click to ready when signed in, home link", seconds, ours, theirs, "bare", atMostMore(0.5)})

	// The launcher makes JupyterLab 4 start faster, which hides nbferry's own share. For Notebook 6 it can do little.
	ours, theirs = l.starts([]string{"--module", "notebook/6"}, true, "notebook/6", "jupyter notebook")
	report(b, row{"The same with Notebook 6", seconds, ours, theirs, "bare", atMostMore(0.4)})
}

func BenchmarkEnvironment(b *testing.B) {
	const rebuild = `virtualenv --no-download "$SLURM_TMPDIR/env" && . "$SLURM_TMPDIR/env/bin/activate" &&
		pip install --no-index tabulate jupyterlab && exec jupyter lab "$@"`
	l := newLaptop(b, localLink)
	// pip compiles what it installs, unless it is told not to, as the test cluster does for the tests' sake.
	l.user.WriteFile(b, ".bash_profile", "export PIP_COMPILE=true\n")
	ours, theirs := l.starts([]string{"--module", "python/3.11", "--package", "tabulate"}, true,
		"python/3.11", "bash -c "+testbed.Quote(rebuild)+" job")
	report(b, row{"Second start with a built environment", seconds, ours, theirs, "rebuilding it", atMostTimes(0.25)})
}
