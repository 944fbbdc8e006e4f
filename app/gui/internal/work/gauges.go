package work

import (
	"reflect"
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
)

// recentValues is how many a live chart has room for.
const recentValues = 36

// gauges is the part of a card that tells what its job uses: charts while it runs, figures and advice once it has ended.
type gauges struct {
	frame.Frame
	box *fyne.Container
	s   session.Session

	plots   plots
	figures frame.Slot
	advice  *advicePanel
	// accounted is set once the broker has been asked for the scheduler's own figures.
	accounted bool
}

func newGauges(fr frame.Frame) *gauges {
	g := &gauges{Frame: fr, plots: plots{Slot: frame.NewSlot(), columns: 3, height: 22}, figures: frame.NewSlot(), advice: newAdvicePanel(fr.Win, fr.State)}
	open := ui.NewButton(msg.Text("usage.open"), nil, func() { ShowUsage(fr, g.s) })
	g.box = ui.Column(8, ui.TopRow(14, ui.Grow(g.plots.Container, g.figures.Container), open), g.advice.box)
	g.box.Hide()
	return g
}

// show may be called with a session that has not changed, as the profile may have.
func (g *gauges) show(s session.Session) {
	before := g.s
	g.s = s
	var now session.Gauges
	if s.Gauges != nil {
		now = *s.Gauges
	}
	g.advice.show(s, now.Final)
	if reflect.DeepEqual(s.Gauges, before.Gauges) && reflect.DeepEqual(s.Alerts, before.Alerts) {
		return
	}
	g.plots.show(liveReadings(s, now.Live))
	g.figures.Set(figureLines(now.Final)...)
	ui.SetVisible(g.box, s.Gauges != nil)
	// The answer comes in a snapshot. Older endings are left alone, or opening the window would ask about each.
	if now.Final != nil && !g.accounted && time.Since(s.EndedAt) < status.Recent {
		g.accounted = true
		g.Win.Go(func() { _, _ = g.Broker.Usage(g.Win.Ctx, g.Broker.Caller(), s.ID, session.Quiet) })
	}
}

func figureLines(r *usage.Report) (lines []fyne.CanvasObject) {
	if r == nil {
		return nil
	}
	list := ui.Column(3)
	for _, line := range r.Lines() {
		list.Add(ui.TopRow(8, ui.Strong(line.Label).NoWrap(), ui.Grow(ui.Body(line.Text))))
	}
	return []fyne.CanvasObject{list}
}

func liveReadings(s session.Session, live *usage.Gauges) []reading {
	if live == nil {
		return nil
	}
	const megabyte = 1 << 20
	cores, megabytes := latest(live.RecentCores), latest(live.RecentMegabytes)
	readings := []reading{
		{
			name: msg.Text("usage.cores"), value: shareOf(i18n.Number(cores, 1), i18n.Number(float64(live.Cores), 0)),
			note: i18n.When(!live.CoresAsked, msg.Text("usage.whole-machine")), bars: recentBars(live.RecentCores), limit: float64(live.Cores),
		},
		{
			name: msg.Text("usage.memory"), value: shareOf(i18n.Bytes(int64(megabytes)*megabyte), i18n.Bytes(live.Memory)),
			note: i18n.When(!live.MemoryAsked, msg.Text("usage.whole-machine")), bars: recentBars(live.RecentMegabytes), limit: float64(live.Memory) / megabyte,
			warned: status.HasAlert(s, session.AlertMemoryLow),
		},
	}
	for _, gpu := range live.GPUs {
		r := reading{name: usage.CardName(gpu.Number), note: gpu.Model, bars: recentBars(gpu.Recent), limit: 100, warned: gpu.Unused}
		switch {
		case gpu.Unused:
			r.value = msg.Text("usage.unused")
		case len(gpu.Recent) == 0:
			r.value = msg.Text("usage.no-load")
		default:
			r.value = i18n.Percent(latest(gpu.Recent))
		}
		readings = append(readings, r)
	}
	return readings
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

// recentBars fills a chart from the right.
func recentBars(values []float64) []ui.Bar {
	values = values[max(0, len(values)-recentValues):]
	bars := make([]ui.Bar, len(values))
	for i, value := range values {
		place := float64(recentValues - len(values) + i)
		bars[i] = ui.Bar{From: place / recentValues, To: (place + 1) / recentValues, Value: value}
	}
	return bars
}

// A reading is what one chart shows, with the same in words.
type reading struct {
	name, value, note string
	bars              []ui.Bar
	limit             float64
	warned            bool
}

// plots lays readings out in rows, and keeps their widgets from one showing to the next.
type plots struct {
	frame.Slot
	columns int
	height  float32
	shown   []*plot
}

type plot struct {
	name, value, note *ui.Text
	warning           *widget.Icon
	chart             *ui.Chart
}

func (ps *plots) show(readings []reading) {
	if len(readings) != len(ps.shown) {
		ps.shown = nil
		var cells []fyne.CanvasObject
		for range readings {
			p := &plot{
				name: ui.Strong("").NoWrap(), value: ui.Body("").Truncated(), note: ui.Small("").Truncated(),
				warning: ui.Icon(theme.WarningIcon(), ui.Caution), chart: ui.NewChart(ps.height),
			}
			ps.shown, cells = append(ps.shown, p), append(cells, ui.Column(3, ui.Row(6, p.name, p.warning, ui.Grow(p.value)), p.chart, p.note))
		}
		// Rows are as even as can be: four in threes would leave one alone.
		rows := max(1, (len(cells)+ps.columns-1)/ps.columns)
		ps.Set(ui.Grid(max(1, (len(cells)+rows-1)/rows), cells)...)
	}
	for i, r := range readings {
		p, tone := ps.shown[i], ui.Accent
		if r.warned {
			tone = ui.Caution
		}
		p.name.Set(msg.Printable(r.name))
		p.value.Set(r.value)
		p.note.Set(msg.Printable(r.note))
		ui.SetVisible(p.warning, r.warned)
		p.chart.Set(r.bars, r.limit, tone)
	}
}
