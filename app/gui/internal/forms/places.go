package forms

import (
	"path/filepath"

	"github.com/adrg/xdg"

	"nbferry/app/gui/internal/msg"
	"nbferry/app/internal/i18n"
)

// UsualFolders are those of Desktop, Documents and Downloads that this computer has. It opens none of
// them, for which macOS would ask the user.
func UsualFolders(home string) (places []Place) {
	for _, usual := range []struct {
		label       i18n.ID
		name, moved string
	}{
		{"browse.desktop", "Desktop", xdg.UserDirs.Desktop},
		{"browse.documents", "Documents", xdg.UserDirs.Documents},
		{"browse.downloads", "Downloads", xdg.UserDirs.Download},
	} {
		folder := filepath.Join(home, usual.name)
		// Linux names them in the user's language, and OneDrive takes Windows's into its own folder.
		if home == xdg.Home && filepath.Clean(usual.moved) != home {
			folder = usual.moved
		}
		if IsFolder(folder) {
			places = append(places, Place{msg.Text(usual.label), folder})
		}
	}
	return places
}
