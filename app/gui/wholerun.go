package gui

import (
	"context"
	"slices"
	"time"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/look"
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

// wholeRun is the part of Details that has what a job has used since it began.
type wholeRun struct {
	u   *ui
	ctx context.Context
	box *fyne.Container
	s   session.Session

	report *usage.Report
	// open is set while this part is the one in sight.
	open, reading, waiting bool
	// readAs is the job and state that the last reading was for.
	readAs string

	failure, figures slot
	plots            plots
	cards            fyne.CanvasObject
	legend, notes    *look.Text
	advice           *advicePanel
	load, copy       *look.Button
}

func newWholeRun(ctx context.Context, u *ui) *wholeRun {
	w := &wholeRun{
		u: u, ctx: ctx, failure: newSlot(), figures: newSlot(), plots: newPlots(runsInARow, runHeight),
		legend: look.Small(""), notes: look.Small(""), advice: newAdvicePanel(u),
	}
	w.load = look.NewButton(say("usage.load"), nil, func() { w.read(session.Thorough) })
	w.copy = w.advice.copyButton()
	w.cards = look.Card(look.Column(10, w.figures.Container, w.plots.Container, w.legend, w.notes))
	w.box = look.Column(10, w.failure.Container, w.cards, w.advice.box, look.Row(8, w.load, w.copy))
	for _, unread := range []fyne.CanvasObject{w.cards, w.load, w.copy} {
		unread.Hide()
	}
	return w
}

func (w *wholeRun) show(s session.Session, open bool) {
	w.s, w.open = s, open
	w.advice.show(s, w.report)
	if now := s.JobID + " " + string(s.State); open && !w.reading && now != w.readAs {
		w.readAs = now
		w.read(session.Quiet)
	}
}

// read signs in only if it is Thorough, which takes a click.
func (w *wholeRun) read(effort session.Effort) {
	if w.reading {
		return
	}
	w.reading = true
	var report usage.Report
	id := w.s.ID
	w.u.background(func() (err error) {
		report, err = w.u.service.Usage(w.ctx, w.u.caller(), id, effort)
		return err
	}, func(err error) {
		if w.reading = false; w.ctx.Err() != nil {
			return
		}
		w.take(report, err)
		w.show(w.s, w.open)
		w.box.Refresh()
		w.readLater()
	})
}

func (w *wholeRun) readLater() {
	if w.waiting || w.s.State == session.Ended {
		return
	}
	w.waiting = true
	w.u.after(usageInterval, func() {
		// A window that is hidden reads when it is next shown.
		if w.waiting, w.readAs = false, ""; w.ctx.Err() == nil && w.u.window.shown {
			w.show(w.s, w.open)
		}
	})
}

func (w *wholeRun) take(report usage.Report, err error) {
	if err != nil {
		if p := problemOf(err); !calledOff(err) {
			w.failure.note(join(" ", p.Message, p.Hint))
		}
		look.Reveal(w.load, w.s.JobID != "" && (offline(w.s) || w.s.State == session.Ended))
		return
	}
	// The charts outlast a lost connection.
	if report.Samples == nil && w.report != nil && w.report.JobID == report.JobID {
		report.Samples = w.report.Samples
	}
	w.report = &report
	w.failure.set()
	w.cards.Show()
	w.figures.set(figureLines(w.report)...)
	w.plots.show(runReadings(report))
	w.legend.Set(legendOf(report.Samples))
	w.notes.Set(join(" ", report.Notes...))
	look.Reveal(w.load, report.Stale)
	look.Reveal(w.copy, report.Advice == nil)
}

func legendOf(samples []notebook.Sample) string {
	if len(samples) == 0 {
		return ""
	}
	setup := slices.ContainsFunc(samples, func(s notebook.Sample) bool { return s.Setup })
	return join(" ", sayOf("usage.span", i18n.RoughDuration(time.Duration(samples[len(samples)-1].Seconds)*time.Second)), when(setup, say("usage.setup")))
}

func runReadings(r usage.Report) []reading {
	if len(r.Samples) == 0 {
		return nil
	}
	bars := func(value func(notebook.Sample) float64) (bars []look.Bar) {
		from, span := 0.0, max(r.Samples[len(r.Samples)-1].Seconds, 1)
		for _, s := range r.Samples {
			bars, from = append(bars, look.Bar{From: from, To: s.Seconds / span, Value: value(s), Hatched: s.Setup}), s.Seconds/span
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
			name: say("usage.cores"), value: sayOf("usage.peak", shareOf(i18n.Number(r.CoresPeak, 1), i18n.Number(float64(r.Share.Cores), 0))),
			bars: bars(func(s notebook.Sample) float64 { return s.Cores }), limit: float64(r.Share.Cores),
		},
		{
			name: say("usage.memory"), value: sayOf("usage.peak", shareOf(i18n.Bytes(memory), i18n.Bytes(r.Share.Memory))),
			bars: bars(func(s notebook.Sample) float64 { return float64(s.Memory) }), limit: float64(r.Share.Memory), warned: r.OutOfMemory,
		},
	}
	for i, gpu := range r.GPUs {
		card := reading{name: usage.CardName(gpu.Number), value: say("usage.no-load"), limit: 100, warned: gpu.Unused}
		if gpu.LoadMean != nil {
			card.value = sayOf("usage.mean", i18n.Percent(*gpu.LoadMean))
			card.bars = bars(func(s notebook.Sample) float64 {
				if i >= len(s.GPUs) {
					return 0
				}
				return s.GPUs[i]
			})
		}
		if gpu.Unused {
			card.value = say("usage.unused")
		}
		readings = append(readings, card)
	}
	return readings
}

// showUsage opens Details at what the job has used.
func (u *ui) showUsage(s session.Session) {
	u.window.raise()
	d := newDetails(u, s)
	d.page.focus = d.usageTab
	d.choose(d.usageTab)
	u.window.push(d.page)
}
