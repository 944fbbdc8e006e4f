package disk

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"

	"nbferry/testdata/hold"
)

func closed(file *os.File, err error) error {
	if err != nil {
		return err
	}
	return file.Close()
}

var calls = map[string]func(path string) error{
	"Open":      func(path string) error { return closed(Open(path)) },
	"OpenFile":  func(path string) error { return closed(OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)) },
	"ReadFile":  func(path string) error { _, err := ReadFile(path); return err },
	"WriteFile": func(path string) error { return WriteFile(path, []byte("new"), 0o600) },
	"Replace":   func(path string) error { return Replace(path, []byte("new")) },
	"Rename":    func(path string) error { return Rename(path, filepath.Join(filepath.Dir(path), "other")) },
	"Remove":    Remove,
}

func TestEachCallOutlastsAScannerAndNamesAFileThatStaysOpen(t *testing.T) {
	for name, call := range calls {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				path := fileWith(t, "old")
				held := hold.Open(t, path, hold.Nothing)
				require.Equal(t, &InUseError{path}, call(path))
				held.Release()
				requireOnly(t, path, "old")

				began := time.Now()
				hold.Briefly(t, path)
				require.NoError(t, call(path))
				require.GreaterOrEqual(t, time.Since(began), hold.Moment)
			})
		})
	}
}

func TestAFileThatIsOpenInExcelIsReadAndNotReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, allowed := range []uint32{hold.Reading, hold.AllButReplacing} {
			path := fileWith(t, "old")
			hold.Open(t, path, allowed)
			require.EqualError(t, Replace(path, []byte("new")), "another program has mes réglages.toml open; close it there, and try again")
			text, err := ReadFile(path)
			require.NoError(t, err)
			require.Equal(t, "old", string(text))
		}
	})
}

// A copy of many such files would otherwise take hours.
func TestARefusalThatNoHolderExplainsComesAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		err := Retry(func() error { return windows.ERROR_ACCESS_DENIED }, fileWith(t, "old"))
		require.ErrorIs(t, err, fs.ErrPermission)
		require.Less(t, time.Since(began), 10*time.Millisecond)
	})
}

func TestAPathMayBeLongerThan260Characters(t *testing.T) {
	folder := filepath.Join(t.TempDir(), strings.Repeat(strings.Repeat("é", 50)+`\`, 6))
	require.NoError(t, os.MkdirAll(folder, 0o700))
	for name, call := range calls {
		path := filepath.Join(folder, name)
		require.NoError(t, os.WriteFile(path, nil, 0o600))
		require.NoError(t, call(path), name)
	}
}

// A reparsePoint is what os.Lstat says of one that is no link. Only a sync client can make OneDrive's.
type reparsePoint struct {
	fs.FileInfo
	attributes uint32
}

func (reparsePoint) Mode() fs.FileMode { return fs.ModeIrregular | 0o666 }

func (p reparsePoint) Sys() any {
	return &syscall.Win32FileAttributeData{FileAttributes: windows.FILE_ATTRIBUTE_REPARSE_POINT | p.attributes}
}

func TestOneDrivesFilesAreFilesAndJunctionsAreNot(t *testing.T) {
	require.True(t, IsFile(reparsePoint{attributes: windows.FILE_ATTRIBUTE_RECALL_ON_DATA_ACCESS}))
	require.False(t, IsFile(reparsePoint{attributes: windows.FILE_ATTRIBUTE_DIRECTORY}))
}
