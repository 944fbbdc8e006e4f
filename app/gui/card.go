package gui

import (
	"reflect"
	"slices"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook/scheduler"
)

// card shows one session. Its buttons last as long as it does, so that they keep the keyboard's focus.
type card struct {
	u   *ui
	box *fyne.Container
	s   session.Session

	mark                             *widget.Icon
	state, name, left, status, facts *look.Text
	meter                            *look.Meter
	steps, panels                    slot
	gauges                           *gauges
	ports                            *portList

	open, signIn, sbatch, again, edit, copy, details, renew, cancelRenewal, stop, dismiss *look.Button
}

func newCard(u *ui) *card {
	c := &card{
		u: u, mark: widget.NewIcon(nil), meter: look.NewMeter(), steps: newSlot(), panels: newSlot(),
		state: look.Strong("").Whole(), name: look.Body("").Clipped(), left: look.Body("").Whole(),
		status: look.Body(""), facts: look.Small(""), gauges: newGauges(u), ports: newPortList(u),
	}
	a := u.actions
	c.open = look.NewButton(say("card.open"), nil, func() { a.open(c.s.ID) }).Primary()
	c.signIn = look.NewButton(say("card.sign-in"), nil, func() { a.resume(c.s.ID) }).Primary()
	c.sbatch = look.NewButton(say("card.use-sbatch"), nil, func() { a.again(c.s, settings.Change{"submit": string(scheduler.SubmitBatch)}) }).Primary()
	c.again = look.NewButton(say("card.try-again"), nil, func() { a.again(c.s, nil) })
	c.edit = look.NewButton(say("card.edit"), nil, func() {
		if profile, found := u.config.Profile(c.s.Profile); found {
			u.window.push(newEditor(u, profile).page)
		}
	})
	c.copy = look.NewButton(say("card.copy-link"), nil, func() { a.copyLink(c.s.ID, c.copy) })
	c.renew = look.NewButton(say("card.renew"), nil, func() { a.renew(c.s.ID) })
	c.cancelRenewal = look.NewButton(say("renewal.cancel"), nil, func() { a.cancelRenewal(c.s.ID) })
	c.stop = look.NewButton("", nil, func() {
		if c.s.CreatedAt.After(a.dismissedAt) || time.Since(a.dismissedAt) > settleTime {
			a.stop(c.s.ID)
		}
	})
	c.dismiss = look.NewButton(say("card.dismiss"), nil, func() { a.remove(c.s) })
	c.details = look.NewButton(say("card.details"), nil, func() { u.window.push(newDetails(u, c.s).page) })

	c.box = look.Card(look.Column(9,
		look.Row(8, c.mark, c.state, look.Grow(look.Pad(0, 4, c.name)), c.left, c.meter.Container),
		c.status, c.steps.Container, c.facts, c.gauges.box, c.ports.box, c.panels.Container,
		look.Row(8, c.open, c.signIn, c.sbatch, c.again, c.edit, c.copy, c.details, c.ports.button, c.renew, c.cancelRenewal, look.Grow(), c.stop, c.dismiss)))
	return c
}

func (c *card) show(s session.Session) {
	before := c.s
	c.gauges.show(s)
	if reflect.DeepEqual(s, before) && clockOf(s) == c.left.String() {
		return
	}
	c.s = s
	icon, tone := markOf(s)
	c.mark.Resource = theme.NewColoredResource(icon, tone)
	c.state.In(tone).Set(stateOf(s))
	c.name.Set(join(dot, nameOf(s), placeOf(s)))
	c.status.Set(statusOf(s))
	c.facts.Set(join("\n", factsOf(s), workFacts(s)))
	c.ports.show(s)
	c.showTime()
	c.showButtons()
	c.showSteps()
	if stopLabel(s) != stopLabel(before) || !slices.Equal(s.Alerts, before.Alerts) ||
		!reflect.DeepEqual(s.Renewal, before.Renewal) || !reflect.DeepEqual(s.Problem, before.Problem) {
		c.showPanels()
	}
	c.box.Refresh()
}

func (c *card) showSteps() {
	s, step := c.s, stepOf(c.s)
	if step < 0 {
		c.steps.set()
		return
	}
	names := []string{
		either(step == 0, s.State.Label(), say("step.signed-in")),
		either(s.Scheduler.Kind().Local, say("step.sent"), say("step.queued")),
		say("step.preparing"), either(s.Work != nil, say("run.step"), say("step.ready")),
	}
	c.steps.set(look.Steps(names, step))
}

func (c *card) showTime() {
	const littleTime = 15 * time.Minute
	left, whole := time.Until(c.s.EndsAt), c.s.EndsAt.Sub(c.s.StartedAt)
	c.left.Set(clockOf(c.s))
	look.Reveal(c.meter.Container, timeLeft(c.s) != "" && !c.s.StartedAt.IsZero() && whole > 0)
	tone := look.Accent
	if left <= littleTime {
		tone = look.Caution
	}
	c.meter.Set(float32(left)/float32(max(whole, 1)), tone)
}

func (c *card) showButtons() {
	s := c.s
	ready, ended := s.State == session.Ready, s.State == session.Ended
	_, hasProfile := c.u.config.Profile(s.Profile)
	endless := s.Scheduler.Kind().Local && s.EndsAt.IsZero()
	c.stop.Text, c.again.Text = stopLabel(s), say("card.start-again")
	if unexpected(s) && s.StartedAt.IsZero() {
		c.again.Text = say("card.try-again")
	}
	if s.Work != nil {
		c.again.Text, c.details.Text = say("run.again"), say("run.output")
	}
	for button, visible := range map[*look.Button]bool{
		c.open:    ready,
		c.copy:    ready,
		c.renew:   ready && !s.Attached && !endless && s.Renewal == nil && !c.alertOffers(c.renew.Text),
		c.signIn:  s.State == session.NeedsSignIn,
		c.sbatch:  ended && s.Ending == session.LoginEndedSalloc,
		c.again:   ended && !s.Attached && s.Ending != session.LoginEndedSalloc,
		c.edit:    ended && unexpected(s) && hasProfile,
		c.stop:    !ended && !s.StopWanted,
		c.dismiss: ended || s.StopWanted && offline(s),

		c.cancelRenewal: s.Renewal != nil,
	} {
		look.Reveal(button, visible)
	}
}

func (c *card) alertOffers(action string) bool {
	return slices.ContainsFunc(c.s.Alerts, func(alert session.Alert) bool {
		label, _ := c.u.actions.remedy(c.s, alert.Kind)
		return label == action
	})
}

func (c *card) showPanels() {
	s := c.s
	var panels []fyne.CanvasObject
	if s.Problem != nil {
		if calledOff(s.Problem) {
			panels = append(panels, look.Body(s.Problem.Message))
		} else {
			panels = append(panels, problemPanel(*s.Problem, c.u.offerRow(*s.Problem, func(change settings.Change) { c.u.actions.again(c.s, change) })))
		}
	}
	var renewalNews string
	for _, alert := range s.Alerts {
		if s.Problem != nil && s.Problem.Message == alert.Message {
			continue
		}
		if alert.Kind == session.AlertRenewalReady && s.Renewal != nil {
			renewalNews = alert.Message
			continue
		}
		if alert.Kind.IsNote() {
			panels = append(panels, notePanel(look.Body(alert.Message)))
			continue
		}
		var buttons []fyne.CanvasObject
		// Sign in is the card's own first button.
		if label, act := c.u.actions.remedy(s, alert.Kind); act != nil && alert.Kind != session.AlertSignIn {
			buttons = append(buttons, look.NewButton(label, nil, act))
		}
		panels = append(panels, warningPanel(look.Body(alert.Message), buttons...))
	}
	if s.Renewal != nil {
		panels = append(panels, c.u.actions.renewalPanel(s, renewalNews))
	}
	c.panels.set(panels...)
}
