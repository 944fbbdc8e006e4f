//go:build linux

package bench

import (
	"testing"

	"github.com/chromedp/chromedp"

	"nbferry/testdata/testbed"
)

// labShows gives the seconds from the page's start until Lab's launcher can be clicked.
const labShows = `new Promise(done => {
	const look = () => document.querySelector(".jp-LauncherCard") && !document.getElementById("jupyterlab-splash")
		? done(performance.now() / 1000) : setTimeout(look, 10);
	look();
})`

func BenchmarkLoad(b *testing.B) {
	l := newLaptop(b, homeLink)
	j := l.bare(labModule, "jupyter lab")
	s, viaSSH := l.start("--module", labModule), j.url(l.sshL(j.port))
	load := func(browser *testbed.Chromium, url string, sizes *[]float64) float64 {
		tab := browser.Open("about:blank")
		defer tab.Close()
		// A laptop's screen. The tests' is taller, and all of it is drawn in software.
		must(b, chromedp.Do(tab.Context, chromedp.EmulateViewport(1366, 768)))
		before := l.wire.Received.Load()
		tab.Load(url)
		took := testbed.Eval[float64](tab, labShows)
		*sizes = append(*sizes, float64(l.wire.Received.Load()-before)/1e6)
		return took
	}
	first := func(url string, sizes *[]float64) func() float64 {
		return func() float64 {
			browser := testbed.Browser(b)
			defer browser.Close()
			return load(browser, url, sizes)
		}
	}
	var ourSizes, theirSizes []float64
	ours, theirs := inTurn(first(s.URL, &ourSizes), first(viaSSH, &theirSizes))
	report(b, row{"JupyterLab's first load in Chromium, home link", seconds, ours, theirs, "`ssh -L`", atMostTimes(0.75)})
	report(b, row{"Its size on the link", fewMegabytes, ourSizes, theirSizes, "`ssh -L`", atMost(1.6, fewMegabytes)})

	unsized := func(url string) func() float64 { return first(url, new([]float64)) }
	ours, theirs = inTurn(unsized(s.URL), unsized(j.url(l.user.Forward(b, testbed.Login, "c1:"+j.port))))
	report(b, row{"That load against one with no link", seconds, ours, theirs, "stock JupyterLab, no delay or limit", atMostTimes(1.1)})

	// nbferry also spares Lab a wait that has nothing to do with the link, which hides what the link still costs.
	near := newLaptop(b, localLink)
	nearSession := near.start("--module", labModule)
	ours, theirs = inTurn(unsized(s.URL), unsized(nearSession.URL))
	report(b, row{"That load against nbferry's own with no link", seconds, ours, theirs, "local link", target{}})
	near.stop(nearSession)

	browser := testbed.Browser(b)
	load(browser, s.URL, new([]float64))
	var again, sizes []float64
	for range *rounds {
		l.nbferry("stop", s.ID)
		s = l.start("--module", labModule)
		again = append(again, load(browser, s.URL, &sizes))
	}
	report(b, row{measure: "The load in the next session", unit: seconds, ours: again})
	report(b, row{measure: "Its size on the link", unit: fewMegabytes, ours: sizes})
}
