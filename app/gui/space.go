package gui

import (
	"context"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// space shows all the disk that nbferry takes on a cluster, and frees what it can.
type space struct {
	u            *ui
	ctx          context.Context
	cluster      settings.Cluster
	list, status slot
	busy         bool
}

func (u *ui) showSpace(cluster settings.Cluster) {
	ctx, cancel := context.WithCancel(u.ctx)
	s := &space{u: u, ctx: ctx, cluster: cluster, list: newSlot(), status: newSlot()}
	u.window.raise()
	u.window.push(u.window.frame(&page{leave: cancel}, sayOf("space.title", cluster.Name), scrolled(s.list.Container),
		s.status.Container, look.Small(say("space.explain"))))
	s.load(false)
}

func (s *space) load(clean bool) {
	if s.busy {
		return
	}
	s.busy = true
	s.status.note(say("environments.working"))
	var all []notebook.Space
	s.u.background(func() (err error) {
		all, err = s.u.service.Space(s.ctx, s.u.caller(), s.cluster, clean)
		return err
	}, func(err error) {
		s.busy = false
		if s.status.fail(err); err != nil {
			return
		}
		cards := []fyne.CanvasObject{look.Strong(session.TotalSpace(all))}
		for _, taken := range all {
			cards = append(cards, s.card(taken))
		}
		s.list.set(cards...)
	})
}

func (s *space) card(taken notebook.Space) fyne.CanvasObject {
	title, fate := session.DescribeSpace(taken)
	row := look.Row(8, look.Grow(look.Column(2, look.Strong(join(dot, title, i18n.Bytes(taken.Bytes))), look.Body(fate),
		look.Small(join(dot, i18n.Count("unit.files", taken.Files), taken.Folder)))))
	if taken.Kind == notebook.SpaceEnvironments {
		row.Add(look.NewButton(say("space.choose"), nil, s.showEnvironments))
	}
	if taken.Kind == notebook.SpaceEnded {
		row.Add(look.NewButton(say("space.clean"), nil, func() {
			s.u.ask(say("space.clean-title"), look.Body(say("space.clean-explain")), say("cancel"),
				look.NewButton(say("space.clean"), nil, func() { s.load(true) }).Danger())
		}))
	}
	return look.Card(row)
}

// showEnvironments measures again on the way back, as some may have been deleted.
func (s *space) showEnvironments() {
	p := newEnvironments(s.u, s.cluster).page
	leave := p.leave
	p.leave = func() {
		leave()
		s.load(false)
	}
	s.u.window.push(p)
}
