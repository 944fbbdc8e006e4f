package profileio

import (
	"os"
	"path/filepath"
	"strings"
)

// WholeFolder spells a folder on this computer in one way: with ~ filled in, and no slash at the end. One that is relative stays so.
func WholeFolder(typed string) string {
	if typed = strings.TrimSpace(typed); typed == "" {
		return ""
	}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(filepath.ToSlash(typed)+"/", "~/") {
		typed = home + typed[1:]
	}
	return filepath.Clean(typed)
}
