package work

import (
	"context"
	"reflect"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/status"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// outputView is the part of Details that follows a job's output, under what is wrong with the session.
type outputView struct {
	frame.Frame
	ctx context.Context
	box *fyne.Container
	s   session.Session

	problem, failure frame.Slot
	output           *ui.Text
	scroll           *container.Scroll
	text             string

	// following is the job whose output is being read, and unfollow ends that.
	following string
	unfollow  context.CancelFunc
}

func newOutputView(ctx context.Context, fr frame.Frame, download func(), facts func() string) *outputView {
	d := &outputView{Frame: fr, ctx: ctx, problem: frame.NewSlot(), failure: frame.NewSlot(), output: ui.Code(msg.Text("details.no-output")), unfollow: func() {}}
	d.scroll = container.NewVScroll(ui.Column(0, d.output))
	copyShown := fr.Win.CopyButton(msg.Text("details.copy"), theme.ContentCopyIcon(), func() string { return facts() + "\n" + d.text })
	save := ui.NewButton(msg.Text("row.download"), theme.DownloadIcon(), download)
	save.Hidden = download == nil
	foot := ui.Pad(6, 0, ui.Row(8, ui.Grow(ui.Small(msg.Text("details.bounded"))), copyShown, save))
	d.box = ui.Pad(0, ui.PageMargin, ui.Border(ui.Column(8, d.problem.Container, d.failure.Container), ui.Card(d.scroll), ui.Column(0, foot)))
	return d
}

func (d *outputView) show(s session.Session) {
	before := d.s
	if d.s = s; !reflect.DeepEqual(s.Problem, before.Problem) {
		d.showProblem()
	}
	// Reading would dial, and a lost connection is for the broker or the user to bring back.
	if job := i18n.When(!status.Offline(s), s.JobID); s.Attached {
		d.output.Set(msg.Text("details.attached"))
	} else if job != d.following {
		d.follow(job)
	}
}

// showProblem also gives the cluster's own words, until the job's output takes their place.
func (d *outputView) showProblem() {
	d.problem.Set()
	if d.s.Problem == nil {
		return
	}
	p := *d.s.Problem
	var details []string
	for _, one := range p.All() {
		details = append(details, one.Detail)
	}
	if p.Detail = ""; d.s.State == session.Ended && d.text == "" {
		d.showOutput(i18n.Join("\n", details...))
	} else {
		p.Detail = msg.Tail(details[0], 3, 600)
	}
	d.problem.Set(ui.Panel(ui.Inset, frame.ProblemText(p)))
	d.box.Refresh()
}

// The part of a job's output that Details keeps, and how often it asks for more.
const (
	outputLines    = 300
	outputBytes    = 32 << 10
	outputInterval = 2 * time.Second
)

func (d *outputView) follow(job string) {
	d.unfollow()
	if d.following = job; job == "" {
		return
	}
	ctx, cancel := context.WithCancel(d.ctx)
	d.unfollow = cancel
	d.failure.Set()
	d.read(ctx, -outputBytes, "")
}

// read adds the output from offset on to text, and goes on until the job has ended. A negative offset counts from the end.
func (d *outputView) read(ctx context.Context, offset int64, text string) {
	id := d.s.ID
	frame.Call(d.Win, func() (session.LogChunk, error) {
		return d.Broker.Logs(ctx, d.Broker.Caller(), id, offset)
	}, func(chunk session.LogChunk, err error) {
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			again := ui.NewButton(msg.Text("row.try-again"), nil, func() { d.follow(d.following) })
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
func (d *outputView) readLater(ctx context.Context, offset int64, text string) {
	d.Win.After(outputInterval, func() {
		if ctx.Err() == nil && d.Win.Shown {
			d.read(ctx, offset, text)
		} else if ctx.Err() == nil {
			d.readLater(ctx, offset, text)
		}
	})
}

// showOutput keeps to the end of the output, unless the user has scrolled up.
func (d *outputView) showOutput(raw string) {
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
