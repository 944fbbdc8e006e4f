package class

import (
	"context"
	"slices"

	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/settings"
)

// An exportPage shows the class profile that a profile makes, and makes it anew after each of the teacher's choices.
type exportPage struct {
	frame.Frame
	page    *frame.Page
	profile settings.Profile
	choices []profileio.Choice
	export  profileio.Export
	// cancel ends the call that is making the file, if there is one.
	cancel context.CancelFunc

	paths            *pathList
	content, outcome frame.Slot
	copy, save       *ui.Button
}

// ShowExport shows the class profile that a profile makes, to be saved or copied.
func ShowExport(fr frame.Frame, profile settings.Profile) {
	e := &exportPage{Frame: fr, profile: profile, cancel: func() {}, content: frame.NewSlot(), outcome: frame.NewSlot()}
	e.page = fr.Win.NewPage(msg.WithValue("export.title", profile.Name))
	e.paths = newPathList(fr.Win, func(choice profileio.Choice) {
		e.choices = append(e.choices, choice)
		e.make()
	})
	e.copy = fr.Win.CopyButton(msg.Text("export.copy"), theme.ContentCopyIcon(), func() string { return e.export.Text })
	e.save = ui.NewButton(msg.Text("export.save"), theme.DocumentSaveIcon(), e.askWhereToSave).Primary()
	environment := newEnvironmentChoice(e.page.Ctx, fr, profile, e.withhold, func(changed settings.Profile) {
		e.profile = changed
		e.make()
	})
	e.page.Update = environment.update
	again := ui.NewButton(msg.Text("check.again"), theme.ViewRefreshIcon(), func() {
		e.make()
		environment.look()
	})
	body := ui.Card(ui.Column(14, ui.Body(msg.Text("export.explain")), environment.Container, e.paths.Container, e.content.Container))
	e.page.Open(nil, ui.Scrolled(body), e.outcome.Container, ui.Row(8, again, ui.Grow(), e.copy, e.save))
	e.make()
}

// withhold leaves nothing to save until the file matches the choices.
func (e *exportPage) withhold() {
	e.cancel()
	e.copy.Disable()
	e.save.Disable()
}

func (e *exportPage) make() {
	e.withhold()
	ctx, cancel := context.WithCancel(e.page.Ctx)
	e.cancel = cancel
	e.outcome.Set(ui.Small(msg.Text("export.making")))
	profile, choices := e.profile, slices.Clone(e.choices)
	cluster, _ := e.State.ClusterOf(profile)
	frame.Call(e.Win, func() (profileio.Export, error) {
		request, err := forms.WithLocalFiles(cluster, profile)
		if err != nil {
			return profileio.Export{}, err
		}
		return e.Broker.Export(ctx, e.Broker.Caller(), request, choices)
	}, func(export profileio.Export, err error) {
		if ctx.Err() != nil {
			return
		}
		if e.outcome.Fail(err); err == nil {
			e.show(export)
		}
	})
}

func (e *exportPage) show(export profileio.Export) {
	e.export = export
	// The shared environment has a place of its own.
	e.paths.show(slices.DeleteFunc(slices.Clone(export.Paths), func(p profileio.Path) bool { return p.Field == "shared-env" }))
	e.content.Set(remarkList(msg.Text("export.remarks"), export.Remarks), ui.Strong(msg.Text("export.holds")), ui.Panel(ui.Inset, ui.Code(export.Text)))
	e.copy.Enable()
	e.save.Enable()
	e.page.Content.Refresh()
}
