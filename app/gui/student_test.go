package gui

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/gui/testdata/sight"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// A student uses the window in memory, on a clock that moves only in wait.
type student struct {
	*world
	t   *testing.T
	app *queuedApp
	u   *application
	// size is the window's, from the next layOut on.
	size fyne.Size
}

// The intervals and limits that the tests expect of the sections.
const (
	doubleClickTime = 700 * time.Millisecond
	snapshotLag     = 250 * time.Millisecond
	startPause      = 2 * time.Second
	quitTimeout     = 10 * time.Second
	previewPause    = 800 * time.Millisecond
	jobsInterval    = 5 * time.Second
	outputInterval  = 2 * time.Second
	usageInterval   = 10 * time.Second
	iconDelay       = 2 * time.Second
	stopDelay       = 2 * time.Second
	keepEnded       = 2 * time.Minute

	outputBytes = 32 << 10
	traySlots   = 12
)

var (
	rorqual = settings.Cluster{Name: "rorqual", Host: "rorqual.example.org", User: "ada"}
	dgx     = settings.Cluster{Name: "dgx", Host: "edge-nd1.isti.cnr.it", User: "ada"}
	thesis  = settings.Profile{Name: "Thesis", Cluster: "rorqual", Request: settings.StarterRequest()}
)

func newWorld(t *testing.T) *world {
	home := t.TempDir()
	return &world{snapshots: make(chan session.Snapshot), home: home, file: settings.NewFile(filepath.Join(home, "config.toml"))}
}

func having(clusters []settings.Cluster, profiles ...settings.Profile) func(*world) {
	return func(w *world) {
		err := w.file.Update(func(s *settings.Settings) (err error) {
			for _, cluster := range clusters {
				err = errors.Join(err, s.AddCluster(cluster))
			}
			for _, profile := range profiles {
				err = errors.Join(err, s.AddProfile(profile))
			}
			return err
		})
		if err != nil {
			panic(err)
		}
	}
}

var usual = having([]settings.Cluster{rorqual}, thesis)

// firstRun opens the window with no settings.
func firstRun(t *testing.T, prepare func(*world), use func(*student)) {
	t.Helper()
	app := testApp()
	synctest.Test(t, func(t *testing.T) {
		s := &student{t: t, app: newQueuedApp(app), world: newWorld(t), size: frame.WindowSize}
		if prepare != nil {
			prepare(s.world)
		}
		fyne.SetCurrentApp(s.app)
		var err error
		if s.u, err = open(t.Context(), s.app, session.ServiceOf(s.world), s.world, s.world); err != nil {
			t.Fatal(err)
		}
		defer s.u.Win.Native.Close()
		defer s.u.Win.Close()
		s.settle()
		use(s)
	})
}

// laterRun opens the window with one cluster and one profile.
func laterRun(t *testing.T, use func(*student)) {
	t.Helper()
	firstRun(t, usual, use)
}

// settle runs the window until nothing more happens without the clock.
func (s *student) settle() {
	for synctest.Wait(); len(s.app.queue) > 0; synctest.Wait() {
		(<-s.app.queue)()
	}
}

// layOut does what the real driver does before each frame, and the test driver only when the window changes.
func (s *student) layOut() {
	s.settle()
	s.u.Win.Native.Resize(s.size.AddWidthHeight(1, 0))
	s.u.Win.Native.Resize(s.size)
}

func (s *student) wait(d time.Duration) {
	const step = 20 * time.Second
	for ; d > 0; d -= step {
		time.Sleep(min(d, step))
		s.settle()
	}
}

func (s *student) view() sight.View { return sight.Of(s.u.Win.Canvas()) }

func (s *student) sees(texts ...string) {
	s.t.Helper()
	for _, text := range texts {
		if !s.view().Has(text) {
			s.t.Fatalf("the window lacks %q:\n%s", text, s.view())
		}
	}
}

func (s *student) seesNo(text string) {
	s.t.Helper()
	if s.view().Has(text) {
		s.t.Fatalf("the window has %q:\n%s", text, s.view())
	}
}

func (s *student) button(label string) fyne.Tappable {
	s.t.Helper()
	thing, found := s.view().Button(label)
	if !found {
		s.t.Fatalf("there is no button %q to click:\n%s", label, s.view())
	}
	return thing.Object.(fyne.Tappable)
}

func (s *student) click(labels ...string) {
	s.t.Helper()
	for _, label := range labels {
		s.button(label).Tapped(&fyne.PointEvent{Position: fyne.NewPos(10, 15)})
		s.settle()
	}
}

func (s *student) fill(label, text string) {
	s.t.Helper()
	thing, found := s.view().Field(label)
	if !found {
		s.t.Fatalf("there is no field %q:\n%s", label, s.view())
	}
	thing.Object.(*ui.Entry).SetText(text)
}

// press sends a key where the real driver would.
func (s *student) press(name fyne.KeyName) {
	key, canvas := &fyne.KeyEvent{Name: name}, s.u.Win.Canvas()
	if focused := canvas.Focused(); focused != nil {
		focused.TypedKey(key)
	} else {
		canvas.OnTypedKey()(key)
	}
	if focused := canvas.Focused(); focused != nil && name == fyne.KeySpace {
		focused.TypedRune(' ')
	}
	s.settle()
}

func (s *student) closeWindow() {
	s.u.closeWindow()
	s.settle()
}

// shown has the broker report these sessions.
func (s *student) shown(sessions ...session.Session) {
	s.snapshots <- session.Snapshot{Sessions: sessions}
	s.settle()
}

// called checks the calls since it was last asked, in any order, and returns the first named.
func (s *student) called(want ...string) *call {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	var got []string
	var first *call
	for _, c := range s.calls {
		if got = append(got, c.name); len(want) > 0 && c.name == want[0] {
			first = c
		}
	}
	s.calls = nil
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		s.t.Fatalf("the broker was asked %q, want %q", got, want)
	}
	return first
}

func (s *student) end(c *call, err error) {
	c.outcome <- err
	s.settle()
}

func (s *student) notified(want ...string) {
	s.t.Helper()
	var got []string
	for _, note := range s.notes {
		got = append(got, note.Body)
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("the notifications are %q, want %q", got, want)
	}
}

func (s *student) browserGot(want ...string) {
	s.t.Helper()
	if !slices.Equal(s.browsed, want) {
		s.t.Fatalf("the browser was given %q, want %q", s.browsed, want)
	}
}

func (s *student) saved() settings.Settings {
	s.t.Helper()
	config, err := s.file.Load()
	if err != nil {
		s.t.Fatal(err)
	}
	return config
}

// tray has a line for each item that shows, with (greyed ones) marked.
func (s *student) tray() string {
	var text strings.Builder
	for _, item := range s.menu.items {
		if !item.hidden {
			text.WriteString(msg.IfElse(item.disabled, "("+item.label+")", item.label) + "\n")
		}
	}
	return text.String()
}

// trayItem finds the first item whose label begins with the text.
func (s *student) trayItem(label string) *scriptedItem {
	s.t.Helper()
	i := slices.IndexFunc(s.menu.items, func(item *scriptedItem) bool { return !item.hidden && strings.HasPrefix(item.label, label) })
	if i < 0 {
		s.t.Fatalf("the tray has no %q:\n%s", label, s.tray())
	}
	return s.menu.items[i]
}

func (s *student) clickTray(label string) {
	s.t.Helper()
	item := s.trayItem(label)
	if item.disabled {
		s.wait(stopDelay)
	}
	if item.disabled {
		s.t.Fatalf("%q is greyed:\n%s", label, s.tray())
	}
	item.clicks <- struct{}{}
	s.settle()
}

// notebookIn is the session "a" of the profile Thesis, with what it would have by that state.
func notebookIn(state session.State, alerts ...session.AlertKind) session.Session {
	s := session.Session{ID: "a", Cluster: "rorqual", Profile: "Thesis", State: state, Request: thesis.Request, CreatedAt: time.Now()}
	for _, kind := range alerts {
		s.Alerts = append(s.Alerts, session.Alert{Kind: kind, Message: "news of " + string(kind)})
	}
	if state == session.Connecting || state == session.Submitting {
		return s
	}
	if s.JobID = "4182"; state != session.Queued {
		s.Node, s.Dir, s.StartedAt, s.EndsAt = "g104", "/home/ada", time.Now(), time.Now().Add(time.Hour)
	}
	if state == session.Ended {
		s.EndedAt = time.Now()
	}
	return s
}
