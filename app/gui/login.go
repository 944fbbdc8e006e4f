package gui

import (
	"context"
	"time"

	"nbferry/app/gui/internal/look"
)

const (
	// trayPatience is how much later than the app a desktop's panel may come up at login.
	trayPatience = 15 * time.Second
	trayInterval = 250 * time.Millisecond
)

// awaitTray reports whether there is a tray to wait in. It gives up on a knock, which it leaves to be answered.
func awaitTray(ctx context.Context, desk shell, knocks <-chan string) bool {
	for waited := time.Duration(0); desk.CanHaveTray() && len(knocks) == 0; waited += trayInterval {
		if desk.ShowsTray(ctx) {
			return true
		}
		if waited >= trayPatience || !sleep(ctx, trayInterval) {
			break
		}
	}
	return false
}

// loginOption is "Start at login": one tick that the tray and the window share.
type loginOption struct {
	u     *ui
	check *look.Check
	// saving holds back the next change, so that changes reach the system in order.
	saving bool
}

func newLoginOption(u *ui) *loginOption {
	o := &loginOption{u: u, check: look.NewCheck(say("login.label"))}
	o.check.Checked = u.local.StartsAtLogin()
	o.check.OnChanged = func(bool) { o.save() }
	return o
}

func (o *loginOption) trayLine() trayLine {
	return trayLine{label: o.check.Text, checked: o.check.Checked, action: func() { o.check.SetChecked(!o.check.Checked) }}
}

func (o *loginOption) save() {
	if o.saving {
		return
	}
	o.saving = true
	u, wanted := o.u, o.check.Checked
	var on bool
	u.background(func() error {
		err := u.local.SetStartAtLogin(wanted)
		on = u.local.StartsAtLogin()
		return err
	}, func(err error) {
		if o.saving = false; err == nil && o.check.Checked != wanted {
			o.save()
			return
		}
		o.check.Checked = on
		o.check.Refresh()
		u.tray.update()
		u.report(say("login.failed"), err)
	})
}
