package class

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// showUpdate is the review of a class's file that the user has a profile for already.
func (r *review) showUpdate(old settings.Profile) {
	update := r.found.Update(old, true)
	if r.found.Known && len(update.Changes)+len(update.Kept) == 0 {
		r.sayUpToDate(update)
		return
	}
	changes, keep := frame.NewSlot(), ui.NewCheck(msg.Text("update.keep"))
	kept := ui.Column(8, ui.Each(update.Kept, keptEdit)...)
	keep.Checked, keep.Hidden = true, len(update.Kept) == 0
	keep.OnChanged = func(keeping bool) {
		update = r.found.Update(old, keeping)
		r.showCommands(update.New)
		ui.SetVisible(kept, keeping)
		changes.Set(ui.Each(update.Changes, change)...)
		if len(update.Changes) == 0 {
			changes.Set(ui.Body(msg.Text("update.nothing")))
		}
	}
	keep.OnChanged(true)
	running := slices.ContainsFunc(r.state.Live(), func(s session.Session) bool { return strings.EqualFold(s.Profile, old.Name) })
	notes := i18n.Join(" ", i18n.When(update.Untracked, msg.Text("update.untracked")), msg.Text("update.stays"), i18n.When(running, msg.Text("update.running")))

	both := r.button(msg.Text("update.both"), r.found.Save)
	_, both.Hidden = r.found.Had(r.state.Settings)
	confirm := r.button(msg.Text("update.confirm"), func(s *settings.Settings, user string) (settings.Profile, error) { return update.Save(s, user) })
	r.open(msg.WithValue("update.title", old.Name), ui.Column(10, ui.Strong(msg.Text("update.changes")), changes.Container, keep, kept, ui.Small(notes)), both, confirm.Primary())
}

// sayUpToDate saves only the profile's record of the file, which one from an earlier release lacks.
func (r *review) sayUpToDate(update profileio.Update) {
	r.state.Save(func(s *settings.Settings) error { return frame.ErrorOf(update.Save(s, "")) }, func(error) {
		r.showProfile(update.Old.Name)
		r.win.Ask(msg.WithValue("update.same-title", update.Old.Name),
			ui.Column(10, ui.Body(msg.Text("update.same")), remarkList(msg.Text("import.remarks"), r.found.Remarks)), msg.Text("close"))
	})
}

func change(d profileio.Difference) fyne.CanvasObject {
	row := difference(d, "update.from-to")
	if d.LosesEdit {
		return ui.WarningPanel(ui.Column(4, row, ui.Small(msg.Text("update.loses"))))
	}
	return row
}

func keptEdit(d profileio.Difference) fyne.CanvasObject {
	return ui.Pad(0, 10, difference(d, "update.yours"))
}

// linesShown bounds the rows of one field. All that the file runs is on the same page.
const linesShown = 40

// difference gives a list or a script line by line, and any other field as the message says.
func difference(d profileio.Difference, message i18n.ID) fyne.CanvasObject {
	d = d.Masked()
	field, _ := settings.FieldNamed(d.Field)
	if field.Kind != settings.List && !field.Multiline {
		return ui.Body(msg.With(message, i18n.Args{"Field": fieldLabel(d.Field), "Before": plainValue(field, d.Before), "After": plainValue(field, d.After)}))
	}
	lines := d.Lines()
	list := ui.Column(3, ui.Body(fieldLabel(d.Field)))
	for _, line := range lines[:min(len(lines), linesShown)] {
		word, text := ui.Small(msg.Text("update.removed")), ui.Code(shortLine(line.Text)).Coloured(ui.Quiet)
		if line.Added {
			word, text = ui.Small(msg.Text("update.added")).Coloured(ui.Good), text.Coloured(ui.Plain)
		}
		list.Add(ui.Pad(0, 12, ui.TopRow(8, word.NoWrap(), ui.Grow(text))))
	}
	if more := len(lines) - linesShown; more > 0 {
		list.Add(ui.Small(msg.Count("import.more", more)))
	}
	return list
}

// plainValue spells a field's text as the window does. The zero Field is the cluster's.
func plainValue(field settings.Field, text string) string {
	var r notebook.Request
	switch {
	case field.Kind == settings.Bool:
		return msg.IfElse(text == "", msg.Text("update.off"), msg.Text("update.on"))
	case text == "":
		return msg.Text("update.unset")
	case field.Name == "" || field.Set(&r, text) != nil:
		return text
	}
	return cmp.Or(session.SpellMemory(cmp.Or(r.Memory, r.MemoryPerCPU)), i18n.Duration(time.Duration(cmp.Or(r.Time, r.IdleStop))), session.SpellGPUs(r.GPUs),
		i18n.When(field.Choices != nil, msg.Optional(i18n.ID("field."+field.Name+"."+text))), shortLine(text))
}
