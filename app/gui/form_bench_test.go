package gui

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"fyne.io/fyne/v2"
	"github.com/stretchr/testify/require"

	"nbferry/app/gui/testdata/sight"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// BenchmarkForm goes from the click on Edit to the drawn list of GPUs. "make bench"
// gives it a large cluster's answer to "cluster info --json", which it decodes as from a broker.
func BenchmarkForm(b *testing.B) {
	answer, err := json.Marshal(campus())
	if path := os.Getenv("NBFERRY_BENCH_OFFERINGS"); path != "" {
		answer, err = os.ReadFile(path)
	}
	require.NoError(b, err)
	home, app := b.TempDir(), newQueuedApp(testApp())
	w := &world{snapshots: make(chan session.Snapshot), home: home, file: settings.NewFile(filepath.Join(home, "config.toml"))}
	require.NoError(b, w.file.Update(func(s *settings.Settings) error { return errors.Join(s.AddCluster(rorqual), s.AddProfile(thesis)) }))
	fyne.SetCurrentApp(app)
	u, err := open(b.Context(), app, session.ServiceOf(w), w, w)
	require.NoError(b, err)
	defer u.Win.Close()
	canvas := u.Win.Canvas()
	canvas.Capture()

	tap := func(find func(sight.View, string) (sight.Thing, bool), label string) {
		for late := time.After(time.Minute); ; {
			if thing, found := find(sight.Of(canvas), label); found {
				thing.Object.(fyne.Tappable).Tapped(&fyne.PointEvent{})
				return
			}
			select {
			case change := <-app.queue:
				change()
			case <-late:
				b.Fatalf("%s does not show:\n%s", label, sight.Of(canvas))
			}
		}
	}
	for b.Loop() {
		var found session.Offerings
		require.NoError(b, json.Unmarshal(answer, &found))
		w.mu.Lock()
		w.offerings = found
		w.mu.Unlock()
		tap(sight.View.Button, "Edit")
		tap(sight.View.Button, "Add an option")
		tap(sight.View.Button, "GPUs")
		tap(sight.View.Chooser, "GPUs")
		canvas.Capture()
		tap(sight.View.Button, "Cancel")
		tap(sight.View.Button, "Cancel")
	}
}
