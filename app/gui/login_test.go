package gui

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func (w *world) loginEntry() string { return filepath.Join(w.home, "autostart", "entry") }

func (w *world) StartsAtLogin() bool {
	_, err := os.Stat(w.loginEntry())
	return err == nil
}

func (w *world) SetStartAtLogin(on bool) error {
	if on {
		return os.MkdirAll(w.loginEntry(), 0o700)
	}
	return os.RemoveAll(w.loginEntry())
}

func (s *student) startsAtLogin(want bool) {
	s.t.Helper()
	s.settle()
	inTray := s.trayItem("Start at login").checked
	if inWindow := s.u.login.Check.Checked; inTray != want || inWindow != want || s.StartsAtLogin() != want {
		s.t.Fatalf("the tray has %v, the window %v and the system %v, want %v", inTray, inWindow, s.StartsAtLogin(), want)
	}
}

func TestStartAtLoginShowsWhatTheSystemHas(t *testing.T) {
	firstRun(t, func(w *world) { _ = w.SetStartAtLogin(true) }, func(s *student) {
		s.startsAtLogin(true)
		s.clickTray("Start at login")
		s.startsAtLogin(false)

		check := s.u.login.Check
		check.SetChecked(true)
		check.SetChecked(false)
		s.startsAtLogin(false)

		folder := filepath.Dir(s.loginEntry())
		if os.Remove(folder) != nil || os.WriteFile(folder, nil, 0o600) != nil {
			s.t.Fatal("cannot put a file in the entry's way")
		}
		s.clickTray("Start at login")
		s.startsAtLogin(false)
		s.sees("Start at login was not changed")
	})
}

func TestStartAtLoginCanBeSetWithNoTray(t *testing.T) {
	firstRun(t, func(w *world) {
		usual(w)
		w.noTray = true
	}, func(s *student) {
		s.click("Settings")
		s.sees("nbferry opens its window")
		s.click("Start at login")
		s.startsAtLogin(true)
	})
}

func TestAStartAtLoginWaitsForALateTray(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, launches := &world{noTray: true}, make(chan string, 1)
		waits := func(want time.Duration, found bool) {
			t.Helper()
			begun := time.Now()
			if got := awaitTray(t.Context(), w, launches); got != found || time.Since(begun).Round(time.Second) != want {
				t.Errorf("got %v after %v, want %v after %v", got, time.Since(begun), found, want)
			}
		}
		waits(trayTimeout, false)
		time.AfterFunc(time.Second, func() { launches <- "" })
		waits(time.Second, false)
		<-launches
		time.AfterFunc(3*time.Second, func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.noTray = false
		})
		waits(3*time.Second, true)
	})
}
