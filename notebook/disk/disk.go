// Package disk reads, replaces and removes this computer's files. On Windows a virus scanner or a sync client
// that has a file open makes those calls fail, so each is tried again for a moment. It knows nothing of what is in them.
package disk

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"nbferry/notebook/wording"
)

const (
	// patience is as long as the go command waits for the same cause.
	patience     = 2 * time.Second
	longestPause = 100 * time.Millisecond
	// doubts is how often a refusal is tried again while no holder shows. One may have let go just before it was looked for.
	doubts = 3
)

// An InUseError is a file that another program has kept open. The call that gave it has changed nothing.
type InUseError struct{ Path string }

func (e *InUseError) Error() string {
	return wording.Errorf("another program has %s open; close it there, and try again", filepath.Base(e.Path)).Error()
}

// Retry repeats an action while another program's hold on one of the paths makes it fail, and in the end gives an *InUseError.
// The holder may have written to the file meanwhile, so whatever is checked before a file is replaced belongs in the action.
func Retry(action func() error, paths ...string) error {
	began, doubted := time.Now(), 0
	for pause := time.Millisecond; ; pause = min(2*pause, longestPause) {
		err := action()
		if !mayBeHeld(err) {
			return err
		}
		switch path := heldAmong(paths, err); {
		case path == "" && doubted == doubts:
			return err
		case path == "":
			doubted++
		case time.Since(began) > patience:
			return &InUseError{path}
		}
		time.Sleep(pause)
	}
}

// Open is os.Open, except that others may replace or remove the file while it is open.
func Open(path string) (file *os.File, err error) {
	err = Retry(func() (err error) { file, err = openShared(path); return err }, path)
	return file, err
}

// OpenFile is for adding to a file.
func OpenFile(path string, flags int, mode fs.FileMode) (file *os.File, err error) {
	err = Retry(func() (err error) { file, err = os.OpenFile(path, flags, mode); return err }, path)
	return file, err
}

// ReadFile reads a whole file, which is opened as by Open.
func ReadFile(path string) (data []byte, err error) {
	err = Retry(func() error {
		file, err := openShared(path)
		if err != nil {
			return err
		}
		data, err = io.ReadAll(file)
		return cmp.Or(err, file.Close())
	}, path)
	return data, err
}

// WriteFile writes in place, as os.WriteFile does.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	return Retry(func() error { return os.WriteFile(path, data, mode) }, path)
}

// Replace leaves either the new content under that name, for the user alone, or all of the old, even after a crash.
func Replace(path string, data []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path))
	if err != nil {
		return err
	}
	_, err = draft.Write(data)
	if err = cmp.Or(err, draft.Sync(), draft.Close()); err == nil {
		err = Rename(draft.Name(), path)
	}
	if err != nil {
		_ = Remove(draft.Name()) // Nothing reads a draft.
	}
	return err
}

// Rename moves a file, in the place of any that is there.
func Rename(from, to string) error {
	return Retry(func() error { return os.Rename(from, to) }, to, from)
}

// Remove removes a file or an empty folder.
func Remove(path string) error {
	return Retry(func() error { return os.Remove(path) }, path)
}

// IsFile reports whether that is an ordinary file, also one that a sync client looks after.
func IsFile(info fs.FileInfo) bool { return info.Mode().IsRegular() || isPlaceholder(info) }
