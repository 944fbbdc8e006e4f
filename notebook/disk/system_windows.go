package disk

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

func surelyHeld(err error) bool {
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_LOCK_VIOLATION) || errors.Is(err, windows.ERROR_USER_MAPPED_FILE)
}

// Windows refuses to replace an open file in the same words as one that the user has no right to.
func mayBeHeld(err error) bool { return surelyHeld(err) || errors.Is(err, windows.ERROR_ACCESS_DENIED) }

// heldAmong returns the path that is the cause of err by being open, or "".
func heldAmong(paths []string, err error) string {
	for _, path := range paths {
		alone, err := create(path, windows.DELETE, 0, 0)
		if err == nil {
			_ = windows.CloseHandle(alone)
		} else if surelyHeld(err) {
			return path
		}
	}
	if surelyHeld(err) {
		return paths[0]
	}
	return ""
}

// OneDrive's files are reparse points, which Go calls irregular. So is a junction, which leads to a folder.
func isPlaceholder(info fs.FileInfo) bool {
	data, ok := info.Sys().(*syscall.Win32FileAttributeData)
	return ok && info.Mode().Type() == fs.ModeIrregular && data.FileAttributes&windows.FILE_ATTRIBUTE_DIRECTORY == 0
}

func create(path string, access, sharing, flags uint32) (windows.Handle, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return windows.InvalidHandle, err
	}
	return windows.CreateFile(name, access, sharing, nil, windows.OPEN_EXISTING, flags, 0)
}

// os.Open leaves out FILE_SHARE_DELETE, so an editor could not save the file meanwhile.
func openShared(path string) (*os.File, error) {
	const withAll, orFolder = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE, windows.FILE_FLAG_BACKUP_SEMANTICS
	handle, err := create(path, windows.GENERIC_READ, withAll, orFolder)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}
