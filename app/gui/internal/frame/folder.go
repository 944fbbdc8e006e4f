package frame

import (
	"net/url"
	"path"
	"path/filepath"
)

// OpenFolder shows one of this computer's in its file manager.
func (w *Window) OpenFolder(folder string) {
	link := url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(folder))}
	w.Browse(link.String(), "failed.link", nil)
}
