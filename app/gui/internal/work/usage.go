package work

import (
	"context"
	"slices"
	"time"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/status"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/session/usage"
	"nbferry/notebook"
)

const (
	// usageInterval is how often the whole run is read again. That reads the session's folder, and asks the scheduler nothing.
	usageInterval = 10 * time.Second
	runHeight     = 64
	runsInARow    = 2
)

// usageTab is the part of Details that has what a job has used since it began.
type usageTab struct {
	frame.Frame
	ctx context.Context
	box *fyne.Container
	s   session.Session

	report *usage.Report
	// open is set while this part is the one in sight.
	open, reading, waiting bool
	// readAs is the job and state that the last reading was for.
	readAs string

	failure, figures frame.Slot
	plots            plots
	cards            fyne.CanvasObject
	legend, notes    *ui.Text
	advice           *advicePanel
	load, copy       *ui.Button
}

func newUsageTab(ctx context.Context, fr frame.Frame) *usageTab {
	w := &usageTab{
		Frame: fr, ctx: ctx, failure: frame.NewSlot(), figures: frame.NewSlot(), plots: newPlots(runsInARow, runHeight),
		legend: ui.Small(""), notes: ui.Small(""), advice: newAdvicePanel(fr.Win, fr.State),
	}
	w.load = ui.NewButton(msg.Text("usage.load"), nil, func() { w.read(session.Thorough) })
	w.copy = w.advice.copyButton()
	w.cards = ui.Card(ui.Column(10, w.figures.Container, w.plots.Container, w.legend, w.notes))
	w.box = ui.Column(10, w.failure.Container, w.cards, w.advice.box, ui.Row(8, w.load, w.copy))
	for _, unread := range []fyne.CanvasObject{w.cards, w.load, w.copy} {
		unread.Hide()
	}
	return w
}

func (w *usageTab) show(s session.Session, open bool) {
	w.s, w.open = s, open
	w.advice.show(s, w.report)
	if now := s.JobID + " " + string(s.State); open && !w.reading && now != w.readAs {
		w.readAs = now
		w.read(session.Quiet)
	}
}

// read signs in only if it is Thorough, which takes a click.
func (w *usageTab) read(effort session.Effort) {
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

func (w *usageTab) readLater() {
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

func (w *usageTab) draw(report usage.Report, err error) {
	if err != nil {
		if p := msg.ProblemOf(err); !msg.Cancelled(err) {
			w.failure.Note(msg.Join(" ", p.Message, p.Hint))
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
	w.figures.Set(figureLines(w.report)...)
	w.plots.show(runReadings(report))
	w.legend.Set(legendOf(report.Samples))
	w.notes.Set(msg.Join(" ", report.Notes...))
	ui.SetVisible(w.load, report.Stale)
	ui.SetVisible(w.copy, report.Advice == nil)
}

func legendOf(samples []notebook.Sample) string {
	if len(samples) == 0 {
		return ""
	}
	setup := slices.ContainsFunc(samples, func(s notebook.Sample) bool { return s.Setup })
	return msg.Join(" ", msg.WithValue("usage.span", i18n.RoughDuration(time.Duration(samples[len(samples)-1].Seconds)*time.Second)), msg.If(setup, msg.Text("usage.setup")))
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
