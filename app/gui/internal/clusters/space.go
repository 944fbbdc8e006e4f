package clusters

import (
	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// space shows all the disk that nbferry takes on a cluster, and frees what it can.
type space struct {
	win          *frame.Window
	broker       frame.Broker
	page         *frame.Page
	cluster      settings.Cluster
	list, status frame.Slot
	busy         bool
}

func ShowSpace(win *frame.Window, broker frame.Broker, cluster settings.Cluster) {
	s := &space{win: win, broker: broker, page: win.NewPage(msg.WithValue("space.title", cluster.Name)), cluster: cluster, list: frame.NewSlot(), status: frame.NewSlot()}
	win.Raise()
	s.page.Open(nil, ui.Scrolled(s.list.Container), s.status.Container, ui.Small(msg.Text("space.explain")))
	s.load(false)
}

func (s *space) load(clean bool) {
	if s.busy {
		return
	}
	s.busy = true
	s.status.Note(msg.Text("environments.working"))
	frame.Call(s.win, func() ([]notebook.Space, error) {
		return s.broker.Space(s.page.Ctx, s.broker.Caller(), s.cluster, clean)
	}, func(all []notebook.Space, err error) {
		s.busy = false
		if s.status.Fail(err); err != nil {
			return
		}
		cards := []fyne.CanvasObject{ui.Strong(session.TotalSpace(all))}
		for _, taken := range all {
			cards = append(cards, s.card(taken))
		}
		s.list.Set(cards...)
	})
}

func (s *space) card(taken notebook.Space) fyne.CanvasObject {
	title, explanation := session.DescribeSpace(taken)
	row := ui.Row(8, ui.Grow(ui.Column(2, ui.Strong(msg.Join(msg.Dot, title, i18n.Bytes(taken.Bytes))), ui.Body(explanation),
		ui.Small(msg.Join(msg.Dot, i18n.Count("unit.files", taken.Files), taken.Folder)))))
	if taken.Kind == notebook.SpaceEnvironments {
		// It measures again on the way back, as some may have been deleted.
		row.Add(ui.NewButton(msg.Text("space.choose"), nil, func() { showEnvironments(s.win, s.broker, s.cluster, func() { s.load(false) }) }))
	}
	if taken.Kind == notebook.SpaceEnded {
		row.Add(ui.NewButton(msg.Text("space.clean"), nil, func() {
			s.win.Confirm(msg.Text("space.clean-title"), ui.Body(msg.Text("space.clean-explain")), "space.clean", func() { s.load(true) })
		}))
	}
	return ui.Card(row)
}
