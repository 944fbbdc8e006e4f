package work

import (
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/status"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook/scheduler"
)

// details shows the facts of one session and follows its job's output, or else what the job has used.
type details struct {
	frame.Frame
	page *frame.Page
	s    session.Session

	facts   frame.Slot
	shown   string
	failure frame.Slot
	// timeline is the scheduler's, as of the state and job in timelineFor.
	timeline    frame.Slot
	timelineFor string
	output      *ui.Text
	scroll      *container.Scroll
	text        string

	tabs  *fyne.Container
	usage *usageView
	// parts has what each tab shows.
	parts            map[*ui.Button]fyne.CanvasObject
	jobTab, usageTab *ui.Button

	// following is the job whose output is being read, and unfollow ends that.
	following string
	unfollow  context.CancelFunc
}

// ShowDetails opens a session's facts and output.
func ShowDetails(fr frame.Frame, s session.Session) {
	d := newDetails(fr, s)
	d.page.Open(nil, d.tabs)
}

// ShowUsage opens Details at what the job has used.
func ShowUsage(fr frame.Frame, s session.Session) {
	fr.Win.Raise()
	d := newDetails(fr, s)
	d.choose(d.usageTab)
	d.page.Open(d.usageTab, d.tabs)
}

func newDetails(fr frame.Frame, s session.Session) *details {
	d := &details{Frame: fr, s: s, facts: frame.NewSlot(), timeline: frame.NewSlot(), failure: frame.NewSlot(), output: ui.Code(msg.Text("details.no-output")), unfollow: func() {}}
	d.scroll = container.NewVScroll(ui.Column(0, d.output))
	copyShown := fr.Win.CopyButton(msg.Text("details.copy"), theme.ContentCopyIcon(), func() string { return d.shown + "\n" + d.text })
	saved := frame.NewSlot()
	save := ui.NewButton(msg.Text("details.save"), theme.DocumentSaveIcon(), func() { d.saveOutput(saved) })
	save.Hidden = s.Attached
	head := ui.Column(10, ui.Card(d.facts.Container), d.timeline.Container, d.failure.Container, ui.Strong(msg.Text("details.output")))
	foot := ui.Column(0, ui.Pad(6, 0, ui.Column(6, saved.Container, ui.Row(8, ui.Grow(ui.Small(msg.Text("details.bounded"))), copyShown, save))))
	job := ui.Pad(0, ui.PageMargin, ui.Border(head, ui.Card(d.scroll), foot))

	d.page = fr.Win.NewPage(status.Name(s))
	d.page.Update, d.usage = d.update, newUsageView(d.page.Ctx, fr)
	d.jobTab, d.usageTab = d.newTab(msg.Text("usage.job-tab")), d.newTab(msg.Text("usage.title"))
	d.parts = map[*ui.Button]fyne.CanvasObject{d.jobTab: job, d.usageTab: ui.Scrolled(d.usage.box)}
	tabs := ui.Pad(3, ui.PageMargin, ui.Row(8, d.jobTab, d.usageTab))
	tabs.Hidden = s.Attached
	d.tabs = ui.Border(tabs, container.NewStack(job, d.parts[d.usageTab]), ui.Column(0))
	d.choose(d.jobTab)
	return d
}

func (d *details) newTab(label string) (tab *ui.Button) {
	tab = ui.NewButton(label, nil, func() {
		d.choose(tab)
		// A focus ring left on the other tab would look like a selection.
		d.Win.Focus(tab)
	})
	return tab
}

func (d *details) choose(chosen *ui.Button) {
	for tab, part := range d.parts {
		tab.Icon, tab.Importance = theme.RadioButtonIcon(), widget.LowImportance
		if tab == chosen {
			tab.Icon, tab.Importance = theme.RadioButtonCheckedIcon(), widget.MediumImportance
		}
		ui.SetVisible(part, tab == chosen)
	}
	d.usage.show(d.s, chosen == d.usageTab)
	d.tabs.Refresh()
}

func (d *details) update() {
	if s, found := d.State.Session(d.s.ID); found {
		d.s = s
	}
	d.showFacts()
	d.usage.show(d.s, d.usage.open)
	// Reading would dial, and a lost connection is for the broker or the user to bring back.
	job := i18n.When(!status.Offline(d.s), d.s.JobID)
	if now := job + " " + string(d.s.State); job != "" && now != d.timelineFor {
		d.timelineFor = now
		d.askHistory()
	}
	if d.s.Attached {
		d.output.Set(msg.Text("details.attached"))
	} else if job != d.following {
		d.follow(job)
	}
}

func (d *details) askHistory() {
	const lastEvents, widest = 6, 110
	id, asked := d.s.ID, d.timelineFor
	frame.Call(d.Win, func() (scheduler.History, error) {
		return d.Broker.History(d.Win.Ctx, d.Broker.Caller(), id)
	}, func(history scheduler.History, _ error) { // The output's own failure says what is wrong.
		if len(history.Events) == 0 || asked != d.timelineFor {
			return
		}
		card := ui.Column(3, ui.Strong(msg.Text("details.timeline")))
		for _, event := range history.Events[max(0, len(history.Events)-lastEvents):] {
			card.Add(ui.Small(i18n.Clip(msg.Printable(event.When+"   "+event.What), widest)).Coloured(ui.Plain).Truncated())
		}
		card.Add(ui.Small(msg.Sentence(i18n.Join(msg.Dot, session.SpellSpent(history)...))))
		d.timeline.Set(ui.Card(card))
		d.tabs.Refresh()
	})
}

func (d *details) showFacts() {
	s := d.s
	address := i18n.When(s.LocalPort != 0 && s.State != session.Ended, "127.0.0.1:"+strconv.Itoa(s.LocalPort))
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
		{"details.state", i18n.Join(msg.Dot, s.State.Label(), status.TimeLeft(s))}, {"details.job", s.JobID}, {"details.node", s.Node},
		{"details.reason", s.Reason}, {"details.expected", i18n.Moment(s.ExpectedStart)},
		{"details.started", i18n.Moment(s.StartedAt)}, {"details.ends", i18n.Moment(ends)}, {"details.address", address},
		{"details.folder", s.Dir}, {"details.account", s.Request.Account}, {"details.request", session.SpellRequest(s.Request)},
	} {
		if fact.value != "" {
			text.WriteString(msg.Text(fact.label) + ": " + fact.value + "\n")
			cells = append(cells, ui.Column(1, ui.Small(msg.Text(fact.label)), ui.Body(i18n.Clip(fact.value, 120))))
		}
	}
	if text.String() == d.shown {
		return
	}
	d.shown = text.String()
	d.facts.Set(ui.Grid(3, cells)...)
}

// The part of a job's output that Details keeps, and how often it asks for more.
const (
	outputLines    = 300
	outputBytes    = 32 << 10
	outputInterval = 2 * time.Second
)

func (d *details) follow(job string) {
	d.unfollow()
	if d.following = job; job == "" {
		return
	}
	ctx, cancel := context.WithCancel(d.page.Ctx)
	d.unfollow = cancel
	d.failure.Set()
	d.read(ctx, -outputBytes, "")
}

// read adds the output from offset on to text, and goes on until the job has ended. A negative offset counts from the end.
func (d *details) read(ctx context.Context, offset int64, text string) {
	id := d.s.ID
	frame.Call(d.Win, func() (session.LogChunk, error) {
		return d.Broker.Logs(ctx, d.Broker.Caller(), id, offset)
	}, func(chunk session.LogChunk, err error) {
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			again := ui.NewButton(msg.Text("card.try-again"), nil, func() { d.follow(d.following) })
			d.failure.Set(ui.WarningPanel(ui.Body(msg.ProblemOf(err).Message), again))
			return
		}
		text = msg.Tail(text+chunk.Text, outputLines, outputBytes)
		if d.showOutput(text); chunk.More {
			d.readLater(ctx, -outputBytes, "") // A job that prints faster than it is read is caught up with by skipping to the end.
		} else if !chunk.Ended {
			d.readLater(ctx, chunk.Next, text)
		}
	})
}

// readLater waits between two reads, and for as long as the window is hidden.
func (d *details) readLater(ctx context.Context, offset int64, text string) {
	d.Win.After(outputInterval, func() {
		if ctx.Err() == nil && d.Win.Shown {
			d.read(ctx, offset, text)
		} else if ctx.Err() == nil {
			d.readLater(ctx, offset, text)
		}
	})
}

// showOutput keeps to the end of the output, unless the user has scrolled up.
func (d *details) showOutput(raw string) {
	text := i18n.FromJob(strings.TrimRight(msg.Printable(raw), "\n"))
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

// saveOutput puts all that a session has printed so far into a file on this computer, and tells how that went in outcome.
func (d *details) saveOutput(outcome frame.Slot) {
	id := d.s.ID
	forms.ChooseFileToSave(d.Win, "nbferry-"+string(id)+".txt", func(path string) {
		outcome.Note(msg.Text("details.saving"))
		d.Win.Background(func() error { return d.writeOutput(id, path) }, func(err error) {
			if outcome.Fail(err); err == nil {
				outcome.Note(msg.WithValue("files.saved", path))
			}
		})
	})
}

// writeOutput reads before it writes, so that a cluster that is out of reach empties no file. It blocks.
func (d *details) writeOutput(id session.ID, path string) error {
	chunk, err := d.Broker.Logs(d.Win.Ctx, d.Broker.Caller(), id, 0)
	if err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return msg.FileProblem("files.unwritable", path, err)
	}
	for err == nil {
		if _, err = io.WriteString(file, chunk.Text); err != nil || !chunk.More {
			return msg.FileProblem("files.unwritable", path, errors.Join(err, file.Close()))
		}
		// The broker answers one who follows the output with nothing while the connection is down.
		from := chunk.Next
		if chunk, err = d.Broker.Logs(d.Win.Ctx, d.Broker.Caller(), id, from); err == nil && chunk.Next == from {
			err = &session.Problem{Message: msg.Text("details.cut-short"), Hint: msg.Text("details.cut-short-hint")}
		}
	}
	_ = file.Close() // The failure before it says more.
	return err
}
