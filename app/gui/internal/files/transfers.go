package files

import (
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
)

// finishedShown is how many of the copies that need nothing more keep a card, and namesShown how many files a card names.
const finishedShown, namesShown = 3, 2

func needsUser(t session.Transfer) bool {
	return t.State == session.TransferAsking || t.State == session.TransferNeedsSignIn || t.State == session.TransferFailed
}

func finished(t session.Transfer) bool { return t.State.Over() && !needsUser(t) }

// transferList has a card for each copy, on whichever cluster, with the newest first.
type transferList struct {
	frame.Frame
	box, column *fyne.Container
	hint        *ui.Text
	clear       *ui.Button
	cards       map[session.TransferID]*card
	// starting counts the copies that have been asked for and are not yet listed.
	starting int
	// over has the copies that were so at the last update, and uploadEnded is told of each new one.
	over        map[session.TransferID]bool
	uploadEnded func(session.Transfer)
}

func newTransferList(fr frame.Frame, uploadEnded func(session.Transfer)) *transferList {
	l := &transferList{Frame: fr, column: ui.Column(6), hint: ui.Small(""), uploadEnded: uploadEnded}
	l.clear = ui.NewButton("", nil, func() {
		for _, t := range l.State.Snapshot.Transfers {
			if finished(t) {
				l.cancel(t.ID)
			}
		}
	}).Link()
	l.box = ui.Column(0, ui.Pad(6, ui.PageMargin, ui.Column(6, l.hint, l.column, ui.Column(0, ui.Row(0, l.clear)))))
	return l
}

func (l *transferList) update() {
	cards, over := map[session.TransferID]*card{}, map[session.TransferID]bool{}
	var boxes []fyne.CanvasObject
	var done int
	for _, t := range slices.Backward(l.State.Snapshot.Transfers) {
		if over[t.ID] = t.State.Over(); over[t.ID] && !l.over[t.ID] && t.Direction == session.Upload {
			l.uploadEnded(t)
		}
		if finished(t) {
			if done++; done > finishedShown {
				continue
			}
		}
		c := l.cards[t.ID]
		if c == nil {
			c = newCard(l)
		}
		c.show(t)
		cards[t.ID], boxes = c, append(boxes, c.box)
	}
	l.cards, l.over, l.column.Objects = cards, over, boxes
	l.clear.Offer(i18n.When(done > 1, msg.Count("transfer.clear", done)))
	l.hint.Set(msg.IfElse(l.starting > 0, i18n.Text("copy.preparing"), i18n.When(boxes == nil, msg.Text("folder.drop-hint"))))
	ui.Arrange(l.column)
}

// cancel also takes a copy that is over off the list.
func (l *transferList) cancel(id session.TransferID) {
	l.Win.Try("transfer.cancel-failed", func() error { return unlessGone(l.Broker.CancelTransfer(l.Win.Ctx, id)) })
}

func (l *transferList) resume(id session.TransferID, existing session.OnExisting) {
	l.Win.Try("transfer.resume-failed", func() error {
		return frame.ErrorOf(l.Broker.ResumeTransfer(l.Win.Ctx, l.Broker.Caller(), id, existing))
	})
}

func unlessGone(_ session.Transfer, err error) error {
	if err != nil && msg.ProblemOf(err).Code == session.UnknownTransfer {
		return nil
	}
	return err
}

// A card's buttons last as long as it does, so that progress takes neither a click nor the keyboard from them.
type card struct {
	list *transferList
	box  *fyne.Container
	t    session.Transfer
	// pressedAt is when a button was last pressed. Another is often in its place a moment later.
	pressedAt time.Time

	mark              *widget.Icon
	name, line, names *ui.Text
	bar               *ui.Progress
	next, last        *ui.Button
	which             *ui.Button
	answers           *fyne.Container
}

func newCard(l *transferList) *card {
	c := &card{list: l, mark: widget.NewIcon(nil), name: ui.Strong(""), line: ui.Body(""), names: ui.Small(""), bar: ui.NewProgress()}
	button := func(label string, do func()) *ui.Button {
		return ui.NewButton(label, nil, func() {
			if time.Since(c.pressedAt) > actions.DoubleClickTime {
				c.pressedAt = time.Now()
				do()
			}
		})
	}
	answer := func(label i18n.ID, existing session.OnExisting) *ui.Button {
		return button(msg.Text(label), func() { l.resume(c.t.ID, existing) })
	}
	c.next, c.last = button("", c.goOn), button("", func() { l.cancel(c.t.ID) }).Link()
	c.which = ui.NewButton("", nil, c.showFiles).Link()
	c.answers = ui.Row(8, answer("transfer.keep-both", session.KeepBoth).Primary(), answer("transfer.keep-existing", session.KeepExisting), answer("transfer.replace", session.Replace))
	const indent = 26
	c.box = ui.TightCard(ui.Column(2, ui.Row(8, c.mark, ui.Grow(c.name), c.next, c.last),
		ui.Indent(indent, ui.Column(3, c.line, ui.Row(0, ui.Grow(c.names), c.which), c.answers, c.bar.Container, ui.Strut(fyne.Size{})))))
	return c
}

func (c *card) show(t session.Transfer) {
	before := c.t
	c.t = t
	icon, tone, next := theme.UploadIcon(), ui.Accent, ""
	if t.Direction == session.Download {
		icon = theme.DownloadIcon()
	}
	switch t.State {
	case session.TransferAsking:
		icon, tone = theme.QuestionIcon(), ui.Caution
	case session.TransferNeedsSignIn:
		icon, tone, next = theme.LoginIcon(), ui.Caution, msg.Text("row.sign-in")
	case session.TransferFailed:
		icon, tone, next = theme.ErrorIcon(), ui.Bad, msg.Text("row.try-again")
	case session.TransferDone:
		icon, tone, next = theme.ConfirmIcon(), ui.Good, i18n.When(t.Direction == session.Download, msg.Text("transfer.show"))
	case session.TransferCancelled:
		tone = ui.Quiet
	}
	if t.State != before.State {
		c.mark.SetResource(theme.NewColoredResource(icon, tone))
	}
	c.name.Set(forms.ShownName(status.TransferName(t)))
	c.line.Coloured(map[bool]ui.Tone{true: tone, false: ui.Plain}[needsUser(t)]).Set(status.TransferLine(t))
	c.next.Offer(next)
	c.last.Offer(msg.IfElse(t.State.Over(), msg.Text("transfer.dismiss"), msg.Text("cancel")))
	ui.SetVisible(c.answers, t.State == session.TransferAsking)
	c.bar.Set(!t.State.Over() && t.Progress.TotalFiles > 0 && t.State != session.TransferAsking, t.Progress.Fraction())
	c.showNames()
}

// showNames names the first files that are asked about or were skipped, or else where the copy goes.
func (c *card) showNames() {
	var lines []string
	var more bool
	switch t := c.t; t.State {
	case session.TransferAsking:
		for _, name := range t.Existing.First[:min(len(t.Existing.First), namesShown)] {
			lines = append(lines, forms.ShortName(name, 70))
		}
		more = t.Existing.Count > len(lines)
	case session.TransferFailed:
		for _, file := range t.Skipped.First[:min(len(t.Skipped.First), namesShown)] {
			lines = append(lines, forms.ShortName(file.Path, 40)+msg.Dot+msg.Printable(file.Reason))
		}
		more = t.Skipped.Count > 0 || t.Problem != nil && t.Problem.Detail != ""
	default:
		lines = []string{msg.WithValue("transfer.into", forms.ShortName(t.Destination, 64))}
	}
	c.names.Set(i18n.Join("\n", lines...))
	c.which.Offer(i18n.When(more, msg.Text("row.details")))
}

func (c *card) goOn() {
	if c.t.State == session.TransferDone {
		c.list.Win.OpenFolder(c.t.Destination)
	} else {
		c.list.resume(c.t.ID, session.AskFirst)
	}
}

func (c *card) showFiles() {
	t, win := c.t, c.list.Win
	body := ui.Column(10, ui.Body(status.TransferLine(t)), forms.NameList(t.Existing.First, t.Existing.Count))
	var show []*ui.Button
	if t.State == session.TransferFailed && t.Problem != nil {
		body = ui.Column(10, frame.ProblemText(*t.Problem), forms.SkippedList(t.Skipped))
		if t.Direction == session.Download {
			show = append(show, ui.NewButton(msg.Text("transfer.show"), nil, func() { win.OpenFolder(t.Destination) }))
		}
	}
	win.Ask(forms.ShownName(status.TransferName(t)), body, msg.Text("close"), show...)
}
