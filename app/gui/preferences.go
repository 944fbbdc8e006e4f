package gui

import (
	"net/url"
	"path"
	"path/filepath"
	"runtime"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
	"nbferry/assets"
)

// preferencesPage has what belongs to this computer, and to no cluster or profile.
func preferencesPage(u *ui) *page {
	atLogin := either(u.trayShown, say("preferences.login-tray"), say("preferences.login-window"))
	passwords := look.NewButton(say("secrets.title"), theme.AccountIcon(), func() { u.window.push(newSecrets(u).page) })
	command := i18n.Args{"Key": either(runtime.GOOS == "darwin", "Cmd", "Ctrl")}
	var keys []fyne.CanvasObject
	for _, id := range []i18n.ID{"move", "press", "back", "scroll", "close", "quit"} {
		keys = append(keys, look.Column(1, look.Strong(sayWith("keys."+id+".keys", command)), look.Body(say("keys."+id+".does"))))
	}
	body := look.Column(10,
		look.Card(look.Column(4, look.Row(0, u.login.check), look.Small(atLogin))),
		look.Card(look.Column(10, look.Row(8, passwords, u.settingsFolderButton()), look.Small(say("preferences.language")))),
		look.Card(look.Column(10, look.Title(say("keys.title")), look.Column(10, look.Grid(2, keys)...))))
	product := assets.Product()
	return u.window.frame(&page{}, say("preferences.title"), scrolled(body), look.Small(product.Name+" "+product.Version))
}

// settingsFolderButton leads to config.toml without a terminal.
func (u *ui) settingsFolderButton() *look.Button {
	folder := url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(filepath.Dir(u.local.Settings().Path())))}
	return look.NewButton(say("preferences.folder"), theme.FolderOpenIcon(), func() { u.openLink(folder.String()) })
}
