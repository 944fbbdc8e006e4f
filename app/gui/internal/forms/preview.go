package forms

import (
	"cmp"
	"context"
	"reflect"
	"time"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

const (
	// previewPause waits for typing to stop before the scheduler is asked.
	previewPause = 800 * time.Millisecond
	// previewLife is how long an estimate is shown. It is asked for only when something has happened, never in a loop.
	previewLife = 5 * time.Minute
)

// Preview shows what would come of starting a request.
type Preview struct {
	// Line is the estimate, and Warnings take its place where the request would not run.
	Line     *ui.Text
	Warnings frame.Slot

	win    *frame.Window
	broker frame.Broker
	ctx    context.Context
	// request is false while there is none to ask about, and take is given an offer's change.
	request func() (session.StartRequest, bool)
	take    func(settings.Change)

	asked   session.StartRequest
	askedAt time.Time
	stop    context.CancelFunc
	// Scheduler is that of the last answer, if it named one.
	Scheduler settings.Scheduler
}

func NewPreview(ctx context.Context, win *frame.Window, broker frame.Broker, request func() (session.StartRequest, bool), take func(settings.Change)) *Preview {
	p := &Preview{Line: ui.Body("").Coloured(ui.Quiet).Truncated(), Warnings: frame.NewSlot(), win: win, broker: broker, ctx: ctx, request: request, take: take, stop: func() {}}
	p.setLine("")
	return p
}

// setLine keeps the line's room even while it is empty, so that an answer moves nothing that the user is about to click.
func (p *Preview) setLine(line string) {
	p.Line.Set(cmp.Or(line, " "))
	p.Warnings.Set()
}

// Update asks again if the request has changed.
func (p *Preview) Update() {
	if r, _ := p.request(); !reflect.DeepEqual(r, p.asked) {
		p.setLine("")
		p.Scheduler = ""
		p.Ask()
	}
}

// Refresh asks again if the answer is old.
func (p *Preview) Refresh() {
	if time.Since(p.askedAt) >= previewLife {
		p.Ask()
	}
}

func (p *Preview) Ask() {
	p.stop()
	r, valid := p.request()
	ctx, cancel := context.WithCancel(p.ctx)
	if p.asked, p.askedAt, p.stop = r, time.Now(), cancel; !valid {
		return
	}
	frame.Call(p.win, func() (answer session.Preview, err error) {
		if frame.Sleep(ctx, previewPause) {
			answer, err = p.broker.Preview(ctx, r)
		}
		return answer, err
	}, func(answer session.Preview, _ error) { // With no answer there is no line, and a start says the rest.
		if ctx.Err() == nil {
			p.show(ctx, answer)
		}
	})
}

func (p *Preview) show(ctx context.Context, answer session.Preview) {
	p.Scheduler = answer.Scheduler
	var panels []fyne.CanvasObject
	for _, problem := range []*session.Problem{answer.Problem, answer.Caution} {
		if problem != nil {
			panels = append(panels, ui.WarningPanel(ui.Column(6, ui.Strong(problem.Message), ui.Body(problem.Hint), OfferRow(p.win, *problem, p.take))))
		}
	}
	if panels != nil {
		p.Line.Set("")
		p.Warnings.Set(panels...)
		return
	}
	p.setLine(answer.Status)
	p.win.Go(func() {
		if answer.Status != "" && frame.Sleep(ctx, previewLife) {
			p.win.Post(func() { p.setLine("") })
		}
	})
}

// WithLocalFiles reads a requirements file that is on this computer. It blocks.
func WithLocalFiles(cluster settings.Cluster, profile settings.Profile) (session.StartRequest, error) {
	request, err := session.WithLocalFiles(profile.Request)
	return session.StartRequest{Cluster: cluster, Profile: profile.Name, Request: request}, err
}
