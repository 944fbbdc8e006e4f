// Package hold keeps files open as other programs on Windows do.
package hold

import (
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"
)

// What a holder lets others do meanwhile.
const (
	Nothing = 0
	// Reading is what Excel allows.
	Reading = windows.FILE_SHARE_READ
	// AllButReplacing is what a program that calls fopen allows.
	AllButReplacing = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE
)

// A File is held until Release, or the end of the test.
type File struct {
	*os.File
	Release func()
}

// Open holds a file that exists.
func Open(t testing.TB, path string, allowed uint32) File {
	t.Helper()
	handle, err := windows.CreateFile(windows.StringToUTF16Ptr(path), windows.GENERIC_READ|windows.GENERIC_WRITE, allowed, nil, windows.OPEN_EXISTING, 0, 0)
	require.NoError(t, err, path)
	file := os.NewFile(uintptr(handle), path)
	release := sync.OnceFunc(func() { _ = file.Close() })
	t.Cleanup(release)
	return File{file, release}
}

// Moment is how long a virus scanner takes. Under testing/synctest it passes only while the code under test waits.
const Moment = 300 * time.Millisecond

// Briefly holds a file as a virus scanner does.
func Briefly(t testing.TB, path string) {
	t.Helper()
	time.AfterFunc(Moment, Open(t, path, Nothing).Release)
}
