package clusters

import (
	"cmp"
	"errors"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// environments lists what is kept on a cluster, with sizes, to rebuild and delete.
type environments struct {
	win          *frame.Window
	broker       frame.Broker
	page         *frame.Page
	cluster      settings.Cluster
	list, status frame.Slot
	busy         bool
}

func showEnvironments(win *frame.Window, broker frame.Broker, cluster settings.Cluster, onLeft func()) {
	e := &environments{win: win, broker: broker, page: win.NewPage(msg.WithValue("environments.title", cluster.Name)), cluster: cluster, list: frame.NewSlot(), status: frame.NewSlot()}
	e.page.OnLeft = onLeft
	e.load(session.EnvironmentChange{}, "")
	e.page.Open(nil, ui.Scrolled(e.list.Container), e.status.Container, ui.Small(msg.Text("environments.explain")))
}

// load makes a change, and then shows the message done.
func (e *environments) load(change session.EnvironmentChange, done string) {
	if e.busy {
		return
	}
	e.busy = true
	e.status.Note(msg.Text("environments.working"))
	frame.Call(e.win, func() ([]notebook.Environment, error) {
		return e.broker.Environments(e.page.Ctx, e.broker.Caller(), e.cluster, change)
	}, func(all []notebook.Environment, err error) {
		e.busy = false
		if p, ok := errors.AsType[*session.Problem](err); ok && p.Code == session.HoldsOwnWork {
			e.load(session.EnvironmentChange{}, msg.Text("space.changed-meanwhile"))
			return
		}
		if e.status.Fail(err); err != nil {
			return
		}
		if done != "" {
			e.status.Note(done)
		}
		if len(all) == 0 {
			e.list.Note(msg.Text("environments.empty"))
			return
		}
		cards := make([]fyne.CanvasObject, len(all))
		for i, env := range all {
			cards[i] = e.card(env)
		}
		e.list.Set(cards...)
	})
}

func (e *environments) card(env notebook.Environment) fyne.CanvasObject {
	rebuild := ui.NewButton(msg.Text("environments.rebuild"), nil, func() {
		e.load(session.EnvironmentChange{Rebuild: []string{env.ID}}, msg.Join(" ", msg.Text("environments.rebuilt"), msg.If(env.Edited != nil, msg.Text("space.edits-move"))))
	})
	ui.SetVisible(rebuild, env.Kind != notebook.Added && env.Whole)
	remove := ui.NewButton(msg.Text("editor.delete-confirm"), nil, func() {
		stakes := session.AtStake(env)
		body := ui.Column(10)
		if env.Kind != notebook.Added {
			body.Add(ui.Body(msg.Text("environments.delete-built")))
		}
		if stakes != nil {
			body.Add(ui.WarningPanel(ui.Body(msg.Join("\n", stakes...))))
		}
		e.win.Confirm(msg.Text("environments.delete-title"), body, "editor.delete-confirm", func() {
			// If the user has added to it since it was listed, the question did not cover that.
			e.load(session.EnvironmentChange{Remove: []string{env.ID}, Agreed: stakes != nil}, msg.If(env.Edited != nil, msg.Text("space.edits-moved")))
		})
	})
	remove.SetEnabled(!env.InUse)
	facts := msg.Join(msg.Dot, i18n.Bytes(env.Bytes), i18n.Count("unit.files", env.Files), msg.IfValue("environments.python", env.Python),
		msg.IfValue("environments.used", i18n.Moment(env.UsedAt)), session.StandingOf(env))
	return ui.Card(ui.Row(8, ui.Grow(ui.Column(2,
		ui.Strong(msg.Join(msg.Dot, cmp.Or(msg.Join(", ", env.Profiles...), msg.Text("environments.no-profile")), session.KindOf(env))).Truncated(),
		ui.Body(env.Holds).Truncated(), ui.Small(facts))), rebuild, remove))
}
