package preferences

import (
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
)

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
