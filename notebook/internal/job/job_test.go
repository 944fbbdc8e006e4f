package job

import (
	"io/fs"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachMainFolderFitsBesideTheSharedOnes(t *testing.T) {
	shared := []string{"core", "agent", "python", "sampler", "handout"}
	for _, main := range must(fs.Glob(files, "*")) {
		if slices.Contains(shared, main) || main == "files" {
			continue
		}
		require.Contains(t, Text(Folder(main), "main.sh"), "\nnbf_main() {")
		var sent []string
		for _, folder := range append(shared, main) {
			for _, name := range must(fs.Glob(Folder(folder), "*")) {
				require.NotContains(t, sent, name, "beside %s", main)
				sent = append(sent, name)
			}
		}
	}
}
