package forms

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"
)

func TestEveryDriveButThatOfHomeIsAPlace(t *testing.T) {
	system := Place{"C:", `C:\`}
	require.Contains(t, OtherDrives(`\\server\homes\zoé`), system)
	require.NotContains(t, OtherDrives(`c:\Users\zoé`), system)
}

func TestWhatFileExplorerHidesIsNotListed(t *testing.T) {
	folder := t.TempDir()
	for name, attribute := range map[string]uint32{"NTUSER.DAT": windows.FILE_ATTRIBUTE_HIDDEN, "notes.txt": windows.FILE_ATTRIBUTE_NORMAL} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), nil, 0o600))
		require.NoError(t, windows.SetFileAttributes(windows.StringToUTF16Ptr(filepath.Join(folder, name)), attribute))
	}
	entries, _, err := ReadFolder(folder)
	require.NoError(t, err)
	require.Len(t, entries, 1)
	require.EqualValues(t, "notes.txt", entries[0].Name)
}
