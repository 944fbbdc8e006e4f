package gui

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/test"
	"github.com/stretchr/testify/require"

	"nbferry/app/gui/internal/ui"
	"nbferry/app/gui/testdata/sight"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

func (w *world) MarkSeen(_ context.Context, id session.ID) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen = append(w.seen, id)
	return nil
}

func (s *student) markedSeen(ids ...session.ID) {
	s.t.Helper()
	require.ElementsMatch(s.t, ids, s.seen)
}

// order lists the rows' names from the top down.
func (s *student) order(names ...string) {
	s.t.Helper()
	var got []string
	for _, thing := range s.view() {
		if thing.Kind == sight.Text && slices.Contains(names, thing.Words) {
			got = append(got, thing.Words)
		}
	}
	require.Equal(s.t, names, got)
}

func profiles(names ...string) func(*world) {
	var all []settings.Profile
	for _, name := range names {
		all = append(all, settings.Profile{Name: name, Cluster: rorqual.Name, Request: thesis.Request})
	}
	return having([]settings.Cluster{rorqual}, all...)
}

func finishedJob(file string) session.Session {
	job := batchIn(session.Ended)
	job.ID, job.Ending, job.Work = session.ID(file), session.Finished, &session.Work{File: file, Files: notebook.Files{Output: "g104.out"}}
	return job
}

func TestWhatNeedsTheStudentIsOnTopAndThenWhatIsLive(t *testing.T) {
	firstRun(t, profiles("Course", "Thesis", "Survey", "Old"), func(s *student) {
		stopped := named("Old", session.Ended)
		stopped.Ending = session.Stopped
		s.shown(named("Thesis", session.Ready), finishedJob("train.py"), endedBy(named("Survey", session.Ended), session.PackageMissing, "x"), stopped)
		s.order("Survey", "train.py", "Thesis", "Course", "Old")
		s.click("Earlier (1)")
		s.order("Thesis", "Old", "Old")
	})
}

func TestRedGoesOnceTheFailureIsMended(t *testing.T) {
	for name, mend := range map[string]func(*student, session.Session){
		"by its button": func(s *student, _ session.Session) { s.click("Got it") },
		"by a change to the profile": func(s *student, _ session.Session) {
			s.closeWindow()
			s.asksForTenCores()
			s.u.Win.Raise()
		},
		"by a later start": func(s *student, failure session.Session) {
			later := notebookIn(session.Ended)
			later.ID, later.Ending = "b", session.Stopped
			s.shown(later, failure)
		},
	} {
		t.Run(name, func(t *testing.T) {
			laterRun(t, func(s *student) {
				failure := endedBy(notebookIn(session.Ended), session.PackageMissing, "tabulte")
				s.shown(failure)
				s.wait(time.Hour)
				require.Equal(t, "attention.png", s.app.icon)
				s.markedSeen()

				mend(s, failure)
				s.wait(iconDelay)
				require.Equal(t, "idle.png", s.app.icon)
				require.Equal(t, startLabel, s.mainButton())
				s.markedSeen("a")
				s.click(s.view()[slices.IndexFunc(s.view(), func(t sight.Thing) bool { return strings.HasPrefix(t.Words, "Earlier") })].Words)
				s.sees("tabulte")
				require.Empty(t, s.red())
			})
		})
	}
}

func TestAResultStaysOnTopUntilItHasBeenSeen(t *testing.T) {
	laterRun(t, func(s *student) {
		s.shown(finishedJob("train.py"))
		s.closeWindow()
		s.wait(time.Hour)
		s.u.Win.Raise()
		s.click("Show output", "Back")
		s.markedSeen("train.py")
		s.sees("train.py", "[Download]")
		s.closeWindow()
		s.wait(clockInterval)
		s.u.Win.Raise()
		s.seesNo("train.py")
		s.sees("Earlier (1)")
	})
}

func TestNoButtonMovesWhileASessionGoesThroughItsStates(t *testing.T) {
	for _, language := range []i18n.Language{i18n.English, i18n.French} {
		restore := i18n.SpeakInTest(language)
		firstRun(t, profiles("Thesis", "Course"), func(s *student) {
			places := func() (corners []fyne.Position) {
				s.layOut()
				for _, thing := range s.view() {
					if thing.Words == "⋯" {
						corners = append(corners, thing.Middle)
					}
				}
				return corners
			}
			want := places()
			for _, state := range []session.Session{
				with(notebookIn(session.Connecting), about("session.signing-in", "rorqual"), nil), with(notebookIn(session.Queued), i18n.Text("wait.own-jobs"), nil),
				with(notebookIn(session.Starting), about("step.install", "torch"), nil), readyNotebook(nil), using(readyNotebook(nil), oneCoreOfTen(30)),
				with(notebookIn(session.Stopping), i18n.Text("session.stopping"), nil), endedBy(notebookIn(session.Ended), session.TimeLimit, ""),
			} {
				s.shown(state)
				require.Equal(t, want, places(), "%s in %s", state.State, language)
			}
		})
		restore()
	}
}

func TestARowKeepsItsPlaceWhileItsFixesAreTakenOneByOne(t *testing.T) {
	firstRun(t, profiles("Thesis", "Course"), func(s *student) {
		ready, refused := named("Thesis", session.Ready), endedBy(named("Course", session.Ended), session.PackageMissing, "x")
		refused.Problem.Others = []session.Problem{{Message: "A second thing."}, {Message: "A third thing."}}
		s.shown(ready)
		s.u.Win.InFront = true
		pointAt := func(words string) {
			s.layOut()
			view := s.view()
			test.MoveMouse(s.u.Win.Canvas(), view[slices.IndexFunc(view, func(t sight.Thing) bool { return t.Words == words })].Middle)
		}
		pointAt("Start notebook")
		s.shown(refused, ready)
		pointAt("A third thing.")
		s.shown(named("Course", session.Submitting), ready)
		s.layOut()
		// The hand moves a little, over where the row was.
		test.MoveMouse(s.u.Win.Canvas(), fyne.NewPos(400, 320))
		s.shown(refused, ready)
		s.order("Thesis", "Course")
	})
}

func TestWhatIsUnderThePointerStaysThere(t *testing.T) {
	firstRun(t, profiles("Thesis", "Course", "Survey"), func(s *student) {
		s.shown(named("Thesis", session.Ready), named("Course", session.Ready))
		s.layOut()
		s.u.Win.InFront = true
		var stop sight.Thing
		for _, thing := range s.view() {
			if thing.Words == "Stop" {
				stop = thing
			}
		}
		test.MoveMouse(s.u.Win.Canvas(), stop.Middle)
		grown := named("Thesis", session.Ready, "added-package-wins", "plain-jupyter")
		for _, sessions := range [][]session.Session{
			{grown, named("Course", session.Ready)},
			{grown, named("Course", session.Ready, "disk-low")},
			{finishedJob("train.py"), endedBy(named("Survey", session.Ended), session.PackageMissing, "x"), grown, named("Course", session.Ready)},
		} {
			s.shown(sessions...)
			s.wait(time.Minute)
			s.layOut()
			i := slices.IndexFunc(s.view(), func(t sight.Thing) bool { return t.Object == stop.Object })
			require.Equal(t, stop.Middle, s.view()[i].Middle)
			if len(sessions[1].Alerts) > 0 {
				s.sees("news of disk-low")
			}
		}

		test.MoveMouse(s.u.Win.Canvas(), fyne.NewPos(40, 300))
		s.wait(time.Second)
		s.order("Survey", "train.py", "Thesis", "Course")
		s.sees("news of plain-jupyter")
	})
}

func TestADoubleClickThatTakesARowAwaySparesTheNext(t *testing.T) {
	laterRun(t, func(s *student) {
		s.shown(finishedJob("train.py"), notebookIn(session.Ready))
		s.click("Got it", "Stop")
		s.called()
		s.seesNo("Stop the job")
		s.wait(time.Second)
		s.click("Stop", "Stop the job")
		s.called("stop a")
	})
}

func TestAStartJustAfterThatCanBeStoppedAtOnce(t *testing.T) {
	laterRun(t, func(s *student) {
		s.shown(finishedJob("train.py"))
		s.click("Got it")
		s.wait(doubleClickTime / 2)
		s.shown(notebookIn(session.Ready))
		s.click("Stop", "Stop the job")
		s.called("stop a")
	})
}

func TestThousandsOfEndedJobsAreNotAllDrawn(t *testing.T) {
	laterRun(t, func(s *student) {
		var all []session.Session
		for i := range 5000 {
			all = append(all, finishedJob(fmt.Sprint(10000+i, ".py")))
		}
		s.shown(append(all, notebookIn(session.Ready))...)
		s.sees("10004.py", "[Open]")
		s.seesNo("10005.py")
		s.click("Earlier (4995)")
		s.sees("10024.py")
		s.seesNo("10025.py")
		s.click("Show older ones")
		s.sees("10044.py")
		s.seesNo("10045.py")
		s.click("Mark 4995 more results as seen")
		require.Len(t, s.seen, 4995)
		s.shown(all[:2]...)
		s.seesNo("Show older ones")
	})
}

func numbered(n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprintf("Run %03d", i))
	}
	return names
}

func TestAnyOfTwoHundredProfilesIsFoundAndTheLastStartedIsInSight(t *testing.T) {
	firstRun(t, profiles(numbered(200)...), func(s *student) {
		s.sees("Run 019")
		s.seesNo("Run 020")
		search := s.view()[slices.IndexFunc(s.view(), func(t sight.Thing) bool { return t.Kind == sight.Entry })].Object.(*ui.Entry)
		search.SetText("no such")
		s.sees("Nothing has that name.")
		search.SetText(" run 150")
		s.click(startLabel)
		require.Equal(t, "Run 150", s.called("start").start.Profile)
		search.SetText("")
		s.order("Run 150", "Run 000")
		s.trayItem("Start Run 150")
		s.click("Show more of the other 180 profiles")
		s.sees("Run 038")
	})
}

func TestARowThatIsStartedByKeyboardStaysInSight(t *testing.T) {
	firstRun(t, profiles(numbered(20)...), func(s *student) {
		s.layOut()
		const controlsInRow = 4
		for range 15 * controlsInRow {
			s.u.Win.Canvas().FocusNext()
		}
		s.press(fyne.KeyReturn)
		name := s.called("start").start.Profile
		require.Equal(t, "Run 015", name)
		s.shown(named(name, session.Queued))
		s.layOut()
		view := s.view()
		require.Zero(t, view[slices.IndexFunc(view, func(t sight.Thing) bool { return t.Words == name })].Scroll)
	})
}

// BenchmarkMainScreen has 200 profiles and 30 live sessions, of which one changes.
func BenchmarkMainScreen(b *testing.B) {
	w := &world{snapshots: make(chan session.Snapshot), home: b.TempDir(), file: settings.NewFile(filepath.Join(b.TempDir(), "config.toml"))}
	profiles(numbered(200)...)(w)
	var sessions []session.Session
	for _, name := range numbered(30) {
		sessions = append(sessions, named(name, session.Ready))
	}
	app := newQueuedApp(testApp())
	fyne.SetCurrentApp(app)
	show := func() *application {
		w.snapshots = make(chan session.Snapshot)
		u, err := open(b.Context(), app, session.ServiceOf(w), w, w)
		require.NoError(b, err)
		u.State.Snapshot.Sessions = sessions
		u.redraw()
		return u
	}
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			u := show()
			u.Win.Close()
			u.Win.Native.Close()
			for len(app.queue) > 0 {
				<-app.queue
			}
		}
	})
	b.Run("snapshot", func(b *testing.B) {
		u := show()
		defer u.Win.Close()
		for b.Loop() {
			sessions[0].Busy = !sessions[0].Busy
			u.redraw()
		}
	})
}
