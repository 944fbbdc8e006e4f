package work

import (
	"context"
	"strconv"
	"strings"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/status"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook/scheduler"
)

// requestView is the part of Details that has what a job asked for, and where and when it ran.
type requestView struct {
	frame.Frame
	ctx context.Context
	box *fyne.Container
	s   session.Session

	facts frame.Slot
	// shown is the facts as text.
	shown string
	files *ui.Text
	// timeline is the scheduler's, as of the state and job in timelineFor.
	timeline    frame.Slot
	timelineFor string
}

func newRequestView(ctx context.Context, fr frame.Frame) *requestView {
	d := &requestView{Frame: fr, ctx: ctx, facts: frame.NewSlot(), files: ui.Body(""), timeline: frame.NewSlot()}
	d.box = ui.Column(10, ui.Card(ui.Column(10, d.facts.Container, d.files)), d.timeline.Container)
	return d
}

func (d *requestView) show(s session.Session, open bool) {
	d.s = s
	d.showFacts()
	if w := s.Work; w != nil {
		files := []string{msg.IfValue("run.output-in", w.Output), msg.IfValue("run.errors-in", w.Errors), msg.IfValue("run.result-in", w.Result)}
		d.files.Set(msg.Printable(i18n.Join("\n", append(files, w.Notes...)...)))
	}
	// Asking would dial.
	if now := s.JobID + " " + string(s.State); open && s.JobID != "" && !status.Offline(s) && now != d.timelineFor {
		d.timelineFor = now
		d.askHistory()
	}
}

func (d *requestView) askHistory() {
	const lastEvents, widest = 6, 110
	id, asked := d.s.ID, d.timelineFor
	frame.Call(d.Win, func() (scheduler.History, error) {
		return d.Broker.History(d.ctx, d.Broker.Caller(), id)
	}, func(history scheduler.History, _ error) { // The output's own failure says what is wrong.
		if len(history.Events) == 0 || asked != d.timelineFor {
			return
		}
		card := ui.Column(3, ui.Strong(msg.Text("details.timeline")))
		for _, event := range history.Events[max(0, len(history.Events)-lastEvents):] {
			card.Add(ui.Small(i18n.Clip(msg.Printable(event.When+"   "+event.What), widest)).Coloured(ui.Plain).Truncated())
		}
		card.Add(ui.Small(msg.Sentence(i18n.Join(msg.Dot, session.SpellSpent(history)...))))
		d.timeline.Set(ui.Card(card))
		d.box.Refresh()
	})
}

func (d *requestView) showFacts() {
	s := d.s
	address := i18n.When(s.LocalPort != 0 && s.State != session.Ended, "127.0.0.1:"+strconv.Itoa(s.LocalPort))
	ends := s.EndsAt
	if s.State == session.Ended {
		ends = s.EndedAt
	}
	var text strings.Builder
	var cells []fyne.CanvasObject
	for _, fact := range []struct {
		label i18n.ID
		value string
	}{
		{"details.state", i18n.Join(msg.Dot, s.State.Label(), status.TimeLeft(s))}, {"details.job", s.JobID}, {"details.node", s.Node},
		{"details.reason", s.Reason}, {"details.expected", i18n.Moment(s.ExpectedStart)},
		{"details.started", i18n.Moment(s.StartedAt)}, {"details.ends", i18n.Moment(ends)}, {"details.address", address},
		{"details.folder", s.Dir}, {"details.account", s.Request.Account}, {"details.request", session.SpellRequest(s.Request)},
		{"details.cards", strings.Join(s.GPUs, ", ")},
	} {
		if fact.value != "" {
			text.WriteString(msg.Text(fact.label) + ": " + fact.value + "\n")
			cells = append(cells, ui.Column(1, ui.Small(msg.Text(fact.label)), ui.Body(i18n.Clip(fact.value, 120))))
		}
	}
	if text.String() == d.shown {
		return
	}
	d.shown = text.String()
	d.facts.Set(ui.Grid(3, cells)...)
}
