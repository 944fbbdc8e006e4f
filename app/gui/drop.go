package gui

import (
	"path/filepath"
	"slices"
	"strings"

	"nbferry/app/gui/internal/batch"
	"nbferry/app/gui/internal/editor"
	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/settings"
)

// takeDrop gives the page that shows the first say. Otherwise a folder becomes a project, a notebook is offered a night's run, and any other file is imported.
func (a *application) takeDrop(paths ...string) {
	if len(paths) == 0 {
		return
	}
	for i := range paths {
		paths[i] = filepath.Clean(paths[i])
	}
	profile, hasProfile := a.profileFor(paths[0])
	switch {
	case a.Win.Drop(paths):
	case len(paths) > 1 && slices.ContainsFunc(paths, forms.IsFolder):
		a.Win.Ask(msg.Text("project.several-title"), ui.Body(msg.Text("project.several")), msg.Text("close"))
	case forms.IsFolder(paths[0]):
		a.takeProject(paths[0])
	case hasProfile && strings.EqualFold(filepath.Ext(paths[0]), ".ipynb"):
		batch.ShowOvernightFile(a.Frame, a.actions, profile, paths[0])
	default:
		a.importFile(paths[0])
	}
}

// profileFor is the chosen profile, unless only another has the file in its project.
func (a *application) profileFor(file string) (settings.Profile, bool) {
	chosen, found := a.State.Chosen()
	for _, p := range append([]settings.Profile{chosen}, a.State.Profiles()...) {
		if forms.Within(file, p.Request.Project) {
			return p, true
		}
	}
	return chosen, found
}

// takeProject leads to the folder's row. On the first run that waits for the sign-in.
func (a *application) takeProject(folder string) {
	if a.welcome != nil {
		err := editor.CheckProject(a.Win, folder)
		if a.Win.Report(msg.Text("project.refused"), err); err == nil {
			a.firstProject = folder
			a.welcome.Note(msg.WithValue("project.first", forms.ShortName(filepath.Base(folder), 40)))
		}
		return
	}
	editor.AddProject(a.Frame, folder, func(p settings.Profile) {
		a.Win.Raise()
		if a.Win.LeaveSection(); a.home.Page.OnTop() {
			a.home.Reveal(p.Name)
		} else {
			a.Win.Ask(msg.WithValue("project.named", p.Name), ui.Body(msg.Text("project.added")), msg.Text("close"))
		}
	})
}
