package gui

import (
	"cmp"
	"context"
	"errors"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// environments lists what is kept on a cluster, with sizes, to rebuild and delete.
type environments struct {
	u            *ui
	ctx          context.Context
	page         *page
	cluster      settings.Cluster
	list, status slot
	busy         bool
}

func newEnvironments(u *ui, cluster settings.Cluster) *environments {
	ctx, cancel := context.WithCancel(u.ctx)
	e := &environments{u: u, ctx: ctx, cluster: cluster, list: newSlot(), status: newSlot()}
	e.page = u.window.frame(&page{leave: cancel}, sayOf("environments.title", cluster.Name), scrolled(e.list.Container),
		e.status.Container, look.Small(say("environments.explain")))
	e.load(session.EnvironmentChange{}, "")
	return e
}

// load makes a change, and then says done.
func (e *environments) load(change session.EnvironmentChange, done string) {
	if e.busy {
		return
	}
	e.busy = true
	e.status.note(say("environments.working"))
	var all []notebook.Environment
	e.u.background(func() (err error) {
		all, err = e.u.service.Environments(e.ctx, e.u.caller(), e.cluster, change)
		return err
	}, func(err error) {
		e.busy = false
		if p, ok := errors.AsType[*session.Problem](err); ok && p.Code == session.HoldsOwnWork {
			e.load(session.EnvironmentChange{}, say("space.changed-meanwhile"))
			return
		}
		if e.status.fail(err); err != nil {
			return
		}
		if done != "" {
			e.status.note(done)
		}
		if len(all) == 0 {
			e.list.note(say("environments.empty"))
			return
		}
		cards := make([]fyne.CanvasObject, len(all))
		for i, env := range all {
			cards[i] = e.card(env)
		}
		e.list.set(cards...)
	})
}

func (e *environments) card(env notebook.Environment) fyne.CanvasObject {
	rebuild := look.NewButton(say("environments.rebuild"), nil, func() {
		e.load(session.EnvironmentChange{Rebuild: []string{env.ID}}, join(" ", say("environments.rebuilt"), when(env.Edited != nil, say("space.edits-move"))))
	})
	look.Reveal(rebuild, env.Kind != notebook.Added && env.Whole)
	remove := look.NewButton(say("editor.delete-confirm"), nil, func() {
		stakes := session.AtStake(env)
		body := look.Column(10)
		if env.Kind != notebook.Added {
			body.Add(look.Body(say("environments.delete-built")))
		}
		if stakes != nil {
			body.Add(warningPanel(look.Body(join("\n", stakes...))))
		}
		e.u.ask(say("environments.delete-title"), body, say("cancel"), look.NewButton(say("editor.delete-confirm"), nil, func() {
			// If the user has added to it since it was listed, the question did not cover that.
			e.load(session.EnvironmentChange{Remove: []string{env.ID}, Agreed: stakes != nil}, when(env.Edited != nil, say("space.edits-moved")))
		}).Danger())
	})
	remove.Allow(!env.InUse)
	facts := join(dot, i18n.Bytes(env.Bytes), i18n.Count("unit.files", env.Files), sayIf("environments.python", env.Python),
		sayIf("environments.used", i18n.Moment(env.UsedAt)), session.StandingOf(env))
	return look.Card(look.Row(8, look.Grow(look.Column(2,
		look.Strong(join(dot, cmp.Or(join(", ", env.Profiles...), say("environments.no-profile")), session.KindOf(env))).Clipped(),
		look.Body(env.Holds).Clipped(), look.Small(facts))), rebuild, remove))
}
