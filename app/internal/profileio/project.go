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

// FromProject names a command's Python file or notebook from the project's top, where the job runs, if that file is in the project.
func FromProject(words []string, project string) []string {
	file := Locate(CommandWork(words).File)
	if within := inProject(WholeFolder(project), file); within != "" && isLocal(file) {
		return append([]string{within}, words[1:]...)
	}
	return words
}
