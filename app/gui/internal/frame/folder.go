package frame

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"nbferry/app/gui/internal/msg"
)

// OpenFolder shows one of this computer's in its file manager. For a file it shows the folder, as opening that could run it.
func (w *Window) OpenFolder(folder string) {
	w.Try("failed.link", func() error {
		info, err := os.Stat(folder)
		if err != nil {
			return msg.FileProblem("files.unreadable", folder, err)
		}
		if !info.IsDir() {
			folder = filepath.Dir(folder)
		}
		return w.Computer.OpenBrowser(FileLink(folder))
	})
}

// FileLink is the URL of a whole path on this computer. One on a Windows share keeps both of its slashes.
func FileLink(path string) string {
	link := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(filepath.Clean(path)), "/")}
	return link.String()
}
