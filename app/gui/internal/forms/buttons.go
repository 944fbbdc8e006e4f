package forms

import (
	"net/url"
	"path"
	"path/filepath"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// offersInARow is how many offers get a button each. More are picked from a list.
const offersInARow = 2

// OfferRow has the buttons for a problem's offers and its link. It takes no room if there are none.
func OfferRow(win *frame.Window, p session.Problem, take func(settings.Change)) fyne.CanvasObject {
	const widest = 64
	var choices []Choice
	var letters int
	for _, offer := range p.Offers {
		choices, letters = append(choices, Choice{Label: offer.Label, Take: func() { take(offer.Change) }}), letters+len(offer.Label)
	}
	box := ui.Row(8)
	if letters > widest {
		box = ui.Column(6)
	}
	if len(choices) > offersInARow {
		box = ui.Row(8, ui.NewButton(msg.Text("offers.choose"), nil, func() { Pick(win, p.Message, choices) }).Primary())
	} else {
		for _, c := range choices {
			box.Add(ui.Row(0, ui.NewButton(i18n.Clip(msg.Printable(c.Label), widest), nil, c.Take).Primary()))
		}
	}
	if p.Link != "" {
		box.Add(ui.Row(0, LinkButton(win, p.Link)))
	}
	box.Hidden = len(box.Objects) == 0
	return box
}

// LinkButton opens one of a preset's links.
func LinkButton(win *frame.Window, link string) *ui.Button {
	return ui.NewButton(link, nil, func() { win.Browse(link, "failed.link", nil) })
}

// SettingsFolderButton leads to config.toml without a terminal.
func SettingsFolderButton(win *frame.Window, file *settings.File) *ui.Button {
	folder := url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(filepath.Dir(file.Path())))}
	return ui.NewButton(msg.Text("preferences.folder"), theme.FolderOpenIcon(), func() { win.Browse(folder.String(), "failed.link", nil) })
}
