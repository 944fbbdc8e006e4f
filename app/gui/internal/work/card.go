package work

import (
	"reflect"
	"slices"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"nbferry/app/gui/internal/actions"
	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/status"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook/scheduler"
)

// card shows one session. Its buttons last as long as it does, so that they keep the keyboard's focus.
type card struct {
	frame.Frame
	actions    *actions.Actions
	startAgain func(session.Session, settings.Change)

	box *fyne.Container
	s   session.Session

	mark                             *widget.Icon
	state, name, left, status, facts *ui.Text
	meter                            *ui.Meter
	steps, panels                    frame.Slot
	gauges                           *gauges
	ports                            *portList

	open, signIn, sbatch, again, edit, copy, details, renew, cancelRenewal, stop, dismiss *ui.Button
}

func newCard(fr frame.Frame, a *actions.Actions, edit func(settings.Profile), again func(session.Session, settings.Change)) *card {
	c := &card{
		Frame: fr, actions: a, startAgain: again, mark: widget.NewIcon(nil), meter: ui.NewMeter(), steps: frame.NewSlot(), panels: frame.NewSlot(),
		state: ui.Strong("").NoWrap(), name: ui.Body("").Truncated(), left: ui.Body("").NoWrap(),
		status: ui.Body(""), facts: ui.Small(""), gauges: newGauges(fr), ports: newPortList(fr.Win, fr.Broker),
	}
	c.open = ui.NewButton(msg.Text("card.open"), nil, func() { a.Open(c.s.ID) }).Primary()
	c.signIn = ui.NewButton(msg.Text("card.sign-in"), nil, func() { a.SignIn(c.s.ID) }).Primary()
	c.sbatch = ui.NewButton(msg.Text("card.use-sbatch"), nil, func() { again(c.s, settings.Change{"submit": string(scheduler.SubmitBatch)}) }).Primary()
	c.again = ui.NewButton(msg.Text("card.try-again"), nil, func() { again(c.s, nil) })
	c.edit = ui.NewButton(msg.Text("card.edit"), nil, func() {
		if profile, found := fr.State.Settings.Profile(c.s.Profile); found {
			edit(profile)
		}
	})
	c.copy = ui.NewButton(msg.Text("card.copy-link"), nil, func() { a.CopyLink(c.s.ID, c.copy) })
	c.renew = ui.NewButton(msg.Text("card.renew"), nil, func() { a.Renew(c.s.ID) })
	c.cancelRenewal = ui.NewButton(msg.Text("renewal.cancel"), nil, func() { a.CancelRenewal(c.s.ID) })
	c.stop = ui.NewButton("", nil, func() { a.StopFromCard(c.s) })
	c.dismiss = ui.NewButton(msg.Text("card.dismiss"), nil, func() { a.Dismiss(c.s) })
	c.details = ui.NewButton(msg.Text("card.details"), nil, func() { ShowDetails(fr, c.s) })

	c.box = ui.Card(ui.Column(9,
		ui.Row(8, c.mark, c.state, ui.Grow(ui.Pad(0, 4, c.name)), c.left, c.meter.Container),
		c.status, c.steps.Container, c.facts, c.gauges.box, c.ports.box, c.panels.Container,
		ui.Row(8, c.open, c.signIn, c.sbatch, c.again, c.edit, c.copy, c.details, c.ports.button, c.renew, c.cancelRenewal, ui.Grow(), c.stop, c.dismiss)))
	return c
}

func (c *card) show(s session.Session) {
	before := c.s
	c.gauges.show(s)
	if reflect.DeepEqual(s, before) && timeText(s) == c.left.String() {
		return
	}
	c.s = s
	icon, tone := markOf(s)
	c.mark.Resource = theme.NewColoredResource(icon, tone)
	c.state.Coloured(tone).Set(msg.IfElse(s.Ending == session.Finished, msg.Text("run.finished"), s.State.Label()))
	c.name.Set(i18n.Join(msg.Dot, status.Name(s), status.Place(s)))
	c.status.Set(status.Line(s))
	c.facts.Set(i18n.Join("\n", factsOf(s), workFacts(s)))
	c.ports.show(s)
	c.showTime()
	c.showButtons()
	c.showSteps()
	if status.StopLabel(s) != status.StopLabel(before) || !slices.Equal(s.Alerts, before.Alerts) ||
		!reflect.DeepEqual(s.Renewal, before.Renewal) || !reflect.DeepEqual(s.Problem, before.Problem) {
		c.showPanels()
	}
	c.box.Refresh()
}

func (c *card) showSteps() {
	s, step := c.s, status.Step(c.s)
	if step < 0 {
		c.steps.Set()
		return
	}
	names := []string{
		msg.IfElse(step == 0, s.State.Label(), msg.Text("step.signed-in")),
		msg.IfElse(s.Scheduler.Kind().Local, msg.Text("step.sent"), msg.Text("step.queued")),
		msg.Text("step.preparing"), msg.IfElse(s.Work != nil, msg.Text("run.step"), msg.Text("step.ready")),
	}
	c.steps.Set(ui.Steps(names, step))
}

func (c *card) showTime() {
	const littleTime = 15 * time.Minute
	left, whole := time.Until(c.s.EndsAt), c.s.EndsAt.Sub(c.s.StartedAt)
	c.left.Set(timeText(c.s))
	ui.SetVisible(c.meter.Container, status.TimeLeft(c.s) != "" && !c.s.StartedAt.IsZero() && whole > 0)
	tone := ui.Accent
	if left <= littleTime {
		tone = ui.Caution
	}
	c.meter.Set(float32(left)/float32(max(whole, 1)), tone)
}

func (c *card) showButtons() {
	s := c.s
	ready, ended := s.State == session.Ready, s.State == session.Ended
	_, hasProfile := c.State.Settings.Profile(s.Profile)
	unlimited := s.Scheduler.Kind().Local && s.EndsAt.IsZero()
	c.stop.Text, c.again.Text = status.StopLabel(s), msg.IfElse(status.Failed(s) && s.StartedAt.IsZero(), msg.Text("card.try-again"), msg.Text("card.start-again"))
	if s.Work != nil {
		c.again.Text, c.details.Text = msg.Text("run.again"), msg.Text("run.output")
	}
	for button, visible := range map[*ui.Button]bool{
		c.open:    ready,
		c.copy:    ready,
		c.renew:   ready && !s.Attached && !unlimited && s.Renewal == nil && !c.alertOffers(c.renew.Text),
		c.signIn:  s.State == session.NeedsSignIn,
		c.sbatch:  ended && s.Ending == session.LoginEndedSalloc,
		c.again:   ended && !s.Attached && s.Ending != session.LoginEndedSalloc,
		c.edit:    ended && status.Failed(s) && hasProfile,
		c.stop:    !ended && !s.StopWanted,
		c.dismiss: ended || s.StopWanted && status.Offline(s),

		c.cancelRenewal: s.Renewal != nil,
	} {
		ui.SetVisible(button, visible)
	}
}

func (c *card) alertOffers(action string) bool {
	return slices.ContainsFunc(c.s.Alerts, func(alert session.Alert) bool {
		label, _ := c.actions.ForAlert(c.s, alert.Kind)
		return label == action
	})
}

func (c *card) showPanels() {
	s := c.s
	var panels []fyne.CanvasObject
	if p := s.Problem; p != nil && msg.Cancelled(p) {
		panels = append(panels, ui.Body(p.Message))
	} else if p != nil {
		panels = append(panels, frame.ProblemPanel(*p, forms.OfferRow(c.Win, *p, func(change settings.Change) { c.startAgain(c.s, change) })))
	}
	var renewalReady string
	for _, alert := range s.Alerts {
		switch label, act := c.actions.ForAlert(s, alert.Kind); {
		case s.Problem != nil && s.Problem.Message == alert.Message:
		case alert.Kind == session.AlertRenewalReady && s.Renewal != nil:
			renewalReady = alert.Message
		case alert.Kind.IsNote():
			panels = append(panels, ui.NotePanel(ui.Body(alert.Message)))
		case act == nil || alert.Kind == session.AlertSignIn: // Sign in is the card's own first button.
			panels = append(panels, ui.WarningPanel(ui.Body(alert.Message)))
		default:
			panels = append(panels, ui.WarningPanel(ui.Body(alert.Message), ui.NewButton(label, nil, act)))
		}
	}
	if s.Renewal != nil {
		panels = append(panels, c.renewalPanel(s, renewalReady))
	}
	c.panels.Set(panels...)
}

// renewalPanel tells of a session's next job. With a message, that job is ready and waits for the user's yes.
func (c *card) renewalPanel(s session.Session, message string) fyne.CanvasObject {
	r := s.Renewal
	text := ui.Column(3, ui.Strong(i18n.Join(msg.Dot, msg.WithValue("card.renewal", r.State.Label()), msg.IfValue("card.job", r.JobID))), ui.Small(session.SpellResources(r.Request)))
	if message != "" {
		label, act := c.actions.ForAlert(s, session.AlertRenewalReady)
		text.Add(ui.Body(message))
		return ui.WarningPanel(text, ui.NewButton(label, nil, act))
	}
	text.Add(ui.Body(status.Line(session.Session{State: r.State, Status: r.Status})))
	text.Add(ui.Body(msg.Text("renew.explain") + " " + msg.Text("renew.variables")))
	return ui.NotePanel(text)
}

// marks give each kind of state a shape as well as a colour. A state with none is one of waiting.
var marks = map[session.State]struct {
	icon fyne.ThemeIconName
	tone ui.Tone
}{
	session.Ready:        {theme.IconNameConfirm, ui.Good},
	session.Running:      {theme.IconNameMediaPlay, ui.Good},
	session.Suspended:    {theme.IconNameMediaPause, ui.Caution},
	session.Unresponsive: {theme.IconNameWarning, ui.Caution},
	session.Reconnecting: {theme.IconNameViewRefresh, ui.Caution},
	session.NeedsSignIn:  {theme.IconNameLogin, ui.Caution},
	session.Stopping:     {theme.IconNameMediaStop, ui.Quiet},
	session.Ended:        {theme.IconNameMediaStop, ui.Quiet},
}

func markOf(s session.Session) (fyne.Resource, ui.Tone) {
	switch mark, found := marks[s.State]; {
	case s.State == session.Ended && status.Failed(s):
		return theme.ErrorIcon(), ui.Bad
	case (s.State == session.Ended || s.State == session.Stopping) && s.Ending == session.Finished:
		return theme.ConfirmIcon(), ui.Good
	case found:
		return theme.Icon(mark.icon), mark.tone
	}
	return theme.HistoryIcon(), ui.Accent
}

func factsOf(s session.Session) string {
	if s.State == session.Ended {
		return ""
	}
	queue, busy := i18n.When(s.State == session.Submitting, s.Estimate), i18n.When(s.Busy, msg.Text("card.busy"))
	if s.State == session.Queued {
		queue = i18n.Join(msg.Dot, msg.IfValue("card.expected", i18n.Moment(s.ExpectedStart)), msg.IfValue("card.reason", s.Reason))
	}
	return i18n.Join(msg.Dot, queue, session.SpellResources(s.Request), session.SpellCards(s.GPUs), msg.IfValue("card.folder", s.Dir), session.SpellIdleStop(s.Request), busy)
}

func timeText(s session.Session) string {
	return msg.IfElse(s.State == session.Ended, i18n.Moment(s.EndedAt), status.TimeLeft(s))
}

// workFacts say what a batch job runs, and where it writes.
func workFacts(s session.Session) string {
	w := s.Work
	if w == nil {
		return ""
	}
	files := []string{msg.IfValue("run.output-in", w.Output), msg.IfValue("run.errors-in", w.Errors), msg.IfValue("run.result-in", w.Result)}
	return msg.Printable(i18n.Join("\n", append(files, w.Notes...)...))
}

// usualPorts are the programs that are offered by name.
var usualPorts = []struct {
	name   string
	number int
}{{"TensorBoard", 6006}, {"Dask", 8787}}
