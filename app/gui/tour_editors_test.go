package gui

import (
	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/testdata/sight"
	"nbferry/app/internal/editors"
)

func editInScenes() []scene {
	all := withEditors("code", "cursor", "codium")
	ways := func(v *tourist) {
		v.shown(readyNotebook(nil))
		button := v.find("list beside Open", func(view sight.View) (sight.Thing, bool) { return view.Button("▾") })
		// The list hangs from the button, which has no place until it is drawn.
		v.until("place for it", func() (drawn bool) {
			v.do(func() { drawn = fyne.CurrentApp().Driver().AbsolutePositionForObject(button).X > 0 })
			return drawn
		})
		v.tap(button)
	}
	in := func(title string) func(*tourist) {
		return func(v *tourist) {
			ways(v)
			v.clickOn(msg.WithValue("edit-in.label", title))
			v.sees(msg.Text("cancel"))
		}
	}
	return []scene{
		{"open-ways", all, ways},
		{"open-ask-line", all, in("VS Code")},
		{"open-line-declined", all, func(v *tourist) {
			in("Cursor")(v)
			v.click("edit-in.no")
			v.sees(msg.Text("edit-in.failed"))
		}},
		{"open-needs-extension", func(w *world) {
			all(w)
			w.put(".ssh/config", editors.Line)
		}, in("VSCodium")},
		{"open-other-ways", all, func(v *tourist) {
			ways(v)
			v.click("edit-in.other-ways")
			v.sees(msg.Text("connect.copy-block"))
		}},
		{"open-no-editor", usual, func(v *tourist) {
			v.shown(pageless())
			v.click("row.open")
			v.answer("open", nil, func(c *call) { c.opened.Session = pageless() })
			v.sees(msg.Text("edit-in.failed"))
		}},
		{"open-line-in-settings", settled("code"), func(v *tourist) {
			v.click("preferences.title")
			v.sees(msg.Text("include.remove"))
		}},
	}
}
