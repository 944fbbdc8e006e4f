package clusters

import (
	"cmp"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/prompt"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// A diskPage lists what is kept on a cluster. It makes one call at a time.
type diskPage struct {
	frame.Frame
	page         *frame.Page
	cluster      settings.Cluster
	list, status frame.Slot
	busy         bool
}

func openDiskPage(fr frame.Frame, cluster settings.Cluster, title, explanation i18n.ID) *diskPage {
	p := &diskPage{Frame: fr, cluster: cluster, list: frame.NewSlot(), status: frame.NewSlot()}
	p.page = fr.Win.NewPage(msg.WithValue(title, cluster.Name))
	p.page.Open(nil, ui.Scrolled(p.list.Container), p.status.Container, ui.Small(msg.Text(explanation)))
	return p
}

// fetch makes a call unless one is under way, and shows its failure before done runs.
func fetch[T any](p *diskPage, call func(session.Caller, settings.Cluster) (T, error), done func(T, error)) {
	if p.busy {
		return
	}
	p.busy = true
	p.status.Note(msg.Text("environments.working"))
	cluster, fixes := forms.AsSaved(p.State, p.cluster), forms.FixesFor(p.Frame, p.cluster, func() { fetch(p, call, done) })
	frame.Call(p.Win, func() (T, error) { return call(prompt.Caller(p.Frame, fixes.User), cluster) }, func(result T, err error) {
		p.busy = false
		fixes.Fail(p.status, err)
		done(result, err)
	})
}

// ShowSpace shows all the disk that nbferry takes on a cluster, and frees what it can.
func ShowSpace(fr frame.Frame, cluster settings.Cluster) {
	fr.Win.Raise()
	openDiskPage(fr, cluster, "space.title", "space.explain").loadSpace(false)
}

func (p *diskPage) loadSpace(clean bool) {
	fetch(p, func(caller session.Caller, cluster settings.Cluster) ([]notebook.Space, error) {
		return p.Broker.Space(p.page.Ctx, caller, cluster, clean)
	}, p.showSpace)
}

func (p *diskPage) clearPipCache() {
	fetch(p, func(caller session.Caller, cluster settings.Cluster) ([]notebook.Space, error) {
		return p.Broker.ClearPipCache(p.page.Ctx, caller, cluster)
	}, p.showSpace)
}

func (p *diskPage) showSpace(all []notebook.Space, err error) {
	if err == nil {
		p.list.Set(append([]fyne.CanvasObject{ui.Strong(session.TotalSpace(all))}, ui.Each(all, p.spaceCard)...)...)
	}
}

func (p *diskPage) spaceCard(taken notebook.Space) fyne.CanvasObject {
	title, explanation := session.DescribeSpace(taken)
	row := ui.Row(8, ui.Grow(ui.Column(2, ui.Strong(i18n.Join(msg.Dot, title, i18n.Bytes(taken.Bytes))), ui.Body(explanation),
		ui.Small(i18n.Join(msg.Dot, i18n.Count("unit.files", taken.Files), taken.Folder)))))
	if taken.Kind == notebook.SpaceEnvironments || taken.Kind == notebook.SpaceShared {
		// It measures again on the way back, as some may have been deleted.
		row.Add(ui.NewButton(msg.Text("space.choose"), nil, func() { showEnvironments(p.Frame, p.cluster, func() { p.loadSpace(false) }) }))
	}
	if taken.Kind == notebook.SpaceEnded {
		row.Add(ui.NewButton(msg.Text("space.clean"), nil, func() {
			p.Win.Confirm(msg.Text("space.clean-title"), ui.Body(msg.Text("space.clean-explain")), "space.clean", func() { p.loadSpace(true) })
		}))
	}
	if taken.Kind == notebook.SpacePipCache {
		row.Add(ui.NewButton(msg.Text("space.pip-clear"), nil, func() {
			p.Win.Confirm(msg.Text("space.pip-title"), ui.Body(msg.Text("space.pip-explain")), "space.pip-clear", p.clearPipCache)
		}))
	}
	return ui.Card(row)
}

// showEnvironments lists what is kept on a cluster, with sizes, to rebuild and delete.
func showEnvironments(fr frame.Frame, cluster settings.Cluster, onLeft func()) {
	p := openDiskPage(fr, cluster, "environments.title", "environments.explain")
	p.page.OnLeft = onLeft
	p.loadEnvironments(session.EnvironmentChange{}, "")
}

// loadEnvironments makes a change, and then shows the message done.
func (p *diskPage) loadEnvironments(change session.EnvironmentChange, done string) {
	fetch(p, func(caller session.Caller, cluster settings.Cluster) ([]notebook.Environment, error) {
		return p.Broker.Environments(p.page.Ctx, caller, cluster, change)
	}, func(all []notebook.Environment, err error) {
		if err != nil {
			if msg.ProblemOf(err).Code == session.HoldsOwnWork {
				p.loadEnvironments(session.EnvironmentChange{}, msg.Text("space.changed-meanwhile"))
			}
			return
		}
		if done != "" {
			p.status.Note(done)
		}
		if p.list.Set(ui.Each(all, p.environmentCard)...); len(all) == 0 {
			p.list.Note(msg.Text("environments.empty"))
		}
	})
}

func (p *diskPage) environmentCard(env notebook.Environment) fyne.CanvasObject {
	rebuild := ui.NewButton(msg.Text("environments.rebuild"), nil, func() {
		p.loadEnvironments(session.EnvironmentChange{Rebuild: []string{env.ID}}, i18n.Join(" ", msg.Text("environments.rebuilt"), i18n.When(env.Edited != nil, msg.Text("space.edits-move"))))
	})
	ui.SetVisible(rebuild, env.Kind != notebook.Added && env.Whole && !env.ReadOnly)
	remove := ui.NewButton(msg.Text("editor.delete-confirm"), nil, func() {
		losses := session.AtStake(env)
		body := ui.Column(10)
		if env.Kind != notebook.Added {
			body.Add(ui.Body(msg.Text("environments.delete-built")))
		}
		if losses != nil {
			body.Add(ui.WarningPanel(ui.Body(i18n.Join("\n", losses...))))
		}
		p.Win.Confirm(msg.Text("environments.delete-title"), body, "editor.delete-confirm", func() {
			// If the user has added to it since it was listed, the question did not cover that.
			p.loadEnvironments(session.EnvironmentChange{Remove: []string{env.ID}, Agreed: losses != nil}, i18n.When(env.Edited != nil, msg.Text("space.edits-moved")))
		})
	})
	remove.SetEnabled(!env.InUse)
	ui.SetVisible(remove, !env.ReadOnly)
	size := msg.IfElse(env.ReadOnly, msg.Text("sharing.no-quota"), i18n.Join(msg.Dot, i18n.Bytes(env.Bytes), i18n.Count("unit.files", env.Files)))
	facts := i18n.Join(msg.Dot, size, msg.IfValue("environments.python", env.Python),
		msg.IfValue("environments.used", i18n.Moment(env.UsedAt)), session.StandingOf(env), env.Folder)
	return ui.Card(ui.Row(8, ui.Grow(ui.Column(2,
		ui.Strong(i18n.Join(msg.Dot, cmp.Or(i18n.Join(", ", env.Profiles...), msg.Text("environments.no-profile")), session.KindOf(env))).Truncated(),
		ui.Body(env.Holds).Truncated(), ui.Small(facts))), rebuild, remove))
}
