package forms

import (
	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// ProjectDetails lists what keeps a project's folders from being the same: a failure, conflicts, and what is left out.
// answer is given none for another try.
func ProjectDetails(p session.Project, answer func(session.ProjectAnswer)) *fyne.Container {
	details := ui.Column(14)
	button := func(label i18n.ID, with session.ProjectAnswer) fyne.CanvasObject {
		return ui.NewButton(msg.Text(label), nil, func() { answer(with) })
	}
	part := func(head, button, list fyne.CanvasObject) {
		details.Add(ui.Column(6, ui.Row(8, ui.Grow(head), button), list))
	}
	if p.Problem != nil {
		part(frame.ProblemText(*p.Problem), button("row.try-again", ""), SkippedList(p.Skipped))
	} else if p.Skipped.Count > 0 {
		part(ui.Strong(msg.Count("project.skipped", p.Skipped.Count)), ui.Column(0), SkippedList(p.Skipped))
	}
	if len(p.Conflicts) > 0 {
		both := session.SkippedFiles{Count: len(p.Conflicts)}
		for _, c := range p.Conflicts[:min(len(p.Conflicts), session.MostListed)] {
			both.First = append(both.First, session.SkippedFile{Path: c.Path, Reason: msg.WithValue("project.conflict-copy", ShownName(c.Copy))})
		}
		part(ui.Strong(msg.Count("project.conflicts", len(p.Conflicts))), button("transfer.dismiss", session.AnswerSeen), SkippedList(both))
	}
	if p.LeftOut.Count > 0 {
		part(ui.Strong(msg.Text("project.left-out-title")), button("project.copy-too", session.AnswerCopyAll), NameList(p.LeftOut.First, p.LeftOut.Count))
	}
	return details
}
