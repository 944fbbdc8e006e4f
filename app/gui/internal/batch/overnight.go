package batch

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/actions"
	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/prompt"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

const (
	// earlierShown is how many notebooks that were run before lead each list.
	earlierShown = 3
	// doubleClickTime is how long the page stays after a click on Run, so that a second one does not land on the page below.
	doubleClickTime = 700 * time.Millisecond
)

// overnight is the page that runs a notebook for a night: one click picks it, and one runs it.
type overnight struct {
	frame.Frame
	page    *frame.Page
	actions *actions.Actions
	cluster settings.Cluster
	job     job
	// folder is the profile's on the cluster.
	folder string
	picked location

	offerings session.Offerings
	// timeTyped is set once the time is the user's own. Until then it follows the limits, and a
	// run waits while those are being asked for.
	timeTyped, askingLimits, runWaits bool

	there, here *shortlist
	scroll      *container.Scroll
	about, asks *ui.Text
	time        *ui.Entry
	failure     frame.Slot
	button      *ui.Button
}

// ShowOvernight asks which notebook to run for a night, with a profile's request.
func ShowOvernight(fr frame.Frame, acts *actions.Actions, profile settings.Profile) {
	newOvernight(fr, acts, job{profile: profile}).open()
}

// ShowOvernightFile is ShowOvernight with a notebook on this computer already picked.
func ShowOvernightFile(fr frame.Frame, acts *actions.Actions, profile settings.Profile, path string) {
	p := newOvernight(fr, acts, job{profile: profile})
	p.open()
	p.pickOther(location{path: filepath.Clean(path)})
}

func showOvernightAgain(fr frame.Frame, acts *actions.Actions, j job, s session.Session) {
	p := newOvernight(fr, acts, j)
	p.open()
	p.time.SetText(i18n.Duration(time.Duration(s.Request.Time)))
	p.pickOther(locationOf(&s))
}

func newOvernight(fr frame.Frame, acts *actions.Actions, j job) *overnight {
	cluster, _ := fr.State.ClusterOf(j.profile)
	p := &overnight{
		Frame: fr, page: fr.Win.NewPage(msg.WithValue("overnight.title", msg.OnCluster(j.profile.Name, cluster.Name))), actions: acts, cluster: cluster, job: j,
		about: ui.Body(""), asks: ui.Small(""), time: ui.NewEntry(""), failure: frame.NewSlot(), askingLimits: true,
	}
	p.folder = p.profileFolder()
	p.there = newShortlist(msg.WithValue("overnight.on-cluster", cluster.Name), p.pick, func() { p.browse(true) })
	p.here = newShortlist(msg.Text("overnight.on-laptop"), p.pick, func() { p.browse(false) })
	p.here.home = notebook.Path(fr.Win.Computer.Env().Home)
	p.scroll = ui.Scrolled(ui.EqualRow(p.there.Container, p.here.Container))
	p.button = ui.NewButton(msg.Text("overnight.run"), theme.MediaPlayIcon(), p.send).Primary()
	p.time.OnSubmitted = func(string) { p.send() }
	p.time.OnChanged = func(string) {
		p.timeTyped = true
		p.describe()
	}
	return p
}

// profileFolder is where the profile's Jupyter opens. With none named that is its project's, or else home, unless jobs cannot write there.
func (p *overnight) profileFolder() string {
	folder := p.job.profile.Request.Dir
	for i := range p.State.Snapshot.Sessions {
		switch s := &p.State.Snapshot.Sessions[i]; {
		case s.Cluster != p.cluster.Name || s.Request.Project != p.project():
		case s.Project != nil:
			folder = cmp.Or(folder, s.Project.Dir)
		case s.Work == nil && !s.Attached && s.Request.Dir == "":
			folder = cmp.Or(folder, s.Dir)
		}
	}
	return cmp.Or(folder, "~")
}

func (p *overnight) project() string { return p.job.profile.Request.Project }

func (p *overnight) folderName() string {
	return msg.IfElse(p.folder == "~", msg.Text("overnight.home"), msg.Printable(p.folder))
}

func (p *overnight) open() {
	p.Win.Raise()
	used := []string{p.project(), p.Win.LastFolder}
	for _, s := range p.notebookJobs() {
		at := locationOf(s)
		if list := p.listOf(at); len(list.rows) < earlierShown {
			list.add(at, msg.IfElse(s.State == session.Ended, msg.WithValue("overnight.ran", i18n.Moment(s.CreatedAt)), msg.Text("overnight.running")))
		}
		if !at.onCluster {
			used = append(used, filepath.Dir(at.path))
		}
	}
	p.suggestTime()
	field := container.NewGridWrap(fyne.NewSize(150, p.time.MinSize().Height), p.time)
	p.page.Open(p.there.browse, p.scroll, p.failure.Container, ui.Column(4, p.about, p.asks),
		ui.Row(10, ui.Strong(msg.Text("overnight.time")).NoWrap(), field, ui.Grow(), p.button))
	p.askLimits(session.Remembered)
	p.searchCluster()
	p.searchLaptop(used, SystemAsksFirst)
}

// notebookJobs are the batch jobs of notebooks on this cluster, newest first.
func (p *overnight) notebookJobs() (jobs []*session.Session) {
	for i := range p.State.Snapshot.Sessions {
		if s := &p.State.Snapshot.Sessions[i]; s.Cluster == p.cluster.Name && s.Work != nil && s.Work.Kind == notebook.WorkNotebook {
			jobs = append(jobs, s)
		}
	}
	return jobs
}

func (p *overnight) listOf(at location) *shortlist {
	if at.onCluster {
		return p.there
	}
	return p.here
}

func (p *overnight) searchCluster() {
	p.there.foot.Set(ui.Small(msg.WithValue("overnight.searching", p.folderName())))
	p.redraw()
	cluster, fixes := forms.AsSaved(p.State, p.cluster), forms.FixesFor(p.Frame, p.cluster, p.searchCluster)
	frame.Call(p.Win, func() (notebook.Listing, error) {
		return p.Broker.Notebooks(p.page.Ctx, prompt.Caller(p.Frame, fixes.User), cluster, p.folder)
	}, func(found notebook.Listing, err error) {
		defer p.redraw()
		if err != nil {
			why := msg.WithValue("overnight.signed-out", p.cluster.Name)
			if !msg.Cancelled(err) {
				why = msg.ProblemOf(err).Message
			}
			p.there.foot.Set(ui.Small(why), ui.Row(0, p.footButton(p.there, "overnight.retry", p.searchCluster)))
			p.there.foot.Objects = append(p.there.foot.Objects, fixes.Buttons(msg.ProblemOf(err))...)
			p.limitsAnswered()
			return
		}
		p.there.home = found.Home
		p.there.found(true, found.Path, found.Entries, msg.WithValue("overnight.none-on-cluster", p.folderName()))
		p.askLimits(session.Quiet)
	})
}

func (p *overnight) searchLaptop(used []string, asksFirst bool) {
	p.here.foot.Set(ui.Small(msg.Text("overnight.searching-laptop")))
	var withheld []string
	home, project := string(p.here.home), p.project()
	frame.Call(p.Win, func() ([]notebook.Entry, error) {
		var roots []string
		roots, withheld = searchRoots(home, used, asksFirst)
		var own []notebook.Entry
		if project != "" {
			own = recentOnLaptop(p.page.Ctx, []string{project}, nil)
		}
		return append(own, recentOnLaptop(p.page.Ctx, roots, withheld)...), nil
	}, func(found []notebook.Entry, _ error) {
		p.here.found(false, "", found, i18n.When(withheld == nil, msg.Text("overnight.none-on-laptop")))
		if withheld != nil {
			more := p.footButton(p.here, "overnight.look-further", func() { p.searchLaptop(used, false) })
			p.here.foot.Set(ui.Small(msg.Text("overnight.withheld")), ui.Row(0, more))
		}
		p.redraw()
	})
}

// footButton goes when it is pressed, so it first hands the keyboard on.
func (p *overnight) footButton(list *shortlist, label i18n.ID, search func()) *ui.Button {
	return ui.NewButton(msg.Text(label), nil, func() {
		p.Win.Focus(list.browse)
		search()
	})
}

func (p *overnight) redraw() {
	p.there.mark(p.picked)
	p.here.mark(p.picked)
	p.scroll.Refresh()
}

func (p *overnight) askLimits(effort session.Effort) {
	cluster := forms.AsSaved(p.State, p.cluster)
	frame.Call(p.Win, func() (session.Offerings, error) {
		return p.Broker.Survey(p.page.Ctx, p.Broker.Caller(), cluster, effort)
	}, func(found session.Offerings, _ error) {
		if !found.SurveyedAt.Before(p.offerings.SurveyedAt) {
			p.offerings = found
			p.suggestTime()
		}
		if effort == session.Quiet || !found.SurveyedAt.IsZero() {
			p.limitsAnswered()
		}
	})
}

func (p *overnight) limitsAnswered() {
	if p.askingLimits = false; p.runWaits && p.page.Ctx.Err() == nil {
		p.runWaits = false
		p.run()
	}
}

func (p *overnight) request() notebook.Request {
	r, _ := p.job.given.Apply(p.job.profile.Request) // Run tells of a mistake.
	return r
}

func (p *overnight) allowed(asked scheduler.Duration) scheduler.Duration {
	r := p.request().Resources
	r.Time = asked
	return allowedTime(r, p.cluster.Preset(), p.offerings.Inventory)
}

func (p *overnight) suggestTime() {
	if !p.timeTyped {
		p.time.Fill(i18n.Duration(time.Duration(p.allowed(night))))
		p.timeTyped = false
	}
	p.describe()
}

// describe says what will run, and what it asks for.
func (p *overnight) describe() {
	switch {
	case p.picked.path == "":
		p.about.Set(msg.Text("overnight.choose"))
	case p.picked.onCluster:
		p.about.Set(msg.WithValue("overnight.as-saved", forms.ShortName(p.picked.name(), 40)))
	case forms.Within(p.picked.path, p.project()):
		p.about.Set(msg.WithValue("project.overnight", forms.ShortName(p.picked.name(), 40)))
	case p.project() != "":
		p.about.Set(msg.WithValue("project.overnight-outside", forms.ShortName(p.picked.name(), 40)))
	default:
		p.about.Set(msg.With("overnight.only-notebook", i18n.Args{"Name": forms.ShortName(p.picked.name(), 40), "Cluster": p.cluster.Name, "Folder": p.folderName()}))
	}
	r := p.request()
	r.Time, _ = readTime(p.time.Text)
	wanted := r.Time
	if !p.timeTyped {
		wanted = night
	}
	most := p.allowed(wanted)
	limit := i18n.When(most < wanted, msg.WithValue("overnight.limit", i18n.Duration(time.Duration(most))))
	p.asks.Set(i18n.Join(" ", msg.IfValue("overnight.asks", session.SpellResources(r)), limit, msg.IfElse(p.project() == "", msg.Text("overnight.ends"), msg.Text("project.overnight-ends"))))
}

func (p *overnight) browse(onCluster bool) {
	p.Win.LastFolder = cmp.Or(p.project(), p.Win.LastFolder)
	forms.ChooseNotebook(p.Frame, p.cluster, p.folder, onCluster, func(chosen string) {
		path, onCluster := strings.CutPrefix(chosen, notebook.OnCluster)
		p.pickOther(location{onCluster, path})
	})
}

// pickOther picks a notebook that may not be listed.
func (p *overnight) pickOther(at location) {
	p.listOf(at).insert(0, at, "")
	p.pick(at)
	for _, row := range p.listOf(at).rows {
		if p.listOf(at).same(row.location, at) {
			ui.ScrollTo(row.button)
		}
	}
}

func (p *overnight) pick(at location) {
	p.picked = at
	p.failure.Set()
	p.describe()
	p.redraw()
	p.Win.Focus(p.button)
}

func (p *overnight) takeOffer(change settings.Change) {
	if text, changed := change["time"]; changed {
		p.time.SetText(withUnits(text))
	}
	p.job = p.job.with(change)
	p.send()
}

func (p *overnight) send() {
	asked, err := readTime(p.time.Text)
	switch {
	case p.button.Disabled():
	case p.picked.path == "":
		p.failure.Note(msg.Text("overnight.nothing"))
	case err != nil:
		p.failure.Fail(err)
		p.Win.Focus(p.time)
	case asked == 0 && !cmp.Or(p.cluster.NamedScheduler(), p.offerings.Scheduler).Kind().Local:
		p.failure.Fail(&session.Problem{Message: msg.Text("run.time-missing")})
		p.Win.Focus(p.time)
	case slices.ContainsFunc(p.notebookJobs(), p.runsPicked):
		again := ui.NewButton(msg.Text("overnight.second"), nil, p.run)
		p.Win.Ask(msg.WithValue("overnight.already", forms.ShortName(p.picked.name(), 40)), ui.Body(msg.Text("overnight.already-explain")), msg.Text("cancel"), again)
	default:
		p.run()
	}
}

func (p *overnight) runsPicked(s *session.Session) bool {
	return s.State != session.Ended && !s.StopWanted && p.listOf(p.picked).same(locationOf(s), p.picked)
}

func (p *overnight) run() {
	p.button.Disable()
	p.failure.Set()
	if p.runWaits = p.askingLimits && !p.timeTyped; p.runWaits {
		p.failure.Note(msg.WithValue("overnight.asking-limits", p.cluster.Name))
		return
	}
	asked, _ := readTime(p.time.Text)
	j := p.job.with(settings.Change{"time": i18n.When(asked > 0, asked.String())})
	if j.work, j.source = (notebook.Work{Kind: notebook.WorkNotebook}), p.picked.path; p.picked.onCluster {
		j.work.File, j.source = p.picked.path, ""
	}
	// With no folder the job would run in the notebook's, and miss the files that the profile names from home.
	if r := &j.profile.Request; r.Dir == "" && r.Project == "" && (profileio.IsRelative(r.Requirements) || profileio.IsRelative(r.Dockerfile)) {
		r.Dir = p.folder
	}
	clicked := time.Now()
	j.submit(p.actions, func() { p.Win.After(doubleClickTime-time.Since(clicked), p.page.Leave) }, func(err error) {
		p.button.Enable()
		p.failure.Set(frame.ProblemPanel(msg.ProblemOf(err), forms.OfferRow(p.Win, msg.ProblemOf(err), p.takeOffer)))
	})
}
