package work

import (
	"context"
	"slices"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/status"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/session/usage"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// usageInterval is how often the whole run is read again. That reads the session's folder, and asks the scheduler nothing.
const usageInterval = 10 * time.Second

// usageView is the part of Details that has what a job has used since it began.
type usageView struct {
	frame.Frame
	ctx context.Context
	box *fyne.Container
	s   session.Session

	report *usage.Report
	// open is set while this part is the one that is shown.
	open, reading, waiting bool
	// readAs is the job and state that the last reading was for.
	readAs string

	failure, figures frame.Slot
	plots            plots
	cards            *fyne.Container
	legend, notes    *ui.Text
	advice           *advicePanel
	load, copy       *ui.Button
}

func newUsageView(ctx context.Context, fr frame.Frame) *usageView {
	w := &usageView{
		Frame: fr, ctx: ctx, failure: frame.NewSlot(), figures: frame.NewSlot(), plots: plots{Slot: frame.NewSlot()},
		legend: ui.Small(""), notes: ui.Small(""), advice: newAdvicePanel(fr),
	}
	w.load = ui.NewButton(msg.Text("usage.load"), nil, func() { w.read(session.Thorough) })
	w.copy = w.advice.copyButton()
	w.cards = ui.Card(ui.Column(10, w.figures.Container, w.plots.Container, w.legend, w.notes))
	w.box = ui.Column(10, w.failure.Container, w.cards, w.advice.box, ui.Row(8, w.load, w.copy))
	w.cards.Hidden, w.load.Hidden, w.copy.Hidden = true, true, true
	return w
}

func (w *usageView) show(s session.Session, open bool) {
	w.s, w.open = s, open
	w.advice.show(s, w.report)
	if now := s.JobID + " " + string(s.State); open && !w.reading && now != w.readAs {
		w.readAs = now
		w.read(session.Quiet)
	}
}

// read signs in only if it is Thorough, which takes a click.
func (w *usageView) read(effort session.Effort) {
	if w.reading {
		return
	}
	w.reading = true
	id := w.s.ID
	frame.Call(w.Win, func() (usage.Report, error) {
		return w.Broker.Usage(w.ctx, w.Broker.Caller(), id, effort)
	}, func(report usage.Report, err error) {
		if w.reading = false; w.ctx.Err() != nil {
			return
		}
		w.draw(report, err)
		w.show(w.s, w.open)
		w.box.Refresh()
		w.readLater()
	})
}

func (w *usageView) readLater() {
	if w.waiting || w.s.State == session.Ended {
		return
	}
	w.waiting = true
	w.Win.After(usageInterval, func() {
		// A window that is hidden reads when it is next shown.
		if w.waiting, w.readAs = false, ""; w.ctx.Err() == nil && w.Win.Shown {
			w.show(w.s, w.open)
		}
	})
}

func (w *usageView) draw(report usage.Report, err error) {
	if err != nil {
		if p := msg.ProblemOf(err); !msg.Cancelled(err) {
			w.failure.Note(i18n.Join(" ", p.Message, p.Hint))
		}
		ui.SetVisible(w.load, w.s.JobID != "" && (status.Offline(w.s) || w.s.State == session.Ended))
		return
	}
	// The charts outlast a lost connection.
	if report.Samples == nil && w.report != nil && w.report.JobID == report.JobID {
		report.Samples = w.report.Samples
	}
	w.report = &report
	w.failure.Set()
	w.cards.Show()
	w.figures.Set(figureLines(w.report))
	w.plots.show(runReadings(report))
	w.legend.Set(legendOf(report.Samples))
	w.notes.Set(i18n.Join(" ", report.Notes...))
	ui.SetVisible(w.load, report.Stale)
	ui.SetVisible(w.copy, report.Advice == nil)
}

func legendOf(samples []notebook.Sample) string {
	if len(samples) == 0 {
		return ""
	}
	setup := slices.ContainsFunc(samples, func(s notebook.Sample) bool { return s.Setup })
	return i18n.Join(" ", msg.WithValue("usage.span", i18n.RoughDuration(time.Duration(samples[len(samples)-1].Seconds)*time.Second)), i18n.When(setup, msg.Text("usage.setup")))
}

func runReadings(r usage.Report) []reading {
	if len(r.Samples) == 0 {
		return nil
	}
	bars := func(value func(notebook.Sample) float64) (bars []ui.Bar) {
		from, span := 0.0, max(r.Samples[len(r.Samples)-1].Seconds, 1)
		for _, s := range r.Samples {
			bars, from = append(bars, ui.Bar{From: from, To: s.Seconds / span, Value: value(s), Hatched: s.Setup}), s.Seconds/span
		}
		return bars
	}
	// The report's own peak may be accounting's, for all nodes.
	var memory int64
	for _, s := range r.Samples {
		memory = max(memory, s.Memory)
	}
	if r.NodesMeasured == 1 {
		memory = r.MemoryPeak
	}
	readings := []reading{
		{
			name: msg.Text("usage.cores"), value: msg.WithValue("usage.peak", shareOf(i18n.Number(r.CoresPeak, 1), i18n.Number(float64(r.Share.Cores), 0))),
			bars: bars(func(s notebook.Sample) float64 { return s.Cores }), limit: float64(r.Share.Cores),
		},
		{
			name: msg.Text("usage.memory"), value: msg.WithValue("usage.peak", shareOf(i18n.Bytes(memory), i18n.Bytes(r.Share.Memory))),
			bars: bars(func(s notebook.Sample) float64 { return float64(s.Memory) }), limit: float64(r.Share.Memory), warned: r.OutOfMemory,
		},
	}
	for i, gpu := range r.GPUs {
		card := reading{name: usage.CardName(gpu.Number), value: msg.Text("usage.no-load"), limit: 100, warned: gpu.Unused}
		if gpu.LoadMean != nil {
			card.value = msg.WithValue("usage.mean", i18n.Percent(*gpu.LoadMean))
			card.bars = bars(func(s notebook.Sample) float64 {
				if i >= len(s.GPUs) {
					return 0
				}
				return s.GPUs[i]
			})
		}
		if gpu.Unused {
			card.value = msg.Text("usage.unused")
		}
		readings = append(readings, card)
	}
	return readings
}

// advicePanel says what to ask for next time, or why that cannot be said. Its buttons last, so that they keep the keyboard's focus.
type advicePanel struct {
	win   *frame.Window
	state *frame.State
	box   *fyne.Container

	s      session.Session
	report *usage.Report

	panel                   fyne.CanvasObject
	message, followed, none *ui.Text
	update, copy            *ui.Button
}

func newAdvicePanel(fr frame.Frame) *advicePanel {
	a := &advicePanel{win: fr.Win, state: fr.State, message: ui.Body(""), followed: ui.Strong(""), none: ui.Small("")}
	a.update = ui.NewButton(msg.Text("usage.update"), nil, func() { followAdvice(fr, a.s, a.report.Advice) }).Primary()
	a.copy = a.copyButton()
	a.panel = ui.NotePanel(ui.Column(8, a.message, a.followed, ui.Row(8, a.update, a.copy)))
	a.box = ui.Column(0, a.panel, a.none)
	a.box.Hide()
	return a
}

func (a *advicePanel) copyButton() *ui.Button {
	return a.win.CopyButton(msg.Text("usage.copy"), theme.ContentCopyIcon(), func() string { return a.report.Text })
}

func (a *advicePanel) show(s session.Session, report *usage.Report) {
	if ui.SetVisible(a.box, report != nil); report == nil {
		return
	}
	a.s, a.report = s, report
	a.none.Set(report.NoAdvice)
	if ui.SetVisible(a.panel, report.Advice != nil); report.Advice == nil {
		return
	}
	profile, err := report.Advice.Profile(&a.state.Settings, s.Cluster, s.Profile)
	applies := err == nil
	followed := applies && report.Advice.FollowedBy(profile.Request)
	a.message.Set(report.Advice.Message)
	a.followed.Set(i18n.When(followed, msg.WithValue("usage.updated", msg.Printable(profile.Name))))
	if followed && a.win.Canvas().Focused() == a.update {
		a.win.Focus(a.copy)
	}
	ui.SetVisible(a.update, applies && !followed)
}

func followAdvice(fr frame.Frame, s session.Session, advice *usage.Advice) {
	fr.State.Save(func(all *settings.Settings) error {
		_, err := advice.Update(all, s.Cluster, s.Profile)
		return err
	}, func(err error) { fr.Win.Report(msg.Text("failed.change"), err) })
}

// gaugesText is what a job uses now, on one line.
func gaugesText(live usage.Gauges) string {
	const megabyte = 1 << 20
	parts := []string{
		msg.WithValue("usage.cpu", i18n.Percent(100*latest(live.RecentCores)/float64(max(live.Cores, 1)))),
		shareOf(i18n.Bytes(int64(latest(live.RecentMegabytes))*megabyte), i18n.Bytes(live.Memory)),
	}
	if !live.CoresAsked || !live.MemoryAsked {
		parts[1] += " " + msg.Text("usage.whole-machine")
	}
	for _, gpu := range live.GPUs {
		load := i18n.Percent(latest(gpu.Recent))
		if gpu.Unused {
			load = msg.Text("usage.unused")
		} else if len(gpu.Recent) == 0 {
			load = msg.Text("usage.no-load")
		}
		parts = append(parts, msg.Printable(usage.CardName(gpu.Number))+" "+load)
	}
	return i18n.Join(msg.Dot, parts...)
}

func figureLines(r *usage.Report) fyne.CanvasObject {
	list := ui.Column(3)
	if r != nil {
		for _, line := range r.Lines() {
			list.Add(ui.TopRow(8, ui.Strong(line.Label).NoWrap(), ui.Grow(ui.Body(line.Text))))
		}
	}
	return list
}

func shareOf(used, had string) string {
	return msg.With("usage.of", i18n.Args{"Used": used, "Had": had})
}

func latest(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return values[len(values)-1]
}

// A reading is what one chart shows, with the same in words.
type reading struct {
	name, value string
	bars        []ui.Bar
	limit       float64
	warned      bool
}

const chartHeight = 64

// plots lays readings out in rows, and keeps their widgets from one showing to the next.
type plots struct {
	frame.Slot
	shown []*plot
}

type plot struct {
	name, value *ui.Text
	warning     *widget.Icon
	chart       *ui.Chart
}

func (ps *plots) show(readings []reading) {
	if len(readings) != len(ps.shown) {
		ps.shown = nil
		var cells []fyne.CanvasObject
		for range readings {
			p := &plot{
				name: ui.Strong("").NoWrap(), value: ui.Body("").Truncated(),
				warning: ui.Icon(theme.WarningIcon(), ui.Caution), chart: ui.NewChart(chartHeight),
			}
			ps.shown, cells = append(ps.shown, p), append(cells, ui.Column(3, ui.Row(6, p.name, p.warning, ui.Grow(p.value)), p.chart))
		}
		ps.Set(ui.Grid(2, cells)...)
	}
	for i, r := range readings {
		p, tone := ps.shown[i], ui.Accent
		if r.warned {
			tone = ui.Caution
		}
		p.name.Set(msg.Printable(r.name))
		p.value.Set(r.value)
		ui.SetVisible(p.warning, r.warned)
		p.chart.Set(r.bars, r.limit, tone)
	}
}
