//go:build linux

package bench

import (
	"fmt"
	"strings"
	"testing"

	"nbferry/testdata/testbed"
)

// runsOfACell gives the median milliseconds from the command to run the first cell until Lab has its answer.
const runsOfACell = `(async () => {
	const took = [];
	jupyterapp.shell.currentWidget.content.activeCellIndex = 0;
	while (took.length < 41) {
		await new Promise(resolve => setTimeout(resolve, 100));
		const began = performance.now();
		await jupyterapp.commands.execute("notebook:run-cell");
		took.push(performance.now() - began);
	}
	return took.sort((a, b) => a - b)[20];
})()`

func BenchmarkKeep(b *testing.B) {
	l := newLaptop(b, localLink)
	j := l.bare(labModule, "jupyter lab --expose-app-in-browser")
	open := func(url, name string) *testbed.Tab {
		l.user.WriteNotebook(b, name, "print(1 + 1)", "")
		tab := testbed.Browser(b).Open(strings.Replace(url, "?", "lab/workspaces/"+name[:4]+"/tree/"+name+"?", 1))
		tab.Rejoin()
		return tab
	}
	kept, stock := open(l.start("--module", labModule).URL, "kept.ipynb"), open(j.url(l.sshL(j.port)), "bare.ipynb")
	cell := func(tab *testbed.Tab) func() float64 {
		testbed.Eval[float64](tab, runsOfACell)
		return func() float64 { return testbed.Eval[float64](tab, runsOfACell) }
	}
	ours, theirs := inTurn(cell(kept), cell(stock))
	report(b, row{"A cell that prints, in Chromium, local link", "%.1f ms", ours, theirs, "`ssh -L`",
		target{"< 5 ms more", func(ours, theirs float64) bool { return ours < theirs+5 }}})

	var saves []float64
	for round := range *rounds {
		// The user goes on typing, which is when a save is put off for longest.
		typed := fmt.Sprint("# round ", round, " ")
		kept.WaitSaved()
		saves = append(saves, timed(func() {
			text := typed
			testbed.Eventually(b, "the save", func() bool {
				text += "x"
				kept.SetSource(1, text)
				return strings.HasPrefix(l.user.ReadNotebook(b, "kept.ipynb")[1].Source, typed)
			})
		}))
	}
	report(b, row{measure: "From an edit to the file, while typing goes on", unit: seconds, ours: saves, target: atMost(10, seconds)})
}
