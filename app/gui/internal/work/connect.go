package work

import (
	"slices"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/actions"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/status"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/editors"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// connectView is the part of Details that has the ways from this computer's editors into a job.
type connectView struct {
	frame.Frame
	actions *actions.Actions
	frame.Slot
	// drawnFor is all that the cards depend on.
	drawnFor connectState
}

type connectState struct {
	alias session.SSHAlias
	open  bool
	// editors are their names.
	editors string
}

// hasKernels reports whether an editor can run cells through a session's link.
func hasKernels(s session.Session) bool {
	return s.Work == nil && s.Request.App().Traits().Kernels
}

func offersConnect(s session.Session) bool {
	return s.State != session.Ended && (editors.Takes(s) || hasKernels(s))
}

func (v *connectView) show(s session.Session, chosen bool) {
	if !chosen {
		return
	}
	installed := v.actions.EditorsFor(s)
	now := connectState{alias: v.State.Snapshot.AliasOf(s), open: status.Enterable(s)}
	for _, e := range installed {
		now.editors += e.Name
	}
	if now == v.drawnFor {
		return
	}
	v.drawnFor = now
	var cards []fyne.CanvasObject
	switch forbidden := v.actions.EditorsForbidden(s); {
	case forbidden != nil:
		v.Set(frame.ProblemPanel(*forbidden))
		return
	case editors.Takes(s):
		cards = append(cards, v.editorsCard(s, installed), v.sshCard(s))
	}
	if hasKernels(s) {
		cards = slices.Insert(cards, min(1, len(cards)), v.kernelsCard(s))
	}
	v.Set(cards...)
}

func (v *connectView) editorsCard(s session.Session, installed []editors.Editor) fyne.CanvasObject {
	buttons := ui.Row(8)
	for _, e := range installed {
		button := ui.NewButton(e.Title, nil, func() { v.actions.Edit(s, e.Name) })
		button.SetEnabled(status.Enterable(s))
		buttons.Add(button)
	}
	buttons.Add(ui.NewButton(msg.Text("connect.help"), nil, func() { v.actions.Help("editors.md") }).Link())
	explain := msg.IfElse(len(installed) > 0, msg.Text("connect.editors"), msg.Text("connect.no-editor"))
	return ui.Card(ui.Column(8, ui.Strong(msg.Text("connect.editors-title")), ui.Body(explain), buttons))
}

func (v *connectView) kernelsCard(s session.Session) fyne.CanvasObject {
	var button *ui.Button
	button = ui.NewButton(msg.Text("row.copy-link"), nil, func() { v.actions.Link(s.ID, func(link string) { v.Win.Copy(link, button) }) })
	button.SetEnabled(status.Enterable(s))
	return ui.Card(ui.Column(8, ui.Strong(msg.Text("connect.kernels-title")), ui.Body(msg.Text("connect.kernels")), ui.Row(8, button)))
}

func (v *connectView) sshCard(s session.Session) fyne.CanvasObject {
	ways, target := frame.NewSlot(), v.actions.EditorTarget(s)
	frame.Call(v.Win, func() (editors.Access, error) { return v.Win.Computer.Editors().Access(v.Win.Ctx, target) }, func(access editors.Access, err error) {
		if ways.Fail(err); err == nil {
			ways.Set(frame.OutputPanel(access.Command, 3), ui.Row(8,
				v.Win.CopyButton(msg.Text("connect.copy-command"), nil, func() string { return access.Command }),
				v.Win.CopyButton(msg.Text("connect.copy-block"), nil, func() string { return access.Block })))
		}
		v.Refresh()
	})
	return ui.Card(ui.Column(8, ui.Strong(msg.Text("connect.ssh-title")), ui.Body(msg.Text("connect.ssh")), ways.Container))
}

// editActions open a session in each editor that is installed.
func (l *looks) editActions(s session.Session) (each []action) {
	for _, e := range l.actions.EditorsFor(s) {
		each = append(each, action{msg.WithValue("edit-in.label", e.Title), func() { l.actions.Edit(s, e.Name) }})
	}
	return each
}

// openWays are the list beside a ready session's Open. There is none without an editor to choose.
func (l *looks) openWays(s session.Session) []action {
	ways := l.editActions(s)
	if ways == nil {
		return nil
	}
	browser := action{i18n.When(status.HasPage(s), msg.Text("edit-in.browser")), func() { l.actions.Open(s.ID) }}
	return distinct(slices.Concat([]action{browser}, ways, []action{l.details(s, connectTab, "edit-in.other-ways")}))
}
