package work

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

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
