package session

import (
	"nbferry/app/internal/i18n"
	"nbferry/notebook"
)

// The alerts on the room in Jupyter's folder. Each offers Space.
const (
	AlertDiskLow  AlertKind = "disk-low"
	AlertDiskFull AlertKind = "disk-full"
)

// FilesMoved is the notice that a visible folder has taken in files of the user's.
const FilesMoved Code = "files-moved"

// DescribeSpace names what takes the room, and says what becomes of it.
func DescribeSpace(s notebook.Space) (title, fate string) {
	id := i18n.ID("space.kind." + s.Kind)
	return i18n.Text(id + ".title"), i18n.Text(id + ".fate")
}

// TotalSpace is a sentence with the sum.
func TotalSpace(all []notebook.Space) string {
	var bytes int64
	for _, s := range all {
		bytes += s.Bytes
	}
	return i18n.With("space.total", i18n.Args{"Subject": i18n.Bytes(bytes)})
}
