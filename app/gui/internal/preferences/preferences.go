// Package preferences is the Settings section: what belongs to this computer, and to no cluster or
// profile. It knows no other section.
package preferences

import (
	"runtime"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/assets"
	"nbferry/tunnel"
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
		includeCard(fr),
		ui.Card(ui.Column(10, ui.Title(msg.Text("keys.title")), ui.Column(10, ui.Grid(2, keys)...))))
	product := assets.Product()
	body.Add(ui.Small(product.Name + " " + product.Version))
	fr.Win.NewSection(msg.Text("preferences.title"), ui.Scrolled(body)).OpenSection()
}

// System keeps the entry that starts the app at login. SetStartAtLogin blocks.
type System interface {
	StartsAtLogin() bool
	SetStartAtLogin(on bool) error
}

// StartAtLogin is the one tick box that the tray and the window share.
type StartAtLogin struct {
	win    *frame.Window
	Check  *ui.Check
	system System
	// saving holds back the next change, so that changes reach the system in order.
	saving bool
}

func NewStartAtLogin(win *frame.Window, system System) *StartAtLogin {
	o := &StartAtLogin{win: win, system: system, Check: ui.NewCheck(msg.Text("login.label"))}
	o.Check.Checked = system.StartsAtLogin()
	o.Check.OnChanged = func(bool) { o.save() }
	return o
}

func (o *StartAtLogin) save() {
	if o.saving {
		return
	}
	o.saving = true
	wanted := o.Check.Checked
	frame.Call(o.win, func() (bool, error) {
		err := o.system.SetStartAtLogin(wanted)
		return o.system.StartsAtLogin(), err
	}, func(on bool, err error) {
		if o.saving = false; err == nil && o.Check.Checked != wanted {
			o.save()
			return
		}
		o.Check.Checked = on
		o.Check.Refresh()
		o.win.Redraw()
		o.win.Report(msg.Text("login.failed"), err)
	})
}

// showSecrets lists what is remembered in the keyring, by name only.
func showSecrets(win *frame.Window, broker frame.Broker) {
	list := frame.NewSlot()
	list.Note(msg.Text("secrets.reading"))
	loadSecrets(win, broker, list)
	win.NewPage(msg.Text("secrets.title")).Open(nil, ui.Scrolled(list.Container), ui.Small(msg.Text("secrets.explain")))
}

func loadSecrets(win *frame.Window, broker frame.Broker, list frame.Slot) {
	card := func(name tunnel.SecretName) fyne.CanvasObject {
		kind, owner, _ := strings.Cut(string(name), ":")
		label := msg.IfElse(kind == "passphrase", msg.Text("secrets.passphrase"), msg.Text("secrets.password"))
		forget := ui.NewButton(msg.Text("secrets.forget"), nil, func() {
			win.Background(func() error { return broker.ForgetSecret(win.Ctx, name) }, func(err error) {
				win.Report(msg.Text("failed.forget"), err)
				loadSecrets(win, broker, list)
			})
		})
		return ui.Card(ui.Row(8, ui.Grow(ui.Column(2, ui.Strong(owner), ui.Small(label))), forget))
	}
	frame.Call(win, func() ([]tunnel.SecretName, error) { return broker.Secrets(win.Ctx) }, func(names []tunnel.SecretName, err error) {
		switch {
		case err != nil:
			list.Fail(err)
		case len(names) == 0:
			list.Note(msg.Text("secrets.empty"))
		default:
			list.Set(ui.Each(names, card)...)
		}
	})
}
