package format

import (
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// RequestFlags gives the flags that would make r, but not the whole of a requirements file.
func RequestFlags(r notebook.Request) string {
	if r.RequirementsText != "" {
		r.RequirementsText = "..."
	}
	return ChangeFlags(settings.Between(notebook.Request{}, r))
}

// ChangeFlags gives the flags that would make a change.
func ChangeFlags(change settings.Change) string {
	var flags []string
	for _, field := range settings.Fields {
		text, changed := change[field.Name]
		if !changed {
			continue
		}
		for item := range strings.SplitSeq(text, "\n") {
			switch {
			case text == "":
				flags = append(flags, "--"+field.Name+"=")
			case field.Kind == settings.Bool:
				flags = append(flags, "--"+field.Name)
			default:
				flags = append(flags, "--"+field.Name+"="+shellescape.Quote(item))
			}
		}
	}
	return strings.Join(flags, " ")
}

// Import says which cluster an imported profile will use.
func Import(found profileio.Import) string {
	c := found.Cluster
	if found.Known {
		return Message("import.known", "Profile", found.Profile.Name, "Name", c.Name, "Host", c.Address().String())
	}
	return Lines(
		Message("import.new", "Profile", found.Profile.Name, "Host", c.Address().String()), listed("  "+Message("import.jump"), c.Jump),
		listed("  "+Message("import.key"), c.HostKey), listed("  "+Message("import.folders"), strings.Fields(c.StateDir+" "+c.SubmitDir)...), Message("import.runs"))
}

// Remarks returns a line for each, under the message cli.HEADING. It is empty for none.
func Remarks(heading string, remarks []profileio.Remark) (lines []string) {
	for i, remark := range remarks {
		if i == 0 {
			lines = append(lines, Message(heading))
		}
		text := remark.Text + bracketed(i18n.Text(i18n.ID("remark."+remark.Why)))
		if remark.Line > 0 {
			text = Message("import.line", "Line", strconv.Itoa(remark.Line), "Text", text)
		}
		lines = append(lines, Indent("  ", text))
	}
	return lines
}
