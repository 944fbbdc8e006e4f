package gui

import (
	"context"
	"strconv"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook/scheduler"
)

// The part of a job's output that Details keeps, and how often it asks for more.
const (
	outputLines    = 300
	outputBytes    = 32 << 10
	outputInterval = 2 * time.Second
)

// details shows the facts of one session and follows its job's output, or else what the job has used.
type details struct {
	u    *ui
	page *page
	s    session.Session

	facts   slot
	shown   string
	failure slot
	// timeline is the scheduler's, as of the state and job in told.
	timeline slot
	told     string
	output   *look.Text
	scroll   *container.Scroll
	text     string

	run *wholeRun
	// parts has what each tab shows.
	parts            map[*look.Button]fyne.CanvasObject
	jobTab, usageTab *look.Button

	// following is the job whose output is being read, and unfollow ends that.
	following string
	unfollow  context.CancelFunc
}

func newDetails(u *ui, s session.Session) *details {
	d := &details{u: u, s: s, facts: newSlot(), timeline: newSlot(), failure: newSlot(), output: look.Code(say("details.no-output")), unfollow: func() {}}
	d.scroll = container.NewVScroll(look.Column(0, d.output))
	copyShown := u.copyButton(say("details.copy"), theme.ContentCopyIcon(), func() string { return d.shown + "\n" + d.text })
	saved := newSlot()
	save := look.NewButton(say("details.save"), theme.DocumentSaveIcon(), func() { u.saveOutput(d.s, saved) })
	save.Hidden = s.Attached
	head := look.Column(10, look.Card(d.facts.Container), d.timeline.Container, d.failure.Container, look.Strong(say("details.output")))
	foot := look.Column(0, look.Pad(6, 0, look.Column(6, saved.Container, look.Row(8, look.Grow(look.Small(say("details.bounded"))), copyShown, save))))
	job := look.Pad(0, pageMargin, edges(head, look.Card(d.scroll), foot))

	ctx, cancel := context.WithCancel(u.ctx)
	d.run = newWholeRun(ctx, u)
	d.jobTab, d.usageTab = d.newTab(say("usage.job-tab")), d.newTab(say("usage.title"))
	d.parts = map[*look.Button]fyne.CanvasObject{d.jobTab: job, d.usageTab: scrolled(d.run.box)}
	tabs := look.Pad(3, pageMargin, look.Row(8, d.jobTab, d.usageTab))
	tabs.Hidden = s.Attached
	d.page = u.window.frame(&page{update: d.update, leave: func() {
		d.unfollow()
		cancel()
	}}, nameOf(s), edges(tabs, container.NewStack(job, d.parts[d.usageTab]), look.Column(0)))
	d.choose(d.jobTab)
	return d
}

func (d *details) newTab(label string) (tab *look.Button) {
	tab = look.NewButton(label, nil, func() {
		d.choose(tab)
		// A ring left on the other tab would look like a choice.
		d.u.window.focus(tab)
	})
	return tab
}

func (d *details) choose(chosen *look.Button) {
	for tab, part := range d.parts {
		tab.Icon, tab.Importance = theme.RadioButtonIcon(), widget.LowImportance
		if tab == chosen {
			tab.Icon, tab.Importance = theme.RadioButtonCheckedIcon(), widget.MediumImportance
		}
		look.Reveal(part, tab == chosen)
	}
	d.run.show(d.s, chosen == d.usageTab)
	d.page.content.Refresh()
}

func (d *details) update() {
	if s, found := d.u.session(d.s.ID); found {
		d.s = s
	}
	d.showFacts()
	d.run.show(d.s, d.run.open)
	// Reading would dial, and a lost link is for the broker or the user to bring back.
	job := d.s.JobID
	if offline(d.s) {
		job = ""
	}
	if now := job + " " + string(d.s.State); job != "" && now != d.told {
		d.told = now
		d.askHistory()
	}
	if d.s.Attached {
		d.output.Set(say("details.attached"))
	} else if job != d.following {
		d.follow(job)
	}
}

func (d *details) askHistory() {
	const lastEvents, widest = 6, 110
	var history scheduler.History
	id, asked := d.s.ID, d.told
	d.u.background(func() (err error) {
		history, err = d.u.service.History(d.u.ctx, d.u.caller(), id)
		return err
	}, func(error) { // The output's own failure says what is wrong.
		if len(history.Events) == 0 || asked != d.told {
			return
		}
		card := look.Column(3, look.Strong(say("details.timeline")))
		for _, event := range history.Events[max(0, len(history.Events)-lastEvents):] {
			card.Add(look.Small(i18n.Clip(printable(event.When+"   "+event.What), widest)).In(look.Plain).Clipped())
		}
		card.Add(look.Small(sentence(join(dot, session.SpellSpent(history)...))))
		d.timeline.set(look.Card(card))
		d.page.content.Refresh()
	})
}

func (d *details) showFacts() {
	s := d.s
	var address string
	if s.LocalPort != 0 && s.State != session.Ended {
		address = "127.0.0.1:" + strconv.Itoa(s.LocalPort)
	}
	ends := s.EndsAt
	if s.State == session.Ended {
		ends = s.EndedAt
	}
	var text strings.Builder
	var cells []fyne.CanvasObject
	for _, fact := range []struct {
		label i18n.ID
		value string
	}{
		{"details.state", join(dot, s.State.Label(), timeLeft(s))}, {"details.job", s.JobID}, {"details.node", s.Node},
		{"details.reason", s.Reason}, {"details.expected", i18n.Moment(s.ExpectedStart)},
		{"details.started", i18n.Moment(s.StartedAt)}, {"details.ends", i18n.Moment(ends)}, {"details.address", address},
		{"details.folder", s.Dir}, {"details.account", s.Request.Account}, {"details.request", session.SpellRequest(s.Request)},
	} {
		if fact.value != "" {
			text.WriteString(say(fact.label) + ": " + fact.value + "\n")
			cells = append(cells, look.Column(1, look.Small(say(fact.label)), look.Body(i18n.Clip(fact.value, 120))))
		}
	}
	if text.String() == d.shown {
		return
	}
	d.shown = text.String()
	d.facts.set(look.Grid(3, cells)...)
}

func (d *details) follow(job string) {
	d.unfollow()
	if d.following = job; job == "" {
		return
	}
	ctx, cancel := context.WithCancel(d.u.ctx)
	d.unfollow = cancel
	d.failure.set()
	id := d.s.ID
	d.u.background(func() error { return d.read(ctx, id) }, func(err error) {
		if err != nil && ctx.Err() == nil {
			again := look.NewButton(say("card.try-again"), nil, func() { d.follow(d.following) })
			d.failure.set(warningPanel(look.Body(problemOf(err).Message), again))
		}
	})
}

// read follows the output until the job has ended. It blocks.
func (d *details) read(ctx context.Context, id session.ID) error {
	var text string
	for offset := int64(-outputBytes); ; {
		chunk, err := d.u.service.Logs(ctx, d.u.caller(), id, offset)
		if err != nil {
			return err
		}
		if offset < 0 {
			text = ""
		}
		text = tail(text+chunk.Text, outputLines, outputBytes)
		latest, visible := text, make(chan bool, 1)
		d.u.post(func() {
			if ctx.Err() == nil {
				d.showOutput(latest)
			}
			visible <- d.u.window.shown
		})
		if chunk.Ended && !chunk.More {
			return nil
		}
		// A job that prints faster than it is read is caught up with by skipping to the end.
		if offset = chunk.Next; chunk.More {
			offset = -outputBytes
		}
		if !d.rest(ctx, visible) {
			return ctx.Err()
		}
	}
}

// rest waits between two reads, and for as long as the window is hidden.
func (d *details) rest(ctx context.Context, visible chan bool) bool {
	for sleep(ctx, outputInterval) {
		select {
		case <-ctx.Done():
			return false
		case shown := <-visible:
			if shown {
				return true
			}
		}
		d.u.post(func() { visible <- d.u.window.shown })
	}
	return false
}

// showOutput keeps to the end of the output, unless the user has scrolled up.
func (d *details) showOutput(raw string) {
	text := i18n.FromJob(strings.TrimRight(printable(raw), "\n"))
	if text == d.text || text == "" {
		return
	}
	const slack = 24
	atEnd := d.scroll.Offset.Y+d.scroll.Size().Height+slack >= d.output.Size().Height
	d.text = text
	d.output.Set(text)
	d.scroll.Refresh()
	if atEnd {
		d.scroll.ScrollToBottom()
	}
}
