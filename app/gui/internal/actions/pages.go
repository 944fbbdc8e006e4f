package actions

import (
	"context"
	"errors"
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/status"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/pages"
	"nbferry/app/internal/results"
	"nbferry/app/internal/session"
)

// pageServer lasts from the first page to the app's end.
func (a *Actions) pageServer() *pages.Server {
	if a.pages == nil {
		server := pages.NewServer(a.Win.Computer.Loopback)
		a.pages = server
		a.Win.Go(func() {
			<-a.Win.Ctx.Done()
			server.Close()
		})
	}
	return a.pages
}

// Help opens the guide in the browser, at its first page or at one such as "problems.md#asking-for-help".
func (a *Actions) Help(page string) {
	server := a.pageServer()
	frame.Call(a.Win, func() (string, error) { return server.GuideLink(page) }, func(link string, err error) {
		if a.Win.Report(msg.Text("pages.help-failed"), err); err == nil {
			a.showPage(link, func() {})
		}
	})
}

// showPage offers the link for copying where no browser opens.
func (a *Actions) showPage(link string, shown func()) {
	a.Win.Background(func() error { return a.Win.Computer.OpenBrowser(link) }, func(err error) {
		if err == nil {
			shown()
			return
		}
		copyLink := a.Win.CopyButton(msg.Text("pages.copy-link"), theme.ContentCopyIcon(), func() string {
			shown()
			return link
		})
		body := ui.Column(10, ui.Body(msg.Text("pages.paste-link")), frame.OutputPanel(msg.ProblemOf(err).Detail, 4), ui.Row(0, copyLink))
		a.Win.Ask(msg.Text("pages.no-browser"), body, msg.Text("close"))
	})
}

// ViewResult opens a batch job's executed notebook in the browser, as far as it has got.
func (a *Actions) ViewResult(s session.Session) {
	var link string
	var ended bool
	server := a.pageServer()
	a.fetch(s, "pages.fetching", func(ctx context.Context, job results.Job) error {
		text, stood, err := job.Notebook(ctx)
		if err != nil {
			return err
		}
		page, err := pages.Notebook(text, stood)
		if err != nil {
			return err
		}
		ended = stood.State == session.Ended
		link, err = server.ResultLink(page)
		return errors.Join(err, ctx.Err())
	}, func(err error) {
		if err == nil {
			a.showPage(link, func() { a.markSeen(s.ID, ended) })
			return
		}
		next := ui.NewButton(msg.Text("pages.try-again"), nil, func() { a.ViewResult(s) })
		if slices.Contains(stillToDownload, msg.ProblemOf(err).Code) {
			next = ui.NewButton(msg.Text("row.download"), theme.DownloadIcon(), func() { a.Download(s) })
		}
		a.offerAfter(err, "pages.view-failed", next)
	})
}

// stillToDownload are the reasons for showing no result that another try would not mend.
var stillToDownload = []session.Code{session.ResultNone, session.ResultTooLarge, session.ResultDamaged, session.JobFileMissing, session.JobFileUnreadable}

// Download saves a session's executed notebook and output in a new folder among the user's downloads, and says where.
func (a *Actions) Download(s session.Session) {
	var saved results.Saved
	a.fetch(s, "pages.downloading", func(ctx context.Context, job results.Job) (err error) {
		saved, err = job.Download(ctx, s, results.Downloads(job.Caller.Env.Home))
		return err
	}, func(err error) {
		again := ui.NewButton(msg.Text("pages.try-again"), nil, func() { a.Download(s) })
		switch {
		case saved.Folder == "":
			a.offerAfter(err, "pages.download-failed", again)
		case err == nil:
			// A failed notebook keeps its row, as its log is no result.
			a.markSeen(s.ID, !saved.Unfinished && s.Work != nil)
			a.tellSaved(saved, msg.IfElse(len(saved.Missing) == 0, msg.Text("pages.saved"), msg.Text("pages.saved-part")))
		default:
			if !msg.Cancelled(err) {
				saved.Missing = append(saved.Missing, msg.ProblemOf(err))
			}
			a.tellSaved(saved, msg.Text("pages.saved-part"), again)
		}
	})
}

func (a *Actions) tellSaved(saved results.Saved, title string, answers ...*ui.Button) {
	// A sweep has files and problems for each of its tasks.
	const most = 6
	if more := len(saved.Files) - most; more > 0 {
		saved.Files = append(saved.Files[:most:most], msg.Count("sweep.more-files", more))
	}
	saved.Missing = saved.Missing[max(0, len(saved.Missing)-most):]
	body := ui.Column(10, ui.Body(msg.WithValue("pages.saved-in", saved.Folder)), ui.Panel(ui.Inset, ui.Code(i18n.Join("\n", saved.Files...))))
	if saved.Unfinished {
		body.Add(ui.Body(msg.Text("pages.unfinished")))
	}
	for _, problem := range saved.Missing {
		body.Add(ui.WarningPanel(frame.ProblemText(problem)))
	}
	open := ui.NewButton(msg.Text("pages.open-folder"), theme.FolderOpenIcon(), func() { a.Win.OpenFolder(saved.Folder) }).Primary()
	a.Win.Ask(title, body, msg.Text("close"), append(answers, open)...)
	ui.Focus(a.Win.Canvas(), open)
}

// offerAfter reports a failure with a next step, unless the user ended the attempt.
func (a *Actions) offerAfter(err error, title i18n.ID, next *ui.Button) {
	if !msg.Cancelled(err) {
		a.Win.Ask(msg.Text(title), frame.ProblemText(msg.ProblemOf(err)), msg.Text("close"), next.Primary())
	}
}

// markSeen leaves alone a job that was still running when its files were read, even if it has ended since.
func (a *Actions) markSeen(id session.ID, hadEnded bool) {
	if hadEnded {
		a.MarkSeen(id)
		a.Win.Redraw()
	}
}

// fetch runs work under a dialog that shows how much has come, and can cancel it. A sign-in's questions go over that.
func (a *Actions) fetch(s session.Session, title i18n.ID, work func(context.Context, results.Job) error, done func(error)) {
	c := call{s.ID, "fetch"}
	if a.Win.Raise(); a.pending[c] {
		return
	}
	a.pending[c] = true
	ctx, cancel := context.WithCancel(a.Win.Ctx)
	bar, amount := widget.NewProgressBar(), ui.Small(msg.WithValue("pages.asking", s.Cluster))
	bar.TextFormatter = func() string { return "" }
	dialog := &ui.Dialog{Title: msg.Text(title), Body: ui.Column(8, ui.Body(status.Name(s)).Truncated(), bar, amount)}
	dialog.OnEscape = func() {
		cancel()
		a.Win.Dialogs.Close(dialog)
	}
	stop := ui.NewButton(msg.Text("cancel"), nil, dialog.OnEscape)
	dialog.Buttons, dialog.Focus = []fyne.CanvasObject{stop}, stop
	a.Win.Dialogs.Show(dialog)
	progress := func(come, size int64) {
		a.Win.Post(func() {
			if size == 0 {
				amount.Set(i18n.Bytes(come))
				return
			}
			bar.SetValue(float64(come) / float64(size))
			amount.Set(msg.With("pages.amount", i18n.Args{"Done": i18n.Bytes(come), "Size": i18n.Bytes(size)}))
		})
	}
	a.Win.Background(func() error {
		return work(ctx, results.Job{Broker: a.Broker.Service, Caller: a.Broker.Caller(), ID: s.ID, Progress: progress})
	}, func(err error) {
		delete(a.pending, c)
		dialog.OnEscape()
		done(err)
	})
}
