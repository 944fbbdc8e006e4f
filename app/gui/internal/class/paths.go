package class

import (
	"cmp"
	"slices"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
)

// A pathList has a row for each path of a class profile, where the teacher makes it shared or each student's own.
type pathList struct {
	frame.Slot
	win    *frame.Window
	chosen func(profileio.Choice)
	// rows are kept from one answer to the next, so that the keyboard stays where it is.
	rows map[profileio.Choice]*pathRow
}

type pathRow struct {
	*fyne.Container
	sharing *ui.Select
	notes   frame.Slot
}

func newPathList(win *frame.Window, chosen func(profileio.Choice)) *pathList {
	return &pathList{Slot: frame.NewSlot(), win: win, chosen: chosen, rows: map[profileio.Choice]*pathRow{}}
}

func (l *pathList) show(paths []profileio.Path) {
	if len(paths) == 0 {
		l.Set()
		return
	}
	rows := ui.Each(paths, func(p profileio.Path) fyne.CanvasObject {
		key := profileio.Choice{Field: p.Field, Path: p.Written}
		if l.rows[key] == nil {
			l.rows[key] = l.newRow(key)
		}
		l.rows[key].show(l.win, p)
		return l.rows[key].Container
	})
	l.Set(slices.Insert(rows, 0, fyne.CanvasObject(ui.Strong(msg.Text("export.paths"))))...)
}

func (l *pathList) newRow(choice profileio.Choice) *pathRow {
	r := &pathRow{sharing: ui.NewSelect([]string{msg.Text("export.shared"), msg.Text("export.own")}), notes: frame.NewSlot()}
	// Fyne makes a list as wide as its placeholder.
	r.sharing.PlaceHolder = slices.MaxFunc(r.sharing.Options, func(a, b string) int { return len(a) - len(b) })
	r.sharing.OnChanged = func(string) {
		choice.Shared = r.sharing.SelectedIndex() == 0
		l.chosen(choice)
	}
	name := ui.Column(2, ui.Small(fieldLabel(choice.Field)), ui.Code(shortLine(choice.Path)))
	r.Container = ui.Panel(ui.Inset, ui.Column(6, ui.Row(12, ui.Grow(name), r.sharing), r.notes.Container))
	return r
}

func (r *pathRow) show(win *frame.Window, p profileio.Path) {
	r.sharing.Selected = msg.IfElse(p.Shared, msg.Text("export.shared"), msg.Text("export.own"))
	if r.sharing.Refresh(); p.Fixed {
		r.sharing.Disable()
	}
	meaning, access := session.SpellPath(p)
	if !p.Access.Blocks() {
		r.notes.Set(ui.Small(i18n.Join(" ", meaning, access)))
		return
	}
	remedy := ui.Row(8, ui.Grow(ui.Code(p.Remedy)), win.CopyButton(msg.Text("export.copy-remedy"), nil, func() string { return p.Remedy }))
	remedy.Hidden = p.Remedy == ""
	r.notes.Set(ui.Small(meaning), ui.WarningPanel(ui.Column(4, ui.Body(access), remedy)))
}

// fieldLabel names a field of a profile or of its cluster as its form does.
func fieldLabel(name string) string {
	id := i18n.ID(name)
	return cmp.Or(msg.Optional("field."+id+".label"), msg.Optional("cluster."+id+".label"), msg.Text("update.cluster"))
}

func shortLine(text string) string { return i18n.Clip(msg.Printable(text), 400) }
