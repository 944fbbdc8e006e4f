package actions

import (
	"maps"
	"path/filepath"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/status"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// Syncing is how the round stands that this window waits for in that folder, or nil. A project with no session is in no snapshot.
func (a *Actions) Syncing(folder string) *session.Project { return a.syncing[folder] }

// SyncNow brings a project into step, and says what that did. The request names the project whose folder is given.
func (a *Actions) SyncNow(r session.SyncRequest, folder string) {
	if a.Syncing(folder) == nil {
		a.sync(r, folder, func(report session.SyncReport) { a.showReport(r, report) })
	}
}

// Answer is Sync with an answer, or with none another try. Where a session names the project, its row tells the rest.
func (a *Actions) Answer(r session.SyncRequest, folder string, answer session.ProjectAnswer) {
	plain := r
	r.Answer = answer
	a.sync(r, folder, func(report session.SyncReport) {
		if r.ID == "" && answer != session.AnswerSeen {
			a.showReport(plain, report)
		}
	})
}

func (a *Actions) sync(r session.SyncRequest, folder string, done func(session.SyncReport)) {
	round := &session.Project{State: session.ProjectComparing, Status: i18n.Text("project.comparing")}
	a.syncing[folder] = round
	a.Win.Redraw()
	frame.Call(a.Win, func() (session.SyncReport, error) {
		caller := a.Broker.Caller()
		caller.Progress = func(s session.Session) {
			a.Win.Post(func() {
				if s.Project != nil && s.Project.State.Busy() {
					*round = *s.Project
					a.Win.Redraw()
				}
			})
		}
		return a.Broker.Sync(a.Win.Ctx, caller, r)
	}, func(report session.SyncReport, err error) {
		if a.syncing[folder] == round {
			delete(a.syncing, folder)
		}
		a.Win.Redraw()
		if a.Win.Report(msg.Text("project.sync-failed"), err); err == nil {
			done(report)
		}
	})
}

func (a *Actions) showReport(r session.SyncRequest, report session.SyncReport) {
	if report.Question != nil {
		a.AskAboutProject(r, report.Project)
		return
	}
	counted := func(id i18n.ID, paths session.Paths) string {
		return i18n.When(paths.Count > 0, msg.Count(id, paths.Count))
	}
	done := i18n.Join(" ", counted("project.sent", report.Sent), counted("project.fetched", report.Fetched), counted("project.trashed", report.Trashed))
	var dialog *ui.Dialog
	details := forms.ProjectDetails(report.Project, func(answer session.ProjectAnswer) {
		a.Win.Dialogs.Close(dialog)
		a.Answer(r, report.Folder, answer)
	})
	line := i18n.When(report.Problem == nil, i18n.Join(" ", msg.Printable(report.Status), msg.IfElse(done == "", msg.Text("project.nothing"), done)))
	dialog = a.Win.Ask(projectName(report.Project), ui.Column(10, ui.Body(line), details), msg.Text("close"),
		ui.NewButton(msg.Text("project.show"), nil, func() { a.Win.OpenFolder(report.Folder) }))
}

func projectName(p session.Project) string {
	return msg.WithValue("project.named", forms.ShortName(filepath.Base(p.Folder), 40))
}

// A projectQuestion is one that has been put to the user. Its dialog may have been closed since.
type projectQuestion struct {
	code   session.Code
	dialog *ui.Dialog
}

// AskAboutProject puts a project's question. To dismiss one that holds a start back is to end that start.
func (a *Actions) AskAboutProject(r session.SyncRequest, p session.Project) {
	q := p.Question
	if q == nil {
		return
	}
	var answers []*ui.Button
	for i := len(q.Choices) - 1; i >= 0; i-- {
		choice := q.Choices[i]
		answer := ui.NewButton(choice.Label, nil, func() { a.Answer(r, p.Folder, choice.Answer) })
		answer.SetPrimary(i == 0)
		answers = append(answers, answer)
	}
	s, _ := a.State.Session(r.ID)
	body := ui.Column(10, ui.Strong(msg.Printable(q.Message)), largeList(q.Large), ui.Body(msg.Printable(q.Hint)),
		ui.Small(i18n.When(status.Held(&s), msg.Text("project.holds-start"))))
	a.Win.Dialogs.Close(a.questions[r.ID].dialog)
	dialog := a.Win.Ask(projectName(p), body, msg.Text("project.not-now"), answers...)
	dialog.OnEscape = func() {
		a.Win.Dialogs.Close(dialog)
		if s, _ := a.State.Session(r.ID); status.Held(&s) {
			a.Answer(r, p.Folder, session.AnswerNotNow)
		}
	}
	dialog.Buttons[0].(*ui.Button).OnTapped = dialog.OnEscape
	a.questions[r.ID] = projectQuestion{q.Code, dialog}
}

func largeList(items []session.LargeItem) fyne.CanvasObject {
	panel := ui.Panel(ui.Inset, ui.Column(4, ui.Each(items, func(item session.LargeItem) fyne.CanvasObject {
		size := i18n.Join(msg.Dot, i18n.FileSize(item.Bytes), i18n.When(item.Files > 1, i18n.Count("unit.files", item.Files)), msg.Optional("project.large-"+i18n.ID(item.Direction)))
		return ui.Row(12, ui.Grow(ui.Body(forms.ShortName(item.Path, 60))), ui.Small(size).NoWrap())
	})...))
	panel.Hidden = len(items) == 0
	return panel
}

// Began records that this window has started a session, whose question may have come in a snapshot already.
func (a *Actions) Began(id session.ID) {
	a.startedHere[id] = true
	a.FollowQuestions()
}

// FollowQuestions asks at once what holds back a start from this window, and withdraws each question that is no longer open.
func (a *Actions) FollowQuestions() {
	maps.DeleteFunc(a.questions, func(id session.ID, asked projectQuestion) bool {
		s, _ := a.State.Session(id)
		settled := id != "" && (s.Project == nil || s.Project.Question == nil || s.Project.Question.Code != asked.code)
		if settled {
			a.Win.Dialogs.Close(asked.dialog)
		}
		return settled
	})
	for id := range a.startedHere {
		s, listed := a.State.Session(id)
		if _, asked := a.questions[id]; !asked && status.Held(&s) {
			a.AskAboutProject(session.SyncRequest{ID: id}, *s.Project)
		} else if listed && (s.JobID != "" || s.State == session.Ended) {
			delete(a.startedHere, id)
		}
	}
}

// forProjectAlert is ForAlert for the alerts of a session's project.
func (a *Actions) forProjectAlert(s session.Session, kind session.AlertKind) (label string, act func()) {
	r := session.SyncRequest{ID: s.ID}
	switch {
	case s.Project == nil:
		return "", nil
	case kind == session.AlertProjectQuestion:
		return msg.Text("project.answer"), func() {
			if now, _ := a.State.Session(s.ID); now.Project != nil {
				a.AskAboutProject(r, *now.Project)
			}
		}
	case kind == session.AlertProjectFailed:
		return msg.Text("row.try-again"), func() { a.Answer(r, s.Project.Folder, "") }
	}
	return msg.Text("project.show"), func() { a.Win.OpenFolder(s.Project.Folder) }
}
