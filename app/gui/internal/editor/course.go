package editor

import (
	"cmp"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/session"
)

// browseFirstNotebook begins where Jupyter's files come from: a course, a project, or else its own folder.
func (e *editor) browseFirstNotebook(chosen func(name string)) {
	r := session.WithCourseFolder(e.choices.cluster, e.typed())
	folder := cmp.Or(r.Dir, "~")
	start := cmp.Or(r.HandoutSource().Path, r.Project, folder)
	take := func(name string) {
		if name == "" {
			e.Win.Ask(msg.Text("editor.open-elsewhere"), ui.Body(msg.WithValue("editor.open-elsewhere-explain", start)), msg.Text("close"))
			return
		}
		chosen(name)
	}
	if start == r.Project {
		forms.ChooseWithinLocal(e.Win, start, take)
		return
	}
	forms.ChooseWithin(e.Frame, e.choices.cluster, []string{start, folder}, take)
}
