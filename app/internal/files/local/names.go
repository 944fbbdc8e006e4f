package local

import (
	"errors"
	"io/fs"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"nbferry/notebook/disk"
	"nbferry/notebook/tree"
)

// notOnWindows matches its signs, a dot or a space at the end, and the names of devices, whatever extension follows.
// Go can make some of these, and then no other program can open or delete them.
var notOnWindows = regexp.MustCompile(`(?i)[<>:"\\|?*\x00-\x1f]|[. ]$|^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)`)

// WindowsHolds reports whether that system can have a file of that name.
func WindowsHolds(name string) bool { return utf8.ValidString(name) && !notOnWindows.MatchString(name) }

// checkName leaves all else to the file system, which may be a Windows disk on any system.
func checkName(path string) error {
	if runtime.GOOS == "windows" && slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool { return !WindowsHolds(name) }) {
		return &tree.Failure{Cause: tree.BadName}
	}
	return nil
}

// Windows's own numbers for a full disk or quota, and for a name that is not allowed.
var windowsCauses = map[syscall.Errno]tree.Cause{39: tree.Full, 112: tree.Full, 1295: tree.Full, 123: tree.BadName, 206: tree.BadName}

var causes = map[syscall.Errno]tree.Cause{
	syscall.ENOSPC: tree.Full, syscall.EDQUOT: tree.Full, syscall.EFBIG: tree.Full, syscall.EROFS: tree.Denied,
	syscall.EEXIST: tree.InTheWay, syscall.EISDIR: tree.InTheWay, syscall.ENOTDIR: tree.InTheWay,
	syscall.ENAMETOOLONG: tree.BadName, syscall.EILSEQ: tree.BadName, syscall.EINVAL: tree.BadName,
}

// failureOf gives nil for nil.
func failureOf(err error) *tree.Failure {
	if known, ok := errors.AsType[*tree.Failure](err); ok || err == nil {
		return known
	}
	if _, inUse := errors.AsType[*disk.InUseError](err); inUse {
		return &tree.Failure{Cause: tree.InUse, Detail: err.Error()}
	}
	failure := &tree.Failure{Cause: tree.Unknown, Detail: err.Error()}
	number, fromSystem := errors.AsType[syscall.Errno](err)
	if fromSystem {
		failure.Detail = number.Error()
	}
	switch {
	case runtime.GOOS == "windows" && windowsCauses[number] != "":
		failure.Cause = windowsCauses[number]
	case errors.Is(err, fs.ErrNotExist):
		failure.Cause = tree.Missing
	case errors.Is(err, fs.ErrPermission):
		failure.Cause = tree.Denied
	case causes[number] != "":
		failure.Cause = causes[number]
	}
	return failure
}
