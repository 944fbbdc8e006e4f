package actions

import (
	"cmp"
	"slices"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/editors"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// FindEditors looks which are installed. It blocks.
func (a *Actions) FindEditors() {
	found := a.Win.Computer.Editors().Installed()
	a.Win.Post(func() {
		if !slices.Equal(found, a.editors) || !a.editorsKnown {
			a.editors, a.editorsKnown = found, true
			a.Win.Redraw()
		}
	})
}

// HasNoEditor is false until they have been looked for.
func (a *Actions) HasNoEditor() bool { return a.editorsKnown && len(a.editors) == 0 }

// EditorsFor lists those that a session can be opened in, always in the same order.
func (a *Actions) EditorsFor(s session.Session) []editors.Editor {
	if len(a.editors) == 0 || !editors.Takes(s) || a.EditorsForbidden(s) != nil {
		return nil
	}
	return slices.DeleteFunc(editors.All(), func(e editors.Editor) bool { return !slices.Contains(a.editors, e) })
}

// EditorsForbidden is nil unless the session's site has a rule against them.
func (a *Actions) EditorsForbidden(s session.Session) *session.Problem {
	cluster, _ := a.State.Settings.Cluster(s.Cluster)
	return session.EditorsForbidden(cluster)
}

// EditorTarget is the way to a session as of now.
func (a *Actions) EditorTarget(s session.Session) editors.Target {
	return editors.TargetOf(a.State.Snapshot.AliasOf(s), &a.State.Settings, a.State.Snapshot)
}

// Edit opens a session's folder in the named editor, or else in the one that was opened last.
func (a *Actions) Edit(s session.Session, name string) {
	if p := a.EditorsForbidden(s); p != nil {
		a.Win.Report(msg.Text("edit-in.failed"), p)
		return
	}
	if a.pending[call{s.ID, "edit"}] {
		return
	}
	a.pending[call{s.ID, "edit"}] = true
	target := a.EditorTarget(s)
	frame.Call(a.Win, func() (editors.Plan, error) { return a.Win.Computer.Editors().Plan(a.Win.Ctx, name, target) }, func(plan editors.Plan, err error) {
		delete(a.pending, call{s.ID, "edit"})
		switch {
		case err != nil:
			a.reportEditor(s, err)
		case plan.Declined:
			a.reportEditor(s, plan.Refusal(editors.LineDeclined))
		case plan.NeedsLine || len(plan.Notes) > 0:
			a.askToEdit(s, plan)
		default:
			a.startEditor(s, plan)
		}
	})
}

func (a *Actions) askToEdit(s session.Session, plan editors.Plan) {
	title, args := msg.WithValue("edit-in.label", plan.Editor.Title), i18n.Args{"Editor": plan.Editor.Title, "File": msg.Printable(plan.Config)}
	body := ui.Column(10)
	answers := []*ui.Button{ui.NewButton(msg.Text("row.open"), nil, func() { a.startEditor(s, plan) }).Primary()}
	if plan.NeedsLine {
		title = msg.With("edit-in.ask-title", args)
		body.Objects = []fyne.CanvasObject{ui.Body(msg.With("edit-in.ask", args)), frame.OutputPanel(editors.Line, 1), ui.Body(msg.Text("edit-in.ask-rest"))}
		answers = []*ui.Button{ui.NewButton(msg.Text("edit-in.no"), nil, func() {
			a.Win.Background(a.Win.Computer.Editors().Decline, func(err error) { a.reportEditor(s, cmp.Or[error](err, plan.Refusal(editors.LineDeclined))) })
		}), ui.NewButton(msg.Text("edit-in.yes"), nil, answers[0].OnTapped).Primary()}
	}
	if len(plan.Notes) > 0 {
		body.Add(ui.NotePanel(ui.Body(i18n.Join(" ", plan.Notes...))))
	}
	a.Win.Dialogs.Close(a.askingToEdit)
	a.askingToEdit = a.Win.Ask(title, body, msg.Text("cancel"), answers...)
}

// startEditor adds the line if the plan needs it, so the user must have agreed.
func (a *Actions) startEditor(s session.Session, plan editors.Plan) {
	c, computer := call{s.ID, "edit"}, a.Win.Computer.Editors()
	if a.pending[c] {
		return
	}
	a.pending[c] = true
	done := func(err error) {
		delete(a.pending, c)
		a.reportEditor(s, err)
	}
	frame.Call(a.Win, func() (session.Session, error) {
		if plan.NeedsLine {
			if err := computer.AddLine(plan.Config); err != nil {
				return s, err
			}
		}
		return a.Broker.Enter(a.Win.Ctx, a.Broker.Caller(), s.ID)
	}, func(entered session.Session, err error) {
		if err != nil {
			done(err)
			return
		}
		target := a.EditorTarget(entered)
		a.Win.Background(func() error {
			defer a.FindEditors()
			return computer.Open(plan.Editor, target, entered.Dir)
		}, func(err error) {
			if err != nil {
				done(err)
			} else {
				// The second half of a double click would open a second window.
				a.Win.After(DoubleClickTime, func() { done(nil) })
			}
		})
	})
}

// reportEditor also names the host for any other program, and leads to the rest of what that needs.
func (a *Actions) reportEditor(s session.Session, err error) {
	if err == nil || msg.Cancelled(err) {
		return
	}
	p := msg.ProblemOf(err)
	body := ui.Column(10, frame.ProblemPanel(p))
	if p.Code == editors.LineDeclined {
		body = ui.Column(10, frame.ProblemText(p)) // That is the user's choice, and no failure.
	}
	var answers []*ui.Button
	if editors.IsLocal(p.Code) {
		body.Add(ui.Body(msg.WithValue("edit-in.alias", string(a.State.Snapshot.AliasOf(s)))))
		answers = append(answers, ui.NewButton(msg.Text("edit-in.other-ways"), nil, func() { a.links.Connect(s) }))
	}
	a.Win.Dialogs.Close(a.askingToEdit)
	a.askingToEdit = a.Win.Ask(msg.Text("edit-in.failed"), body, msg.Text("close"), answers...)
}

// Command is Link for a session that has no page.
func (a *Actions) Command(s session.Session, use func(command string)) {
	var access editors.Access
	target := a.EditorTarget(s)
	a.run(call{s.ID, "copy command"}, "edit-in.failed", func() (err error) {
		access, err = a.Win.Computer.Editors().Access(a.Win.Ctx, target)
		return err
	}, func() { use(access.Command) })
}
