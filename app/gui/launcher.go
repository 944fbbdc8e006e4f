package gui

import (
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// launcher is the top of the main screen: which profile, what it asks for, and Start notebook.
type launcher struct {
	u       *ui
	box     *fyne.Container
	picker  *look.Select
	summary *look.Text
	preview *preview
	button  *look.Button
	batch   *look.Button
	// running is how many sessions there were at the last preview. Each takes from what is free.
	running int
	// chosen names the picked profile. Until the user picks, it is the one last started.
	chosen string
}

func newLauncher(u *ui) *launcher {
	l := &launcher{u: u, picker: look.NewSelect(nil), summary: look.Body("").In(look.Quiet).Clipped()}
	l.picker.OnChanged = func(string) {
		if i, profiles := l.picker.SelectedIndex(), l.profiles(); i >= 0 && i < len(profiles) {
			l.choose(profiles[i].Name)
		}
	}
	l.button = look.NewButton(say("launcher.start"), theme.MediaPlayIcon(), l.start).Primary()
	edit := look.NewButton(say("edit"), nil, func() {
		if profile, found := l.profile(); found {
			u.window.push(newEditor(u, profile).page)
		}
	})
	add := look.NewButton(say("launcher.new"), nil, func() {
		profile, _ := l.profile()
		profile.Name = settings.FreeName(say("launcher.new-name"), profileNames(l.profiles()))
		u.window.push(newEditor(u, profile).page)
	})
	l.preview = newPreview(u.ctx, u, func() (session.StartRequest, bool) {
		profile, _ := l.profile()
		cluster, found := l.cluster()
		return session.StartRequest{Cluster: cluster, Request: profile.Request}, found
	}, l.takeOffer)
	importing := look.NewButton(say("import.label"), nil, func() { u.window.push(newImporter(u).page) })
	l.batch = look.NewButton(say("run.label"), nil, l.runBatch)
	l.box = look.Card(look.Column(8,
		look.Row(8, look.Grow(l.picker), edit, add, importing, look.Pad(0, 4, look.Row(0)), l.button),
		look.Row(12, look.Grow(look.Column(2, l.summary, l.preview.line)), l.batch), l.preview.warnings.Container))
	return l
}

// profiles are the saved ones, and a small request for each cluster that has none.
func (l *launcher) profiles() []settings.Profile {
	config := &l.u.config
	profiles := slices.Clone(config.Profiles)
	for _, cluster := range config.Clusters {
		if len(config.ProfilesOn(cluster.Name)) == 0 {
			starter := starterProfile(cluster, cluster.NamedScheduler(), profiles)
			if cluster.NamedScheduler() == "" {
				starter.Request.Time = 0 // It gets its hour at the start, unless the host turns out to be a plain server.
			}
			profiles = append(profiles, starter)
		}
	}
	return profiles
}

func starterProfile(cluster settings.Cluster, scheduler settings.Scheduler, others []settings.Profile) settings.Profile {
	name := either(cluster.Preset().NoNotebooks, say("launcher.starter-job"), say("launcher.starter-name"))
	profile := settings.Profile{Name: settings.FreeName(name, profileNames(others)), Cluster: cluster.Name}
	if !scheduler.Kind().Local {
		profile.Request = cluster.Preset().Starter()
	}
	return profile
}

func profileNames(profiles []settings.Profile) []string {
	return (&settings.Settings{Profiles: profiles}).ProfileNames()
}

func (l *launcher) profile() (settings.Profile, bool) {
	profiles := l.profiles()
	if len(profiles) == 0 {
		return settings.Profile{}, false
	}
	for _, name := range []string{l.chosen, l.u.config.LastProfile} {
		if i := slices.IndexFunc(profiles, func(p settings.Profile) bool { return strings.EqualFold(p.Name, name) }); i >= 0 {
			return profiles[i], true
		}
	}
	return profiles[0], true
}

func (l *launcher) cluster() (settings.Cluster, bool) {
	profile, _ := l.profile()
	return l.u.clusterOf(profile)
}

// clusterOf takes the only cluster for a profile that names none.
func (u *ui) clusterOf(profile settings.Profile) (settings.Cluster, bool) {
	if profile.Cluster == "" && len(u.config.Clusters) == 1 {
		return u.config.Clusters[0], true
	}
	return u.config.Cluster(profile.Cluster)
}

// batchOnly holds where the chosen profile's site forbids notebooks.
func (l *launcher) batchOnly() bool {
	cluster, _ := l.cluster()
	return cluster.Preset().NoNotebooks
}

// lead is the button that the chosen profile is started with.
func (l *launcher) lead() *look.Button {
	if l.batchOnly() {
		return l.batch
	}
	return l.button
}

func (l *launcher) runBatch() {
	if profile, found := l.profile(); found {
		l.u.window.raise()
		l.u.window.push(newRunForm(l.u, profile, nil).page)
	}
}

func (l *launcher) choose(name string) {
	l.chosen = name
	l.u.redraw()
}

func (l *launcher) label(profile settings.Profile) string {
	cluster, found := l.u.clusterOf(profile)
	if !found {
		return profile.Name
	}
	return sayWith("on-cluster", i18n.Args{"Name": profile.Name, "Cluster": cluster.Name})
}

func (l *launcher) update() {
	profile, found := l.profile()
	look.Reveal(l.box, found)
	_, hasCluster := l.cluster()
	l.batch.Allow(hasCluster)
	l.batch.Lead(l.batchOnly())
	l.button.Allow(found && l.u.actions.canStart(profile) && !l.batchOnly())
	l.followPreview()
	var labels []string
	for _, p := range l.profiles() {
		labels = append(labels, l.label(p))
	}
	if selected := l.label(profile); selected != l.picker.Selected || !slices.Equal(labels, l.picker.Options) {
		l.picker.Options, l.picker.Selected = labels, selected
		l.picker.Refresh()
	}
	switch {
	case !hasCluster:
		l.summary.In(look.Caution).Set(say("launcher.no-cluster") + " " + say("launcher.choose-cluster"))
	case session.SpellRequest(profile.Request) == "":
		l.summary.In(look.Quiet).Set(say("launcher.defaults"))
	default:
		l.summary.In(look.Quiet).Set(session.SpellRequest(profile.Request))
	}
}

// takeOffer changes the profile. Only the offer to start without a reservation starts anything.
func (l *launcher) takeOffer(change settings.Change) {
	u := l.u
	profile, _ := l.profile()
	if _, once := change["reservation"]; once {
		u.mend(profile, change, func(mended settings.Profile) { u.actions.start(mended) })
		return
	}
	u.save(func(s *settings.Settings) (err error) {
		if profile.Request, err = change.Apply(profile.Request); err != nil {
			return err
		}
		return s.PutProfile(profile)
	}, func(err error) { u.report(say("failed.change"), err) })
}

func (l *launcher) followPreview() {
	live := l.u.live()
	if starting := slices.ContainsFunc(live, func(s session.Session) bool { return stepOf(s) >= 0 }); !starting && len(live) != l.running {
		l.running = len(live)
		l.preview.ask()
	}
	l.preview.follow()
}

func (l *launcher) start() {
	profile, found := l.profile()
	if !found {
		l.u.window.raise() // It shows the first-run screen, or what is wrong with the settings.
		return
	}
	if !l.u.actions.start(profile) {
		return
	}
	l.u.home.finding.set()
	if _, saved := l.u.config.Profile(profile.Name); saved && l.u.config.LastProfile != profile.Name {
		l.u.save(func(s *settings.Settings) error {
			s.LastProfile = profile.Name
			return nil
		}, func(error) {}) // Only the picker's next default is lost.
	}
}
