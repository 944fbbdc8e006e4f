package forms

import (
	"strings"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/session"
)

// NameList sets apart the first of count names, one to a line, and says how many more there are. It is hidden if there is none.
func NameList(first []string, count int) fyne.CanvasObject {
	lines := make([]string, len(first))
	for i, name := range first {
		lines[i] = ShownName(name)
	}
	return listPanel([]fyne.CanvasObject{ui.Body(strings.Join(lines, "\n"))}, len(first), count)
}

// SkippedList is a NameList with the reason under each.
func SkippedList(skipped session.SkippedFiles) fyne.CanvasObject {
	return listPanel(ui.Each(skipped.First, func(file session.SkippedFile) fyne.CanvasObject {
		return ui.Column(1, ui.Body(ShownName(file.Path)), ui.Small(msg.Printable(file.Reason)))
	}), len(skipped.First), skipped.Count)
}

func listPanel(lines []fyne.CanvasObject, named, count int) fyne.CanvasObject {
	if count > named {
		lines = append(lines, ui.Small(msg.Count("folder.and-more", count-named)))
	}
	panel := ui.Panel(ui.Inset, ui.Column(6, lines...))
	panel.Hidden = count == 0
	return panel
}
