package gui

import (
	"os"
	"path/filepath"
	"time"

	"nbferry/app/gui/internal/msg"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// folderAt makes a folder in this computer's home.
func (w *world) folderAt(name string) string {
	folder := filepath.Join(w.home, name)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		panic(err)
	}
	return folder
}

func (w *world) projectFolder() string { return w.folderAt("Documents/survey") }

func (w *world) thesisWithProject() settings.Profile {
	p := thesis
	p.Request.Project = w.projectFolder()
	return p
}

// withProject is usual, with a project for the profile.
func withProject(w *world) { having([]settings.Cluster{rorqual}, w.thesisWithProject())(w) }

// inProject gives a session the profile's project, with what that would have in its state, and the alerts that follow from it.
func (w *world) inProject(s session.Session, state session.ProjectState, changes ...func(*session.Project)) session.Session {
	p := &session.Project{Folder: w.projectFolder(), Dir: "~/nbferry-projects/survey-3fa2", State: state, SyncedAt: time.Now()}
	alert := func(kind session.AlertKind, subject string) {
		s.Alerts = append(s.Alerts, session.Alert{Kind: kind, Message: i18n.With("alert."+i18n.ID(kind), i18n.Args{"Subject": subject, "Name": "x"})})
	}
	switch state {
	case session.ProjectCopying:
		p.Progress = transferIn(session.TransferCopying, session.Upload).Progress
		p.Status = about("project.sending", p.Progress.Spell())
	case session.ProjectAsking:
		large := session.ProjectLarge.About(i18n.FileSize(5<<30), "")
		p.Status, p.Question = large.Message, &session.ProjectQuestion{
			Code: large.Code, Message: large.Message, Hint: large.Hint,
			Large:   []session.LargeItem{{Path: "data", Direction: session.Upload, Bytes: 4 << 30, Files: 1200}, {Path: "model.pt", Direction: session.Download, Bytes: 1 << 30, Files: 1}},
			Choices: []session.ProjectChoice{{Answer: session.AnswerLeaveOut, Label: i18n.Text("project.choice.leave-out")}, {Answer: session.AnswerCopy, Label: i18n.Text("project.choice.copy")}},
		}
		alert(session.AlertProjectQuestion, large.Message)
	case session.ProjectFailed:
		p.Problem, p.Skipped = session.ProjectIncomplete.About("photos/12:30.jpg", ""), someSkipped()
		p.Status = p.Problem.Message
		alert(session.AlertProjectFailed, p.Status)
	default:
		p.Status = i18n.Text("project." + i18n.ID(state))
	}
	for _, change := range changes {
		change(p)
	}
	if p.Conflicts != nil {
		alert(session.AlertProjectConflict, p.Conflicts[0].Path)
	}
	s.Project, s.Request.Project = p, p.Folder
	return s
}

func inConflict(p *session.Project) {
	p.Conflicts = append(p.Conflicts, session.Conflict{Path: "analysis.ipynb", Copy: "analysis (" + about("project.conflict-copy", "rorqual") + ").ipynb"})
}

func leavingOut(p *session.Project) {
	p.LeftOut = session.Paths{Count: 2, First: []string{"data", "model.pt"}}
}

func stoppedNotebook() session.Session {
	return with(notebookIn(session.Ended), "", func(s *session.Session) { s.Ending, s.StopWanted = session.Stopped, true })
}

func projectScenes() []scene {
	row := func(name string, s session.Session, state session.ProjectState, after func(*tourist), changes ...func(*session.Project)) scene {
		return scene{"project-" + name, withProject, func(v *tourist) {
			if v.shown(v.inProject(s, state, changes...)); after != nil {
				after(v)
			}
		}}
	}
	drop := func(v *tourist, paths ...string) { v.do(func() { v.u.takeDrop(paths...) }) }
	return []scene{
		{"project-first-run", untouched, func(v *tourist) { drop(v, v.projectFolder()) }},
		{"project-dropped", usual, func(v *tourist) {
			drop(v, v.projectFolder())
			v.sees(msg.Text("project.show"))
		}},
		{"project-several", usual, func(v *tourist) { drop(v, v.projectFolder(), v.folderAt("data")) }},
		{"project-editor", withProject, func(v *tourist) { v.click("edit") }},
		{"project-choose", withProject, func(v *tourist) {
			v.click("edit")
			v.choose("field.project.label")
			v.sees(msg.Text("browse.no-folders"))
		}},
		row("sending", notebookIn(session.Queued), session.ProjectCopying, nil),
		row("in-step", readyNotebook(nil), session.ProjectInStep, nil),
		row("menu", readyNotebook(nil), session.ProjectInStep, func(v *tourist) { v.clickOn("⋯") }),
		row("question-at-start", notebookIn(session.Connecting), session.ProjectAsking, func(v *tourist) { v.do(func() { v.u.actions.Began("a") }) }),
		row("question", readyNotebook(nil), session.ProjectAsking, nil),
		row("conflict", readyNotebook(nil), session.ProjectInStep, nil, inConflict),
		row("failed", readyNotebook(nil), session.ProjectFailed, nil, inConflict, inConflict),
		row("details", readyNotebook(nil), session.ProjectFailed, func(v *tourist) { v.click("project.which") }, inConflict, leavingOut),
		row("results-back", stoppedNotebook(), session.ProjectInStep, nil),
		row("results-wait", stoppedNotebook(), session.ProjectWaiting, nil),
		row("synced", stoppedNotebook(), session.ProjectInStep, func(v *tourist) {
			v.fromMenu("project.sync-now")
			v.answer("sync", nil, func(c *call) {
				c.synced = session.SyncReport{Project: *v.inProject(session.Session{}, session.ProjectInStep, leavingOut).Project, Sent: session.Paths{Count: 1}, Fetched: session.Paths{Count: 2}}
			})
			v.sees(msg.Text("project.copy-too"))
		}),
		{"project-batch", withProject, func(v *tourist) { v.fromMenu("run.label") }},
		{"project-overnight", withProject, func(v *tourist) {
			putNotebooks(v.t, v.projectFolder(), "analysis.ipynb")
			v.click("row.overnight")
			v.answer("notebooks", nil)
			v.clickOn("analysis.ipynb")
		}},
	}
}
