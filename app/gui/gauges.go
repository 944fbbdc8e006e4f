package gui

import (
	"reflect"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/session/usage"
)

const (
	gaugesInARow = 3
	gaugeHeight  = 22
	// recentValues is how many a live chart has room for.
	recentValues = 36
)

// gauges is the part of a card that tells what its job uses: charts while it runs, figures and advice once it has ended.
type gauges struct {
	u   *ui
	box *fyne.Container
	s   session.Session

	plots   plots
	figures slot
	advice  *advicePanel
	// accounted is set once the broker has been asked for the scheduler's own figures.
	accounted bool
}

func newGauges(u *ui) *gauges {
	g := &gauges{u: u, plots: newPlots(gaugesInARow, gaugeHeight), figures: newSlot(), advice: newAdvicePanel(u)}
	whole := look.NewButton(say("usage.open"), nil, func() { u.showUsage(g.s) })
	g.box = look.Column(8, look.TopRow(14, look.Grow(g.plots.Container, g.figures.Container), whole), g.advice.box)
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
	g.figures.set(figureLines(now.Final)...)
	look.Reveal(g.box, s.Gauges != nil)
	// The answer comes in a snapshot. Older endings are left alone, or opening the window would ask about each.
	if now.Final != nil && !g.accounted && time.Since(s.EndedAt) < patience {
		g.accounted = true
		g.u.workers.Go(func() { _, _ = g.u.service.Usage(g.u.ctx, g.u.caller(), s.ID, session.Quiet) })
	}
}

func figureLines(r *usage.Report) (lines []fyne.CanvasObject) {
	if r == nil {
		return nil
	}
	list := look.Column(3)
	for _, line := range r.Lines() {
		list.Add(look.TopRow(8, look.Strong(line.Label).Whole(), look.Grow(look.Body(line.Text))))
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
			name: say("usage.cores"), value: shareOf(i18n.Number(cores, 1), i18n.Number(float64(live.Cores), 0)),
			note: when(!live.CoresAsked, say("usage.whole-machine")), bars: recentBars(live.RecentCores), limit: float64(live.Cores),
		},
		{
			name: say("usage.memory"), value: shareOf(i18n.Bytes(int64(megabytes)*megabyte), i18n.Bytes(live.Memory)),
			note: when(!live.MemoryAsked, say("usage.whole-machine")), bars: recentBars(live.RecentMegabytes), limit: float64(live.Memory) / megabyte,
			warned: hasAlert(s, session.AlertMemoryLow),
		},
	}
	for _, gpu := range live.GPUs {
		r := reading{name: usage.CardName(gpu.Number), note: gpu.Model, bars: recentBars(gpu.Recent), limit: 100, warned: gpu.Unused}
		switch {
		case gpu.Unused:
			r.value = say("usage.unused")
		case len(gpu.Recent) == 0:
			r.value = say("usage.no-load")
		default:
			r.value = i18n.Percent(latest(gpu.Recent))
		}
		readings = append(readings, r)
	}
	return readings
}

func shareOf(used, had string) string {
	return sayWith("usage.of", i18n.Args{"Used": used, "Had": had})
}

func latest(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return values[len(values)-1]
}

// recentBars fills a chart from the right.
func recentBars(values []float64) []look.Bar {
	values = values[max(0, len(values)-recentValues):]
	bars := make([]look.Bar, len(values))
	for i, value := range values {
		place := float64(recentValues - len(values) + i)
		bars[i] = look.Bar{From: place / recentValues, To: (place + 1) / recentValues, Value: value}
	}
	return bars
}

// A reading is what one chart shows, with the same in words.
type reading struct {
	name, value, note string
	bars              []look.Bar
	limit             float64
	warned            bool
}

// plots lays readings out in rows, and keeps their widgets from one showing to the next.
type plots struct {
	slot
	columns int
	height  float32
	shown   []*plot
}

type plot struct {
	box               *fyne.Container
	name, value, note *look.Text
	warning           *widget.Icon
	chart             *look.Chart
}

func newPlots(columns int, height float32) plots {
	return plots{slot: newSlot(), columns: columns, height: height}
}

func (ps *plots) show(readings []reading) {
	if len(readings) != len(ps.shown) {
		ps.shown = nil
		var cells []fyne.CanvasObject
		for range readings {
			p := &plot{
				name: look.Strong("").Whole(), value: look.Body("").Clipped(), note: look.Small("").Clipped(),
				warning: look.Icon(theme.WarningIcon(), look.Caution), chart: look.NewChart(ps.height),
			}
			p.box = look.Column(3, look.Row(6, p.name, p.warning, look.Grow(p.value)), p.chart, p.note)
			ps.shown, cells = append(ps.shown, p), append(cells, p.box)
		}
		// Rows are as even as can be: four in threes would leave one alone.
		rows := max(1, (len(cells)+ps.columns-1)/ps.columns)
		ps.set(look.Grid(max(1, (len(cells)+rows-1)/rows), cells)...)
	}
	for i, r := range readings {
		p, tone := ps.shown[i], look.Accent
		if r.warned {
			tone = look.Caution
		}
		p.name.Set(printable(r.name))
		p.value.Set(r.value)
		p.note.Set(printable(r.note))
		look.Reveal(p.warning, r.warned)
		p.chart.Set(r.bars, r.limit, tone)
	}
}
