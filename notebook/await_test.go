package notebook_test

import (
	"context"
	"os"
	"testing"
	"time"

	"nbferry/notebook"
	"nbferry/testdata/testbed"
)

func TestAReadWaitsOnTheClusterOnlyWhileJupyterStarts(t *testing.T) {
	a := newAccount(t)
	const file, starting = ".nbferry/sessions/abcd/2/status", "version=1\nstep=jupyter\n"
	look := func(limit time.Duration) *notebook.Status {
		ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
		defer cancel()
		folders, err := a.ReadFolders(ctx, map[string]bool{"abcd": false}, []notebook.Job{{Session: "gone", Number: 1}, {Session: "abcd", Number: 2}}, limit)
		check(t, err)
		return folders["abcd"].Jobs[2].Status
	}

	a.WriteFile(t, file, starting)
	began := time.Now()
	equal(t, "the step at the limit", look(300*time.Millisecond).Step, notebook.StepJupyter)
	equal(t, "it has waited", time.Since(began) >= 300*time.Millisecond, true)

	a.WriteFile(t, file+".new", "version=1\nstep=serving\n")
	defer time.AfterFunc(300*time.Millisecond, func() { _ = os.Rename(a.Path(file+".new"), a.Path(file)) }).Stop()
	equal(t, "the step that came meanwhile", look(time.Hour).Step, notebook.StepServing)

	a.WriteFile(t, file, starting+"ending=jupyter\n")
	equal(t, "the ending", look(time.Hour).Exit, notebook.Exit("jupyter"))
}
