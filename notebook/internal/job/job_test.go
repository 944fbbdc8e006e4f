package job

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheFoldersOfEveryJobFitSideBySide(t *testing.T) {
	var sent []string
	for _, folder := range []fs.FS{Core, Agent, Python, Sampler, Handout, Batch} {
		for _, name := range must(fs.Glob(folder, "*")) {
			require.NotContains(t, sent, name)
			sent = append(sent, name)
		}
	}
	require.Contains(t, Text(Batch, "main.sh"), "\nnbf_main() {")
}
