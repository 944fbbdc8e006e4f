package profileio

import (
	"os"
	"path"
	"path/filepath"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// Locate returns the path to keep for a requirements file that the user has just named: a whole
// path if the file is on this computer, and otherwise what was typed, which is then on the cluster.
func Locate(typed string) string {
	if whole, err := filepath.Abs(typed); err == nil && typed != "" && isLocal(whole) {
		return whole
	}
	return typed
}

func isLocal(name string) bool {
	if !filepath.IsAbs(name) {
		return false
	}
	info, err := os.Stat(name)
	return err == nil && !info.IsDir()
}

// WithLocalFiles returns r with the content of a requirements file on this computer in the place of its name.
func WithLocalFiles(r notebook.Request) (notebook.Request, error) {
	if !isLocal(r.Requirements) {
		return r, nil
	}
	text, err := Requirements(filepath.ToSlash(r.Requirements), settings.ReadFile)
	if err != nil {
		return r, err
	}
	return WithRequirements(r, text)
}

// onCluster keeps someone else's path from ever naming a file on this computer.
func onCluster(r notebook.Request) notebook.Request {
	if filepath.IsAbs(r.Requirements) || path.IsAbs(r.Requirements) {
		r.Requirements = notebook.OnCluster + r.Requirements
	}
	return r
}
