package software

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"
)

// A keyboard hands keys to the control that has the focus, or else to the canvas.
type keyboard struct {
	canvas    *canvas
	clipboard fyne.Clipboard
}

func (k keyboard) typeRune(r rune) {
	if focused := k.canvas.Focused(); focused != nil {
		focused.TypedRune(r)
	}
}

// hold tells a field of a key that goes down or up, from which it knows that Shift selects.
func (k keyboard) hold(name fyne.KeyName, down bool) {
	if target, ok := k.canvas.Focused().(desktop.Keyable); ok && down {
		target.KeyDown(&fyne.KeyEvent{Name: name})
	} else if ok {
		target.KeyUp(&fyne.KeyEvent{Name: name})
	}
}

func (k keyboard) typeKey(name fyne.KeyName, held fyne.KeyModifier) {
	focused := k.canvas.Focused()
	tabbable, _ := focused.(fyne.Tabbable)
	moves := name == fyne.KeyTab && (tabbable == nil || !tabbable.AcceptsTab())
	switch shortcut := k.shortcut(name, held); {
	case shortcut != nil:
		if target, ok := focused.(fyne.Shortcutable); ok {
			target.TypedShortcut(shortcut)
		} else if target, ok := k.canvas.WindowlessCanvas.(fyne.Shortcutable); ok {
			target.TypedShortcut(shortcut)
		}
	case moves && held == fyne.KeyModifierShift:
		k.canvas.FocusPrevious()
	case moves:
		k.canvas.FocusNext()
	case focused != nil:
		focused.TypedKey(&fyne.KeyEvent{Name: name})
	case k.canvas.OnTypedKey() != nil:
		k.canvas.OnTypedKey()(&fyne.KeyEvent{Name: name})
	}
}

// shortcut is nil for a plain key.
func (k keyboard) shortcut(name fyne.KeyName, held fyne.KeyModifier) fyne.Shortcut {
	standard := map[fyne.KeyName]fyne.Shortcut{
		fyne.KeyA: &fyne.ShortcutSelectAll{}, fyne.KeyZ: &fyne.ShortcutUndo{}, fyne.KeyY: &fyne.ShortcutRedo{},
		fyne.KeyC: &fyne.ShortcutCopy{Clipboard: k.clipboard}, fyne.KeyX: &fyne.ShortcutCut{Clipboard: k.clipboard},
		fyne.KeyV: &fyne.ShortcutPaste{Clipboard: k.clipboard},
	}
	switch {
	case held == fyne.KeyModifierShift && name == fyne.KeyInsert:
		return standard[fyne.KeyV]
	case held&^fyne.KeyModifierShift == 0:
		return nil
	case held == fyne.KeyModifierControl && standard[name] != nil:
		return standard[name]
	}
	return &desktop.CustomShortcut{KeyName: name, Modifier: held}
}
