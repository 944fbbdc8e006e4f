package app

import (
	"errors"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/gofrs/flock"
)

func TestSecondLaunchShowsTheFirstWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &App{folders: folders{state: t.TempDir()}}
		for _, file := range []string{"", filepath.Join(a.folders.state, "course.nbferry")} {
			launches, release, err := a.ClaimWindow(t.Context(), "")
			if err != nil {
				t.Fatal(err)
			}
			if _, _, err := a.ClaimWindow(t.Context(), file); !errors.Is(err, ErrWindowShown) {
				t.Errorf("the second launch got %v", err)
			}
			if got := <-launches; got != file {
				t.Errorf("the window was asked to open %q, want %q", got, file)
			}
			release()
		}
	})
}

func TestWindowThatDoesNotAnswerLocksNobodyOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &App{folders: folders{state: t.TempDir()}}
		frozen := flock.New(filepath.Join(a.folders.state, "window.lock"))
		if err := frozen.Lock(); err != nil {
			t.Fatal(err)
		}
		defer func() { _ = frozen.Unlock() }()
		_, release, err := a.ClaimWindow(t.Context(), "")
		if err != nil {
			t.Fatal(err)
		}
		release()
	})
}
