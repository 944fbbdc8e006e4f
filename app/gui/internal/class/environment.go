package class

import (
	"cmp"
	"context"
	"path"
	"slices"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// typingPause is how long the folder's name must stay the same before the cluster is asked about it.
const typingPause = 700 * time.Millisecond

// An environmentChoice is where a teacher has the class share one environment, and builds it.
// The folder is saved in their profile, so that their own starts use it too.
type environmentChoice struct {
	*fyne.Container
	fr      frame.Frame
	ctx     context.Context
	profile settings.Profile
	// changing runs when the profile is about to change, and changed once it or the folder's content has.
	changing func()
	changed  func(settings.Profile)

	tick     *ui.Check
	details  *fyne.Container
	folder   *forms.Input
	build    *ui.Button
	standing frame.Slot
	failure  frame.Slot

	// sharing is nil until the cluster has answered about the folder that is shown.
	sharing *notebook.Sharing
	// cancel gives up the question that is under way.
	cancel context.CancelFunc
	// job is the build that is live, if there is one. submitting holds before it is known.
	job        session.Session
	submitting bool
}

func newEnvironmentChoice(ctx context.Context, fr frame.Frame, profile settings.Profile, changing func(), changed func(settings.Profile)) *environmentChoice {
	c := &environmentChoice{
		fr: fr, ctx: ctx, profile: profile, changing: changing, changed: changed, cancel: func() {},
		tick: ui.NewCheck(msg.Text("sharing.tick")), standing: frame.NewSlot(), failure: frame.NewSlot(),
	}
	c.folder = forms.NewInput("sharing.folder", profile.Request.SharedEnv, func() { c.take(c.folder.Value(), 0) })
	c.folder.OnChanged = func(string) { c.take(c.folder.Value(), typingPause) }
	c.build = ui.NewButton(msg.Text("sharing.build"), nil, c.startBuild)
	browse := ui.NewButton(msg.Text("sharing.browse"), theme.FolderOpenIcon(), c.browse)
	c.details = ui.Column(8, c.folder.Field.Container, ui.Row(8, browse, c.build), c.standing.Container, c.failure.Container)
	c.Container = ui.Column(6, c.tick, ui.Small(msg.Text("sharing.explain")), c.details)
	// An image is shared already.
	c.Hidden = profile.Request.InContainer()
	c.tick.Checked = profile.Request.SharedEnv != ""
	c.tick.OnChanged = func(on bool) {
		if on && c.folder.Value() == "" {
			c.suggest("")
		} else {
			c.take(msg.IfElse(on, c.folder.Value(), ""), 0)
		}
	}
	c.look()
	return c
}

// request is the profile's with that folder. An owner that it names holds only for its own folder.
func (c *environmentChoice) request(folder string) func() (session.StartRequest, error) {
	profile := c.profile
	cluster, _ := c.fr.State.ClusterOf(profile)
	if folder != profile.Request.SharedEnv {
		profile.Request.SharedEnv, profile.Request.SharedEnvOwner = folder, ""
	}
	return func() (session.StartRequest, error) { return forms.WithLocalFiles(cluster, profile) }
}

// ask replaces any question that is under way.
func (c *environmentChoice) ask(folder string, pause time.Duration, answered func(notebook.Sharing)) {
	c.cancel()
	ctx, cancel := context.WithCancel(c.ctx)
	request := c.request(folder)
	c.cancel, c.sharing = cancel, nil
	c.draw()
	frame.Call(c.fr.Win, func() (notebook.Sharing, error) {
		r, err := request()
		if err != nil || !frame.Sleep(ctx, pause) {
			return notebook.Sharing{}, err
		}
		return c.fr.Broker.Sharing(ctx, c.fr.Broker.Caller(), r)
	}, func(sharing notebook.Sharing, err error) {
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			c.standing.Fail(err)
			// The file can still be saved, unless it would name another folder than the page does.
			if c.folder.Value() == c.profile.Request.SharedEnv {
				c.changed(c.profile)
			}
			return
		}
		c.sharing = &sharing
		answered(sharing)
		c.draw()
	})
}

// look asks again about the folder that is shown, or for a suggestion if there is none.
func (c *environmentChoice) look() {
	if c.tick.Checked && c.folder.Value() == "" {
		c.suggest("")
	} else if c.tick.Checked && c.folder.Value() != c.profile.Request.SharedEnv {
		c.take(c.folder.Value(), 0)
	} else if c.draw(); c.profile.Request.SharedEnv != "" {
		c.ask(c.profile.Request.SharedEnv, 0, func(notebook.Sharing) {})
	}
}

// take makes a folder the profile's, or with none ends the sharing.
func (c *environmentChoice) take(folder string, pause time.Duration) {
	c.changing()
	c.failure.Set()
	if folder != "" {
		c.ask(folder, pause, c.save)
		return
	}
	c.cancel()
	c.sharing = nil
	c.save(notebook.Sharing{})
	c.draw()
	c.standing.Set(ui.Small(msg.Text("sharing.no-folder")))
}

// suggest takes the cluster's suggestion, or a folder that was picked. In one that is another's, it takes a new one.
func (c *environmentChoice) suggest(picked string) {
	c.changing()
	c.failure.Set()
	c.ask(picked, 0, func(sharing notebook.Sharing) {
		if picked != "" && !sharing.Mine && sharing.Writable && !sharing.Built {
			c.suggestIn(sharing.Folder)
			return
		}
		c.show(sharing)
	})
}

func (c *environmentChoice) suggestIn(parent string) {
	c.ask(path.Join(parent, session.SharedFolderName(c.profile.Name)), 0, c.show)
}

func (c *environmentChoice) show(sharing notebook.Sharing) {
	typed := c.folder.OnChanged
	c.folder.OnChanged = nil
	c.folder.Fill(sharing.Folder)
	c.folder.OnChanged = typed
	c.save(sharing)
}

func (c *environmentChoice) browse() {
	cluster, _ := c.fr.State.ClusterOf(c.profile)
	forms.ChooseOnCluster(c.fr, cluster, forms.WantFolder, c.folder.Value(), c.suggest)
}

func (c *environmentChoice) save(sharing notebook.Sharing) {
	if sharing.Folder != c.profile.Request.SharedEnv {
		c.profile.Request.SharedEnvOwner = ""
	}
	c.profile.Request = sharing.Pinned(c.profile.Request)
	chosen := c.profile
	c.fr.State.Save(func(s *settings.Settings) error {
		profile, found := s.Profile(chosen.Name)
		if !found {
			profile = chosen
		}
		profile.Request.SharedEnv, profile.Request.SharedEnvOwner = chosen.Request.SharedEnv, chosen.Request.SharedEnvOwner
		return s.PutProfile(profile)
	}, func(err error) {
		if err != nil {
			c.failure.Fail(err)
		}
	})
	c.changed(chosen)
}

func (c *environmentChoice) startBuild() {
	// A folder that was typed in the editor has no owner yet, without which a job may not make it.
	if r := c.profile.Request; r.SharedEnv != c.sharing.Folder || r.SharedEnvOwner != c.sharing.Owner {
		c.save(*c.sharing)
	}
	request := c.request(c.profile.Request.SharedEnv)
	c.submitting = true
	c.failure.Set()
	c.draw()
	// The job is the broker's, so this outlasts the page.
	c.fr.Win.Background(func() error {
		r, err := request()
		if err != nil {
			return err
		}
		return frame.ErrorOf(c.fr.Broker.Run(c.fr.Win.Ctx, c.fr.Broker.Caller(), r.BuildShared()))
	}, func(err error) {
		if c.submitting = false; err != nil {
			c.failure.Fail(err)
		}
		c.draw()
	})
}

// update follows the job that builds it, which may have been begun on an earlier visit.
func (c *environmentChoice) update() {
	live, before := c.fr.State.Live(), c.job
	c.job = session.Session{}
	if at := slices.IndexFunc(live, func(s session.Session) bool { return s.Profile == c.profile.Name && s.BuildsShared() }); at >= 0 {
		c.job = live[at]
	}
	switch {
	case before.ID != "" && c.job.ID == "":
		c.finishBuild(before.ID)
	case before.ID != c.job.ID || before.Status != c.job.Status:
		c.draw()
	}
}

func (c *environmentChoice) finishBuild(id session.ID) {
	switch ended, _ := c.fr.State.Session(id); {
	case ended.Ending != session.Finished && ended.Problem != nil:
		c.failure.Fail(ended.Problem)
	case len(ended.Alerts) > 0:
		c.failure.Set(ui.WarningPanel(ui.Body(ended.Alerts[0].Message)))
	default:
		// It has no result to look at. If this fails, it is only listed.
		c.fr.Win.Go(func() { _ = c.fr.Broker.Dismiss(c.fr.Win.Ctx, id) })
	}
	c.look()
	c.changed(c.profile)
}

func (c *environmentChoice) draw() {
	ui.SetVisible(c.details, c.tick.Checked)
	building, sharing := c.submitting || c.job.ID != "", cmp.Or(c.sharing, &notebook.Sharing{})
	usable := sharing.ClosedAt == "" && (sharing.Built || sharing.CanBuild())
	c.build.SetEnabled(!building && usable && sharing.CanBuild())
	first, second := session.SpellBuilt(*sharing), session.SpellReaders(*sharing)
	if sharing.ClosedAt != "" {
		first, second = second, first
	}
	switch words := ui.Column(4, ui.Strong(first), ui.Body(second)); {
	case building:
		c.standing.Set(ui.NotePanel(ui.Column(4, ui.Strong(msg.Text("sharing.building")), ui.Body(c.job.Status))))
	case c.sharing == nil:
		c.standing.Set(ui.Small(msg.Text("sharing.looking")))
	case usable && sharing.Built && sharing.ExposedAt == "":
		c.standing.Set(ui.NotePanel(words))
	default:
		c.standing.Set(ui.WarningPanel(words))
	}
	c.Refresh()
}
