package work

import (
	"cmp"
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/actions"
	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/status"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// launcher is the top of the main screen: which profile, what it asks for, and Start notebook.
type launcher struct {
	frame.Frame
	actions *actions.Actions
	edit    func(settings.Profile)
	onStart func()
	links   Links

	box           *fyne.Container
	picker        *ui.Select
	summary       *ui.Text
	preview       *forms.Preview
	button, batch *ui.Button
	// running is how many sessions there were at the last preview. Each takes from what is free.
	running int
}

func newLauncher(fr frame.Frame, acts *actions.Actions, links Links, onStart func()) *launcher {
	l := &launcher{Frame: fr, actions: acts, edit: links.Edit, links: links, onStart: onStart, picker: ui.NewSelect(nil), summary: ui.Body("").Coloured(ui.Quiet).Truncated()}
	l.picker.OnChanged = func(string) {
		if i, profiles := l.picker.SelectedIndex(), l.State.Profiles(); i >= 0 && i < len(profiles) {
			l.State.Choose(profiles[i].Name)
		}
	}
	l.button = ui.NewButton(msg.Text("launcher.start"), theme.MediaPlayIcon(), l.start).Primary()
	edit := ui.NewButton(msg.Text("edit"), nil, func() {
		if profile, found := l.State.Chosen(); found {
			l.edit(profile)
		}
	})
	add := ui.NewButton(msg.Text("launcher.new"), nil, func() {
		profile, _ := l.State.Chosen()
		profile.Name = settings.FreeName(msg.Text("launcher.new-name"), l.State.ProfileNames())
		l.edit(profile)
	})
	l.preview = forms.NewPreview(fr.Win.Ctx, fr.Win, fr.Broker, func() (session.StartRequest, bool) {
		profile, _ := l.State.Chosen()
		cluster, found := l.State.ChosenCluster()
		return session.StartRequest{Cluster: cluster, Request: profile.Request}, found
	}, l.takeOffer)
	importing := ui.NewButton(msg.Text("import.label"), nil, links.Import)
	export := ui.NewButton(msg.Text("export.label"), nil, func() {
		profile, _ := l.State.Chosen()
		links.Export(profile)
	})
	l.batch = ui.NewButton(msg.Text("run.label"), nil, l.runBatch)
	l.box = ui.Card(ui.Column(8,
		ui.Row(8, ui.Grow(l.picker), edit, export, add, importing, ui.Pad(0, 4, ui.Row(0)), l.button),
		ui.Row(12, ui.Grow(ui.Column(2, l.summary, l.preview.Line)), l.batch), l.preview.Warnings.Container))
	return l
}

// batchOnly holds where the chosen profile's site forbids notebooks.
func (l *launcher) batchOnly() bool {
	cluster, _ := l.State.ChosenCluster()
	return cluster.Preset().NoNotebooks
}

func (l *launcher) runBatch() {
	if profile, found := l.State.Chosen(); found {
		l.links.Run(profile)
	}
}

func (l *launcher) label(profile settings.Profile) string {
	cluster, found := l.State.ClusterOf(profile)
	return msg.IfElse(found, msg.OnCluster(profile.Name, cluster.Name), profile.Name)
}

func (l *launcher) update() {
	profile, found := l.State.Chosen()
	ui.SetVisible(l.box, found)
	_, hasCluster := l.State.ChosenCluster()
	l.batch.SetEnabled(hasCluster)
	l.batch.SetPrimary(l.batchOnly())
	l.button.SetEnabled(found && l.actions.CanStart(profile) && !l.batchOnly())
	l.updatePreview()
	var labels []string
	for _, p := range l.State.Profiles() {
		labels = append(labels, l.label(p))
	}
	if selected := l.label(profile); selected != l.picker.Selected || !slices.Equal(labels, l.picker.Options) {
		l.picker.Options, l.picker.Selected = labels, selected
		l.picker.Refresh()
	}
	if hasCluster {
		l.summary.Coloured(ui.Quiet).Set(cmp.Or(session.SpellRequest(profile.Request), msg.Text("launcher.defaults")))
	} else {
		l.summary.Coloured(ui.Caution).Set(msg.Text("launcher.no-cluster") + " " + msg.Text("launcher.choose-cluster"))
	}
}

// takeOffer changes the profile. Only the offer to start without a reservation starts anything.
func (l *launcher) takeOffer(change settings.Change) {
	profile, _ := l.State.Chosen()
	if _, once := change["reservation"]; once {
		l.actions.ApplyOffer(profile, change, func(changed settings.Profile) { l.actions.Start(changed) })
		return
	}
	l.State.Save(func(s *settings.Settings) (err error) {
		if profile.Request, err = change.Apply(profile.Request); err != nil {
			return err
		}
		return s.PutProfile(profile)
	}, func(err error) { l.Win.Report(msg.Text("failed.change"), err) })
}

func (l *launcher) updatePreview() {
	live := l.State.Live()
	if starting := slices.ContainsFunc(live, func(s session.Session) bool { return status.Step(s) >= 0 }); !starting && len(live) != l.running {
		l.running = len(live)
		l.preview.Ask()
	}
	l.preview.Update()
}

func (l *launcher) start() {
	profile, found := l.State.Chosen()
	if !found {
		l.Win.Raise() // It shows the first-run screen, or what is wrong with the settings.
		return
	}
	if !l.actions.Start(profile) {
		return
	}
	l.onStart()
	if _, saved := l.State.Settings.Profile(profile.Name); saved && l.State.Settings.LastProfile != profile.Name {
		l.State.Save(func(s *settings.Settings) error {
			s.LastProfile = profile.Name
			return nil
		}, func(error) {}) // Only the picker's next default is lost.
	}
}

func (l *launcher) again(s session.Session, change settings.Change) {
	if s.Work == nil {
		l.actions.StartAgain(s, change)
	} else {
		l.links.RunAgain(s, change)
	}
}
