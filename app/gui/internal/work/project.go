package work

import (
	"path"
	"reflect"
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/actions"
	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/status"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// A projectLine is the line of a row that says how its project's folders stand. A row with no project has no text.
type projectLine struct {
	text string
	// copying has the bar show the fraction.
	copying  bool
	fraction float64
	show     action
}

func (line *projectLine) tell(text string, p *session.Project) {
	line.text, line.copying, line.fraction = text, p.State == session.ProjectCopying, p.Progress.Fraction()
}

// addProject gives a row its project's line and menu. Several rows may share a project, and only the first gets its notes.
func (l *looks) addProject(shown *look, entry status.Entry) {
	s, request, folder := entry.Session, session.SyncRequest{}, ""
	switch {
	case s != nil && s.Project != nil:
		folder, request = s.Project.Folder, session.SyncRequest{ID: s.ID}
	case entry.Profile == nil:
		return
	default:
		cluster, found := l.State.ClusterOf(*entry.Profile)
		if folder = entry.Profile.Request.Project; folder == "" || !found {
			return
		}
		s, request = l.latestOf(*entry.Profile, cluster), session.SyncRequest{Cluster: cluster, Request: entry.Profile.Request}
	}
	open := func() { l.Win.OpenFolder(folder) }
	shown.menu = append(shown.menu, action{msg.Text("project.show-menu"), open}, action{msg.Text("project.sync-now"), func() { l.actions.SyncNow(request, folder) }})
	// A notebook that was started before its profile had the project does not work on those files.
	if entry.Group == status.Earlier || entry.Session != nil && entry.Session.State != session.Ended && entry.Session.Project == nil {
		return
	}
	shown.project = projectLine{text: msg.WithValue("project.idle", l.shownFolder(folder)), show: action{msg.Text("project.show"), open}}
	if s != nil {
		shown.project.tell(projectText(s), s.Project)
		if twins := [3]string{folder, s.Cluster, s.Project.Dir}; !l.noted[twins] {
			l.noted[twins] = true
			notes := l.projectNotes(*s, entry.Session == s)
			if shown.notes = append(shown.notes, notes...); notes != nil && shown.tone != ui.Bad {
				shown.icon, shown.warns = theme.IconNameWarning, true
			}
		}
	}
	if round := l.actions.Syncing(folder); round != nil {
		shown.project.tell(msg.Printable(round.Status), round)
	}
}

func (l *looks) shownFolder(folder string) string {
	return forms.ShortName(forms.FromHome(folder, l.Win.Computer.Env().Home), 44)
}

// latestOf is the newest session of a profile's project, or nil.
func (l *looks) latestOf(p settings.Profile, cluster settings.Cluster) *session.Session {
	sessions := l.State.Snapshot.Sessions
	for i := range sessions {
		if s := &sessions[i]; s.Project != nil && s.Request.Project == p.Request.Project && s.Cluster == cluster.Name && (p.Request.Dir == "" || p.Request.Dir == s.Request.Dir) {
			return s
		}
	}
	return nil
}

// projectText says of a job that is over that its results are back, since nothing keeps the folders in step any more.
func projectText(s *session.Session) string {
	p := s.Project
	text := msg.Printable(p.Status)
	switch {
	case p.State == session.ProjectAsking:
		text = msg.Text("project.asking")
	case p.State == session.ProjectFailed:
		text = msg.Text("project.failed")
	case p.State == session.ProjectInStep && s.State == session.Ended && !s.StartedAt.IsZero() && !p.SyncedAt.IsZero():
		text = msg.WithValue("project.results-back", i18n.Moment(p.SyncedAt))
	}
	return i18n.Join(" ", text, i18n.When(p.State == session.ProjectInStep && p.LeftOut.Count > 0, msg.Count("project.left-out", p.LeftOut.Count)))
}

// projectNotes leave out the problem that the session's own row gives as its sentence.
func (l *looks) projectNotes(s session.Session, ownRow bool) (notes []note) {
	p := s.Project
	said := func(code session.Code) bool {
		return ownRow && s.Problem != nil && s.Problem.Code == code && status.Failed(s)
	}
	answer := func(kind session.AlertKind) (a action) {
		a.label, a.do = l.actions.ForAlert(s, kind)
		return a
	}
	if p.Question != nil && !said(p.Question.Code) {
		notes = append(notes, note{text: msg.Printable(p.Question.Message), answer: answer(session.AlertProjectQuestion)})
	}
	if p.Problem != nil && !said(p.Problem.Code) {
		failure := note{text: msg.Printable(i18n.Join(" ", p.Problem.Message, p.Problem.Hint)), answer: answer(session.AlertProjectFailed)}
		if p.Skipped.Count > 0 {
			failure.other = l.details(s, filesTab, "project.which")
		}
		notes = append(notes, failure)
	}
	if p.State == session.ProjectWaiting && s.State == session.Ended && s.JobID != "" {
		notes = append(notes, note{text: msg.Text("project.results-wait"), answer: action{msg.Text("project.fetch"), answer(session.AlertProjectFailed).do}})
	}
	if len(p.Conflicts) > 0 {
		first := p.Conflicts[0]
		text := i18n.With("alert.project-conflict", i18n.Args{"Subject": forms.ShortName(first.Path, 40), "Name": forms.ShortName(path.Base(first.Copy), 60)})
		conflict := note{text: text, answer: action{msg.Text("transfer.dismiss"), func() { l.actions.Answer(session.SyncRequest{ID: s.ID}, p.Folder, session.AnswerSeen) }}}
		if len(p.Conflicts) > 1 {
			conflict.text, conflict.other = msg.Count("project.conflicts", len(p.Conflicts)), l.details(s, filesTab, "project.which")
		}
		notes = append(notes, conflict)
	}
	return notes
}

// ownAlerts are a session's without those of its project, which has notes of its own.
func ownAlerts(s session.Session) []session.Alert {
	return slices.DeleteFunc(slices.Clone(s.Alerts), func(alert session.Alert) bool { return status.OfProject(alert.Kind) })
}

// projectStrip draws a projectLine.
type projectStrip struct {
	box  *fyne.Container
	line projectLine
	text *ui.Text
	bar  *ui.Progress
	link *ui.Button
}

func newProjectStrip() *projectStrip {
	p := &projectStrip{text: ui.Small(""), bar: ui.NewProgress()}
	p.link = ui.NewButton("", nil, func() { p.line.show.do() }).Link()
	p.box = ui.Column(2, ui.Rule(), ui.Row(8, ui.Grow(ui.Column(2, ui.Strut(fyne.NewSize(0, 4)), p.text, p.bar.Container)), p.link))
	return p
}

func (p *projectStrip) show(line projectLine) {
	p.line = line
	ui.SetVisible(p.box, line.text != "")
	p.text.Set(line.text)
	p.bar.Set(line.copying, line.fraction)
	setAction(p.link, line.show)
}

// projectView is the part of Details that has both folders, and all that differs between them.
type projectView struct {
	frame.Frame
	actions *actions.Actions
	box     *fyne.Container
	s       session.Session

	here, there, state *ui.Text
	bar                *ui.Progress
	lists              frame.Slot
	// listed is the project as the lists have it.
	listed session.Project
}

func newProjectView(fr frame.Frame, acts *actions.Actions) *projectView {
	d := &projectView{Frame: fr, actions: acts, here: ui.Body(""), there: ui.Body(""), state: ui.Body(""), bar: ui.NewProgress(), lists: frame.NewSlot()}
	show := ui.NewButton(msg.Text("project.show"), nil, func() { d.Win.OpenFolder(d.s.Project.Folder) })
	sync := ui.NewButton(msg.Text("project.sync-now"), nil, func() { acts.SyncNow(session.SyncRequest{ID: d.s.ID}, d.s.Project.Folder) })
	folders := ui.EqualRow(ui.Column(1, ui.Small(msg.Text("project.here")), d.here), ui.Column(1, ui.Small(msg.Text("project.there")), d.there))
	d.box = ui.Column(10, ui.Card(ui.Column(10, folders, ui.Row(8, ui.Grow(d.state), show, sync), d.bar.Container)), d.lists.Container)
	return d
}

func (d *projectView) show(s session.Session) {
	p := s.Project
	if p == nil {
		return
	}
	d.s = s
	d.here.Set(forms.ShownName(p.Folder))
	d.there.Set(forms.ShownName(p.Dir))
	d.state.Set(projectText(&s))
	d.bar.Set(p.State == session.ProjectCopying, p.Progress.Fraction())
	listed := session.Project{Question: p.Question, Conflicts: p.Conflicts, LeftOut: p.LeftOut, Skipped: p.Skipped, Problem: p.Problem}
	if reflect.DeepEqual(listed, d.listed) {
		return
	}
	d.listed = listed
	var cards []fyne.CanvasObject
	if p.Question != nil {
		label, ask := d.actions.ForAlert(s, session.AlertProjectQuestion)
		cards = append(cards, ui.WarningPanel(ui.Body(msg.Printable(p.Question.Message)), ui.NewButton(label, nil, ask)))
	}
	lists := forms.ProjectDetails(*p, func(answer session.ProjectAnswer) { d.actions.Answer(session.SyncRequest{ID: s.ID}, p.Folder, answer) })
	if len(lists.Objects) > 0 {
		cards = append(cards, ui.Card(lists))
	}
	d.lists.Set(cards...)
	d.box.Refresh()
}
