//go:build unix

package disk

import (
	"io/fs"
	"os"
)

// An open file is in nobody's way here.
func mayBeHeld(error) bool { return false }

func heldAmong([]string, error) string { return "" }

func isPlaceholder(fs.FileInfo) bool { return false }

func openShared(path string) (*os.File, error) { return os.Open(path) }
