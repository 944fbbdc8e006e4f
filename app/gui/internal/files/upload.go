package files

import (
	"cmp"
	"slices"

	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/notebook"
)

// chooseUpload asks for files and folders on this computer, which are to go to the place that is named.
func chooseUpload(win *frame.Window, place string, chosen func([]notebook.Path)) {
	page, here := win.NewPage(msg.Text("folder.upload-title")), forms.Laptop(win)
	var b *browser
	take := func(paths []notebook.Path) {
		if page.OnTop() {
			page.Leave()
			chosen(paths)
		}
	}
	send := ui.NewButton(msg.Text("folder.upload"), theme.UploadIcon(), func() { take(b.selectedPaths()) }).Primary()
	b = newBrowser(page.Ctx, win, func() forms.Computer { return here }, func() {
		if send.SetEnabled(len(b.selection()) > 0); b.ready() {
			win.LastFolder = string(b.folder.Path)
		}
	})
	usual := forms.UsualFolders(forms.Home(here))
	slices.Reverse(usual) // Downloads is the likeliest.
	b.setPlaces(append(usual, forms.OtherDrives(forms.Home(here))...))
	page.OnDrop = func(dropped []string) bool {
		take(pathsOf(dropped))
		return true
	}
	page.Open(b.search, b.box, ui.Row(12, ui.Grow(ui.Small(msg.WithValue("folder.upload-explain", place))), send))
	b.visitOn(here, cmp.Or(win.LastFolder, forms.Home(here)), forms.Home(here))
}

func pathsOf(dropped []string) (paths []notebook.Path) {
	for _, at := range dropped {
		paths = append(paths, notebook.Path(at))
	}
	return paths
}
