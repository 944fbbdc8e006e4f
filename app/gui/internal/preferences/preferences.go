// Package preferences is the Settings section: what belongs to this computer, and to no cluster or
// profile. It knows no other section.
package preferences

import (
	"runtime"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/assets"
)

// Show opens the page of settings.
func Show(fr frame.Frame, login *StartAtLogin) {
	atLogin := msg.IfElse(fr.State.TrayShown, msg.Text("preferences.login-tray"), msg.Text("preferences.login-window"))
	passwords := ui.NewButton(msg.Text("secrets.title"), theme.AccountIcon(), func() { showSecrets(fr.Win, fr.Broker) })
	command := i18n.Args{"Key": msg.IfElse(runtime.GOOS == "darwin", "Cmd", "Ctrl")}
	var keys []fyne.CanvasObject
	for _, id := range []i18n.ID{"move", "press", "back", "scroll", "close", "quit"} {
		keys = append(keys, ui.Column(1, ui.Strong(msg.With("keys."+id+".keys", command)), ui.Body(msg.Text("keys."+id+".does"))))
	}
	body := ui.Column(10,
		ui.Card(ui.Column(4, ui.Row(0, login.Check), ui.Small(atLogin))),
		ui.Card(ui.Column(10, ui.Row(8, passwords, forms.SettingsFolderButton(fr.Win, fr.State.File)), ui.Small(msg.Text("preferences.language")))),
		ui.Card(ui.Column(10, ui.Title(msg.Text("keys.title")), ui.Column(10, ui.Grid(2, keys)...))))
	product := assets.Product()
	fr.Win.NewPage(msg.Text("preferences.title")).Open(nil, ui.Scrolled(body), ui.Small(product.Name+" "+product.Version))
}
