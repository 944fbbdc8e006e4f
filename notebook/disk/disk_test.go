package disk

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func fileWith(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "mes réglages.toml")
	require.NoError(t, Replace(path, []byte(text)))
	return path
}

// requireOnly also fails on a draft that was left beside the file.
func requireOnly(t *testing.T, path, want string) {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, want, string(text))
	beside, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, beside, 1)
}

func TestReplaceLeavesTheNewContentAndNoDraft(t *testing.T) {
	path := fileWith(t, "the old and longer text")
	require.NoError(t, Replace(path, []byte("new")))
	requireOnly(t, path, "new")

	require.Error(t, Replace(filepath.Dir(path), []byte("over a folder")))
	drafts, err := filepath.Glob(filepath.Dir(path) + "?*")
	require.NoError(t, err)
	require.Empty(t, drafts)
}

func TestWhatIsMissingIsSaidToBe(t *testing.T) {
	for _, path := range []string{filepath.Join(t.TempDir(), "none"), filepath.Join(t.TempDir(), "none", "none")} {
		_, err := ReadFile(path)
		require.ErrorIs(t, err, fs.ErrNotExist)
		require.ErrorIs(t, Remove(path), fs.ErrNotExist)
	}
}

func TestAReaderLetsAnEditorPutTheFileAside(t *testing.T) {
	path := fileWith(t, "old")
	file, err := Open(path)
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	require.NoError(t, os.Rename(path, path+"~"))
	require.NoError(t, os.WriteFile(path, []byte("new"), 0o600))
}
