package results

import (
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/testdata/hold"
)

func TestADownloadWaitsForAScannerThatHasOpenedItsDraft(t *testing.T) {
	for stay, want := range map[time.Duration]session.Code{hold.Moment: "", time.Minute: session.FileInUse} {
		synctest.Test(t, func(t *testing.T) {
			c, under := finished(notebook.Files{Output: "/a.out"}, map[string]string{"/a.out": "done"}), t.TempDir()
			scanned := 0
			job := Job{Broker: session.ServiceOf(c), Progress: func(int64, int64) {
				drafts, _ := filepath.Glob(under + "/*/*.part")
				for _, draft := range drafts {
					scanned++
					time.AfterFunc(stay, hold.Open(t, draft, hold.AllButReplacing).Release)
				}
			}}
			saved, err := job.Download(t.Context(), c.session, under)
			require.NotZero(t, scanned)
			if require.Equal(t, want, codeOf(err)); want == "" {
				require.Equal(t, map[string]string{"output.txt": "done"}, contentsOf(t, saved.Folder))
			}
		})
	}
}
