package gui

import (
	"cmp"
	"context"
	"reflect"
	"time"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

const (
	// previewPause lets typing settle before the scheduler is asked.
	previewPause = 800 * time.Millisecond
	// previewLife is how long an estimate is shown. It is asked for only when something has happened, never in a loop.
	previewLife = 5 * time.Minute
)

// preview shows what would come of starting a request.
type preview struct {
	// line is the estimate, and warnings take its place where the request would not run.
	line     *look.Text
	warnings slot

	u   *ui
	ctx context.Context
	// request is false while there is none to ask about, and take is given an offer's change.
	request func() (session.StartRequest, bool)
	take    func(settings.Change)

	asked   session.StartRequest
	askedAt time.Time
	stop    context.CancelFunc
	// scheduler is that of the last answer, if it told.
	scheduler settings.Scheduler
}

func newPreview(ctx context.Context, u *ui, request func() (session.StartRequest, bool), take func(settings.Change)) *preview {
	p := &preview{line: look.Body("").In(look.Quiet).Clipped(), warnings: newSlot(), u: u, ctx: ctx, request: request, take: take, stop: func() {}}
	p.say("")
	return p
}

// say keeps the line's room even while it is empty, so that an answer moves nothing that the user is about to click.
func (p *preview) say(line string) {
	p.line.Set(cmp.Or(line, " "))
	p.warnings.set()
}

// follow asks again if the request has changed.
func (p *preview) follow() {
	if r, _ := p.request(); !reflect.DeepEqual(r, p.asked) {
		p.say("")
		p.scheduler = ""
		p.ask()
	}
}

// renew asks again if the answer is old.
func (p *preview) renew() {
	if time.Since(p.askedAt) >= previewLife {
		p.ask()
	}
}

func (p *preview) ask() {
	p.stop()
	r, valid := p.request()
	ctx, cancel := context.WithCancel(p.ctx)
	if p.asked, p.askedAt, p.stop = r, time.Now(), cancel; !valid {
		return
	}
	var answer session.Preview
	p.u.background(func() (err error) {
		if sleep(ctx, previewPause) {
			answer, err = p.u.service.Preview(ctx, r)
		}
		return err
	}, func(error) { // With no answer there is no line, and a start says the rest.
		if ctx.Err() == nil {
			p.show(ctx, answer)
		}
	})
}

func (p *preview) show(ctx context.Context, answer session.Preview) {
	p.scheduler = answer.Scheduler
	var panels []fyne.CanvasObject
	for _, problem := range []*session.Problem{answer.Problem, answer.Caution} {
		if problem != nil {
			panels = append(panels, warningPanel(look.Column(6, look.Strong(problem.Message), look.Body(problem.Hint), p.u.offerRow(*problem, p.take))))
		}
	}
	if panels != nil {
		p.line.Set("")
		p.warnings.set(panels...)
		return
	}
	p.say(answer.Status)
	p.u.workers.Go(func() {
		if answer.Status != "" && sleep(ctx, previewLife) {
			p.u.post(func() { p.say("") })
		}
	})
}
