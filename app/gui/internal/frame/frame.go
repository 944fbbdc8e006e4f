// Package frame is what a section of the window may use: the Window, the State that all screens draw
// from, and the Broker. It knows no section. Unless a comment says that it blocks, everything here
// belongs to Fyne's goroutine.
package frame

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"nbferry/app/gui/internal/msg"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// A Frame is for a screen that uses all three parts. Any other is given only those that it uses.
type Frame struct {
	Win    *Window
	State  *State
	Broker Broker
}

// Broker is the broker's calls. They block, and so does Caller, which names this window as the one that calls.
type Broker struct {
	*session.Service
	Caller func() session.Caller
}

// State is what all screens draw from: the broker's last snapshot, the settings, and the chosen profile.
type State struct {
	Snapshot    session.Snapshot
	Settings    settings.Settings
	SettingsErr error
	TrayShown   bool
	// File is for work in the background, which must not touch Settings.
	File *settings.File

	win *Window
	// listed has the profiles of Settings, and the starters.
	listed *settings.Settings
	// chosen names the profile that was last started, edited or imported.
	chosen string
	// loading keeps readings of the settings in order on their way to the screen.
	loading sync.Mutex
}

func NewState(win *Window, file *settings.File) *State {
	s := &State{win: win, File: file}
	s.take(file.Load())
	return s
}

func (s *State) take(config settings.Settings, err error) {
	s.Settings, s.SettingsErr = config, err
	s.listed = s.withStarters()
}

// Reload reads the settings again. It blocks.
func (s *State) Reload() {
	s.loading.Lock()
	defer s.loading.Unlock()
	config, err := s.File.Load()
	s.win.Post(func() {
		if !reflect.DeepEqual(config, s.Settings) || fmt.Sprint(err) != fmt.Sprint(s.SettingsErr) {
			s.take(config, err)
			s.win.Redraw()
		}
	})
}

// Save changes the settings in the background. By the time that done runs, Settings has the change.
func (s *State) Save(change func(*settings.Settings) error, done func(error)) {
	s.win.Background(func() error {
		defer s.Reload()
		return s.File.Update(change)
	}, done)
}

// Session and Live go by index, as a snapshot may have thousands of sessions and each is large to copy.
func (s *State) Session(id session.ID) (session.Session, bool) {
	for i := range s.Snapshot.Sessions {
		if s.Snapshot.Sessions[i].ID == id {
			return s.Snapshot.Sessions[i], true
		}
	}
	return session.Session{}, false
}

// Live returns the sessions that have not ended.
func (s *State) Live() (live []session.Session) {
	for i := range s.Snapshot.Sessions {
		if s.Snapshot.Sessions[i].State != session.Ended {
			live = append(live, s.Snapshot.Sessions[i])
		}
	}
	return live
}

// Reminders are those of the accounts that expire within a month.
func (s *State) Reminders() (due []session.Problem) {
	for _, cluster := range s.Settings.Clusters {
		if reminder := session.Reminder(cluster, time.Now()); reminder != nil {
			due = append(due, *reminder)
		}
	}
	return due
}

// Profiles are the saved ones, and a starter for each cluster that has none.
func (s *State) Profiles() []settings.Profile { return s.listed.Profiles }

// Profile finds one of those.
func (s *State) Profile(name string) (settings.Profile, bool) { return s.listed.Profile(name) }

func (s *State) ProfileNames() []string { return s.listed.ProfileNames() }

func (s *State) withStarters() *settings.Settings {
	listed := &settings.Settings{Profiles: slices.Clone(s.Settings.Profiles)}
	for _, cluster := range s.Settings.Clusters {
		if len(s.Settings.ProfilesOn(cluster.Name)) == 0 {
			starter := StarterProfile(cluster, cluster.NamedScheduler(), listed.ProfileNames())
			if cluster.NamedScheduler() == "" {
				starter.Request.Time = 0 // It gets its hour at the start, unless the host turns out to be a plain server.
			}
			listed.Profiles = append(listed.Profiles, starter)
		}
	}
	return listed
}

// StarterProfile is a small request, under a name that is not taken.
func StarterProfile(cluster settings.Cluster, scheduler settings.Scheduler, taken []string) settings.Profile {
	name := msg.IfElse(cluster.Preset().NoNotebooks, msg.Text("launcher.starter-job"), msg.Text("launcher.starter-name"))
	profile := settings.Profile{Name: settings.FreeName(name, taken), Cluster: cluster.Name}
	if !scheduler.Kind().Local {
		profile.Request = cluster.Preset().Starter()
	}
	return profile
}

func (s *State) Choose(profile string) {
	s.chosen = profile
	s.win.Redraw()
}

func (s *State) Chosen() (settings.Profile, bool) {
	profiles := s.Profiles()
	if len(profiles) == 0 {
		return settings.Profile{}, false
	}
	for _, name := range []string{s.chosen, s.Settings.LastProfile} {
		if profile, found := s.Profile(name); found {
			return profile, true
		}
	}
	return profiles[0], true
}

func (s *State) ChosenCluster() (settings.Cluster, bool) {
	profile, _ := s.Chosen()
	return s.ClusterOf(profile)
}

// ClusterOf takes the only cluster for a profile that names none.
func (s *State) ClusterOf(profile settings.Profile) (settings.Cluster, bool) {
	if profile.Cluster == "" && len(s.Settings.Clusters) == 1 {
		return s.Settings.Clusters[0], true
	}
	return s.Settings.Cluster(profile.Cluster)
}
