package forms

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

const (
	// previewPause waits for typing to stop before the scheduler is asked.
	previewPause = 800 * time.Millisecond
	// previewLife is how long an estimate is shown. It is asked for only when something has happened, never in a loop.
	previewLife = 5 * time.Minute
	// followUps is how often the broker is asked for the rest of an answer whose checks are still running.
	followUps = 5
)

// Preview shows what would come of starting a request.
type Preview struct {
	// Line is the estimate, and Warnings take its place where the request would not run.
	Line     *ui.Text
	Warnings frame.Slot
	// Answer is the last one, for as long as it holds. OnAnswer, if set, runs when that comes or its
	// estimate lapses, and shows the problems in the place of Warnings.
	Answer   session.Preview
	OnAnswer func()

	win    *frame.Window
	broker frame.Broker
	ctx    context.Context
	// request is false while there is none to ask about, and take is given an offer's change.
	request func() (session.StartRequest, bool)
	take    func(settings.Change)

	asked   session.StartRequest
	askedAt time.Time
	stop    context.CancelFunc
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
		p.Answer = session.Preview{}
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
	p.ask(ctx, r, followUps)
}

func (p *Preview) ask(ctx context.Context, r session.StartRequest, again int) {
	frame.Call(p.win, func() (answer session.Preview, err error) {
		if frame.Sleep(ctx, previewPause) {
			answer, err = previewWithLocalFiles(ctx, p.broker, r)
		}
		return answer, err
	}, func(answer session.Preview, _ error) { // With no answer there is no line, and a start says the rest.
		if ctx.Err() != nil {
			return
		}
		answer.Checking = answer.Checking && again > 0
		if p.show(answer); answer.Checking {
			p.ask(ctx, r, again-1)
		} else if answer.Status != "" {
			p.win.Go(func() { p.lapse(ctx) })
		}
	})
}

// lapse blocks until the estimate is old, and takes it away.
func (p *Preview) lapse(ctx context.Context) {
	if frame.Sleep(ctx, previewLife) {
		p.win.Post(func() {
			if ctx.Err() == nil {
				p.Answer.Status, p.Answer.ExpectedStart = "", time.Time{}
				p.show(p.Answer)
			}
		})
	}
}

// previewWithLocalFiles asks about the request that a start would send, in which a requirements file
// on this computer is only its text. What is found in that text is the file's, and no offer can mend it.
func previewWithLocalFiles(ctx context.Context, broker frame.Broker, r session.StartRequest) (session.Preview, error) {
	const file, text = "requirements", "requirements-text"
	read, unread := session.WithLocalFiles(r.Request)
	if unread == nil && read.Requirements == r.Request.Requirements {
		r.Request = read
		answer, err := broker.Preview(ctx, r)
		answer.Status = i18n.Join(" ", answer.Status, session.EnvironmentNote(read))
		return answer, err
	}
	if r.Request, r.Request.Requirements = read, ""; unread != nil && msg.ProblemOf(unread).Field == "environment" {
		r.Request.Environment = notebook.NoEnvironment
	}
	answer, err := broker.Preview(ctx, r)
	rewritesText := func(offer session.Offer) bool {
		_, rewrites := offer.Change[text]
		return rewrites
	}
	var fixAll *session.Offer
	if p := answer.Problem; p != nil && p.FixAll != nil && !rewritesText(*p.FixAll) {
		fixAll = p.FixAll
	}
	var problems []session.Problem
	if unread != nil {
		problem := msg.ProblemOf(unread)
		if problem.Field == "" {
			problem.Field, problem.Hint = file, problem.Detail
		} else {
			// A hint is not shown beside an offer.
			problem.Message += " (" + problem.Detail + ")"
		}
		problems = append(problems, problem)
	} else if slices.Contains(answer.Checked, text) {
		answer.Checked = append(answer.Checked, file)
	}
	for _, problem := range allOf(answer.Problem) {
		if problem.Field == text && unread == nil {
			problem.Field = file
		}
		problem.Offers = slices.DeleteFunc(slices.Clone(problem.Offers), rewritesText)
		problems = append(problems, problem)
	}
	if problems != nil {
		answer.Problem = new(problems[0])
		answer.Problem.Others, answer.Problem.FixAll = problems[1:], fixAll
	}
	return answer, err
}

func allOf(p *session.Problem) []session.Problem {
	if p == nil {
		return nil
	}
	return p.All()
}

// Findings are an answer's problems, which would stop a start, and its cautions, which would not.
func Findings(answer session.Preview) (problems, cautions []session.Problem) {
	return allOf(answer.Problem), allOf(answer.Caution)
}

func (p *Preview) show(answer session.Preview) {
	p.Answer = answer
	problems, cautions := Findings(answer)
	// No start is promised to a request that would fail.
	p.setLine(i18n.When(problems == nil, i18n.Join(" ", answer.Status, i18n.When(answer.Checking, msg.Text("editor.checking")))))
	if all := append(problems, cautions...); p.OnAnswer != nil {
		p.OnAnswer()
	} else if all != nil {
		p.Line.Set("")
		p.Warnings.Set(ui.Each(all, func(problem session.Problem) fyne.CanvasObject {
			return ui.WarningPanel(ui.Column(6, ui.Strong(problem.Message), ui.Body(problem.Hint), OfferRow(p.win, problem, p.take)))
		})...)
	}
}

// WithLocalFiles reads a requirements file that is on this computer. It blocks.
func WithLocalFiles(cluster settings.Cluster, profile settings.Profile) (session.StartRequest, error) {
	request, err := session.WithLocalFiles(profile.Request)
	return session.StartRequest{Cluster: cluster, Profile: profile.Name, Request: request}, err
}
