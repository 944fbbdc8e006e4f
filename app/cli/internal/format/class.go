package format

import (
	"cmp"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// Paths says what becomes of each path in an export. It is empty for none.
func Paths(paths []profileio.Path) (lines []string) {
	for i, p := range paths {
		if i == 0 {
			lines = append(lines, Message("export.paths"))
		}
		meaning, access := session.SpellPath(p)
		sharing := Message("export.own", "Field", p.Field, "Path", p.Written)
		if p.Shared {
			sharing = Message("export.shared", "Field", p.Field, "Path", p.Written)
		}
		if p.Access.Blocks() {
			access = Message("export.warning", "Text", access)
		}
		lines = append(lines, Indent("  ", Lines(sharing, Indent("  ", Lines(meaning, access, Indent("  ", p.Remedy))))))
	}
	return lines
}

// Update says what an update changes, and which of the user's own edits it keeps.
func Update(u profileio.Update) string {
	return Lines(
		i18n.When(len(u.Changes) > 0, Message("update.changes", "Profile", u.Old.Name)), differences(u.Changes),
		i18n.When(len(u.Changes) > 0 && u.Untracked, Message("update.untracked")),
		i18n.When(len(u.Kept) > 0, Message("update.kept")), differences(u.Kept))
}

func differences(all []profileio.Difference) string {
	var lines []string
	for _, d := range all {
		d, loses := d.Masked(), bracketed(i18n.When(d.LosesEdit, Message("update.loses")))
		if field, _ := settings.FieldNamed(d.Field); field.Kind != settings.List && !field.Multiline {
			unset := Message("update.unset")
			lines = append(lines, d.Field+": "+cmp.Or(d.Before, unset)+" -> "+cmp.Or(d.After, unset)+loses)
			continue
		}
		lines = append(lines, d.Field+":"+loses)
		for _, line := range d.Lines() {
			lines = append(lines, "  "+cmp.Or(i18n.When(line.Added, "+"), "-")+" "+line.Text)
		}
	}
	return Indent("  ", Lines(lines...))
}
