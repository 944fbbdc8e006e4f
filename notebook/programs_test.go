package notebook_test

import (
	"context"
	"strconv"
	"testing"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

func TestAJobsProgramsAreSentOnlyWhereTheClusterHasNoTrueCopy(t *testing.T) {
	a := newAccount(t)
	shell, sent := a.Shell, 0
	a.Shell = func(ctx context.Context, script string) (scheduler.Output, error) {
		sent += len(script)
		return shell(ctx, script)
	}
	const copied = ".nbferry/programs/batch.tar.gz"
	for i, c := range []struct {
		what, before string
		sends        bool
	}{
		{"at first", "true", true},
		{"with a copy", "true", false},
		{"with another archive in its place", "echo 'exit 1' >wrapper.sh && tar -czf " + copied + " wrapper.sh", true},
		{"once that is replaced", "true", false},
		{"where no copy can be kept", "rm -r .nbferry/programs && touch .nbferry/programs", true},
	} {
		a.Run(t, c.before)
		sent = 0
		j := a.launchWork(notebook.Request{}, &notebook.Work{Kind: notebook.WorkCommand, Command: "echo ran $((" + strconv.Itoa(i) + " + 10))"}, notebook.BindAll)
		equal(t, "whether the programs are sent "+c.what, sent > 100_000, c.sends)
		j.await("the work's end", "ending=", func(r notebook.Report) bool { return r.Status != nil && r.Status.Exit != "" })
		contains(t, j.output(), "ran "+strconv.Itoa(i+10))
	}
	equal(t, "drafts left", a.Run(t, "find .nbferry -name 'draft.*' -o -name .programs"), "")
}
