package broker

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/broker/testdata/expect"
	"nbferry/app/internal/results"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/testdata/testbed"
)

// newShellRig is a student whose login shell prints as it starts, over one SSH session.
func newShellRig(shell testbed.Shell, startUp string) func(testing.TB) *rig {
	return func(t testing.TB) *rig {
		r := newRigWith(t, testbed.UserOptions{Shell: shell}, testbed.SSHDOptions{Config: []string{"MaxSessions 1"}})
		r.user.WriteFile(t, startUp, "echo Welcome\n")
		return r
	}
}

func TestANotebookIsCheckedFoundFollowedAndFetchedOnEveryKindOfSite(t *testing.T) {
	t.Parallel()
	sites := map[string]func(testing.TB) *rig{"tcsh": newShellRig(testbed.Tcsh, ".tcshrc"), "none": newServerRig}
	if testbed.All() {
		sites["fish"], sites["lsf"] = newShellRig(testbed.Fish, ".config/fish/config.fish"), newLSFRig
	}
	for name, newSite := range sites {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const dir, file = "~/it's `here`!", "thèse $(1).ipynb"
			r, request := newSite(t), smallRequest()
			r.user.WriteFile(t, dir[2:]+"/"+file, notebookOf("6 * 7", "1 / 0", "print('never')"))

			request.Modules, request.Packages, request.Dir = []string{"pyhton/3.6", "fftw"}, []string{"tabulte"}, "~/It's `here`!"
			_, err := r.try(request)
			p := expect.Problem(t, err, session.ModuleFailed)
			require.Len(t, p.Others, 3)
			require.Equal(t, settings.Change{"module": "python/3.6\ngcc/13\nfftw", "package": "tabulate", "dir": dir}, p.FixAll.Change)

			// Only a plain server's own disks are sure to be its jobs'.
			preview, err := r.broker.Preview(r.patience(), session.StartRequest{Cluster: r.cluster, Request: notebook.Request{Dir: "/local/data"}})
			r.must(err)
			require.Equal(t, name == "none", preview.Problem != nil, "%+v", preview.Problem)

			listing, err := r.broker.Browse(r.patience(), r.caller(), r.cluster, dir)
			r.must(err)
			require.Equal(t, []string{file}, namesIn(t, listing))

			request = expect.Changed(t, request, p.FixAll.Change)
			request.Packages = nil
			s := r.awaitExit(r.submit(r.withFile(request, dir+"/"+file)).ID, session.WorkFailed, 1)
			require.Equal(t, notebook.Progress{Cell: 2, Cells: 3}, s.Work.Progress)

			fetched, _, err := results.Job{Broker: session.ServiceOf(r.broker), Caller: r.caller(), ID: s.ID}.Notebook(r.patience())
			r.must(err)
			written, err := os.ReadFile(r.user.Path(strings.TrimPrefix(s.Work.Result, r.user.Home)))
			r.must(err)
			require.Equal(t, string(written), string(fetched))

			listing, err = r.broker.Notebooks(r.patience(), r.caller(), r.cluster, dir)
			r.must(err)
			require.Equal(t, []string{file}, namesIn(t, listing), "the executed copy is left out")
		})
	}
}
