package frame

import (
	"net/url"
	"os"
	"path"
	"path/filepath"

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
		link := url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(folder))}
		return w.Computer.OpenBrowser(link.String())
	})
}
