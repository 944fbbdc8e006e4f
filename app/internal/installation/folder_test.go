package installation

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

func release(text string, names ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for _, name := range names {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return files
}

func installedFolder(t *testing.T) Folder {
	f := Folder(filepath.Join(t.TempDir(), "Zoé [1]", "nbferry"))
	require.NoError(t, f.Install(release("1", "a.exe", "docs/old/page.md", "docs/kept.md")))
	return f
}

// swept has the text of each file in and beside the folder, but for the list, and "/" for each folder.
func swept(t *testing.T, f Folder) map[string]string {
	t.Helper()
	_, left := f.Sweep()
	require.Empty(t, left)
	found, parent := map[string]string{}, os.DirFS(filepath.Dir(string(f)))
	require.NoError(t, fs.WalkDir(parent, ".", func(name string, entry fs.DirEntry, err error) error {
		switch text, _ := fs.ReadFile(parent, name); {
		case err != nil || name == "." || entry.Name() == listName:
		case entry.IsDir():
			found[name] = "/"
		default:
			found[name] = string(text)
		}
		return err
	}))
	return found
}

func TestOnlyWhatWasInstalledIsReplacedAndRemoved(t *testing.T) {
	f := installedFolder(t)
	for _, name := range []string{"docs/mine.txt", "../nbferry.setup-mine.tmp"} {
		require.NoError(t, os.WriteFile(f.Path(name), []byte("mine"), 0o600))
	}
	mine := map[string]string{"nbferry": "/", "nbferry/docs": "/", "nbferry/docs/mine.txt": "mine", "nbferry.setup-mine.tmp": "mine"}

	require.NoError(t, f.Install(release("2", "a.exe", "docs/kept.md")))
	found := swept(t, f)
	require.Equal(t, "22", found["nbferry/a.exe"]+found["nbferry/docs/kept.md"])
	require.Len(t, found, len(mine)+2)

	require.NoError(t, os.Remove(f.Path("a.exe")))
	require.NoError(t, f.Remove())
	require.Equal(t, mine, swept(t, f))
	require.ErrorIs(t, f.Remove(), fs.ErrNotExist)
}

func TestTheListMayComeFromNotepadButLeadsNowhereElse(t *testing.T) {
	f := installedFolder(t)
	require.NoError(t, os.WriteFile(f.Path("../thesis"), []byte("mine"), 0o600))
	list, err := os.ReadFile(f.Path(listName))
	require.NoError(t, err)
	text := "\ufeff" + string(list) + "\n../thesis\n" + f.Path("../thesis") + "\n.\ndocs\na.exe"
	require.NoError(t, os.WriteFile(f.Path(listName), []byte(strings.ReplaceAll(text, "\n", " \r\n")), 0o600))
	require.NoError(t, f.Remove())
	require.Equal(t, map[string]string{"thesis": "mine"}, swept(t, f))
}

type unreadable struct{ fs.FS }

func (u unreadable) Open(name string) (fs.File, error) {
	if name == "z" {
		return nil, errors.New("unreadable")
	}
	return u.FS.Open(name)
}

func TestAFailedUpgradeChangesNothing(t *testing.T) {
	f := installedFolder(t)
	require.NoError(t, os.WriteFile(f.Path("mine"), []byte("mine"), 0o600))
	before := swept(t, f)
	for _, broken := range []fs.FS{unreadable{release("2", "a.exe", "z")}, release("2", "a.exe", "b/new.md", "mine/in the way")} {
		require.Error(t, f.Install(broken))
		require.Equal(t, before, swept(t, f))
	}
}
