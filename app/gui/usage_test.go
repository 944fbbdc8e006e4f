package gui

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"fyne.io/fyne/v2"
	"github.com/stretchr/testify/require"

	"nbferry/app/gui/internal/work"
	"nbferry/app/internal/session"
	"nbferry/app/internal/session/usage"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// A meter is the broker's side of Usage, for one world.
type meter struct {
	mu     sync.Mutex
	report usage.Report
	asked  []session.Effort
}

var meters sync.Map

func (w *world) Usage(_ context.Context, _ session.Caller, _ session.ID, effort session.Effort) (usage.Report, error) {
	found, given := meters.Load(w)
	if !given {
		return usage.Report{}, &session.Problem{Code: "not-measured", Message: "Nothing has been measured."}
	}
	m := found.(*meter)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.asked = append(m.asked, effort)
	return m.report, nil
}

func (s *student) measured(report usage.Report) *meter {
	m := &meter{report: report}
	meters.Store(s.world, m)
	s.t.Cleanup(func() { meters.Delete(s.world) })
	return m
}

const wasteful = "You asked for 10 cores and 46.9 GB and used 1 core and 1.5 GB. Next time ask for 1 core and 2 GB."

var tenCores = usage.Terms{Request: notebook.Request{Resources: scheduler.Resources{CPUsPerTask: 10, Memory: 48000}}}

// oneCoreOfTen is a job that has kept one core busy for that long, after a minute of set-up.
func oneCoreOfTen(seconds float64) *notebook.Usage {
	peak := notebook.Peak{Cores: 1, Memory: 1495 << 20}
	return &notebook.Usage{
		Seconds: 60 + seconds, WorkSeconds: seconds, BusySeconds: seconds, CPUSeconds: seconds, Peak: peak, WorkPeak: peak,
		RecentCores: []float64{0.2, 0.97}, RecentMegabytes: []float64{200, 1495},
	}
}

func reportOn(u *notebook.Usage) usage.Report {
	report := tenCores.Assess([]usage.Run{{JobID: "4182", Node: "g104", Measured: u}})
	report.Samples = []notebook.Sample{{Seconds: 60, Cores: 3, Setup: true}, {Seconds: u.Seconds, Cores: 1, Memory: u.Peak.Memory}}
	return report
}

func using(s session.Session, u *notebook.Usage) session.Session {
	s.Gauges = &session.Gauges{Live: new(tenCores.Gauges(u))}
	if s.State == session.Ended {
		s.Gauges = &session.Gauges{Final: new(reportOn(u))}
	}
	return s
}

func (s *student) asksForTenCores() {
	profile := thesis
	profile.Request.CPUsPerTask, profile.Request.Memory = 10, 48000
	require.NoError(s.t, s.file.Update(func(all *settings.Settings) error { return all.PutProfile(profile) }))
	s.wait(settingsInterval)
}

// tabTo presses Tab until the button has the keyboard.
func (s *student) tabTo(label string) {
	s.t.Helper()
	for range 40 {
		if thing, _ := s.view().Button(label); thing.Focused {
			return
		}
		s.u.Win.Canvas().FocusNext()
	}
	s.t.Fatalf("Tab does not reach %q:\n%s", label, s.view())
}

func TestARowSaysWhatItsJobUses(t *testing.T) {
	laterRun(t, func(s *student) {
		s.shown(notebookIn(session.Ready))
		s.seesNo("CPU")
		u := oneCoreOfTen(30)
		u.GPUs = []notebook.GPUUsage{
			{Number: "3", Model: "NVIDIA A100", Measured: true, LoadPeak: 90, Recent: []float64{90, 82}},
			{Number: "5", Model: "NVIDIA A100", Measured: true, Recent: []float64{0, 0}},
			{Number: "6", Model: "NVIDIA A100 MIG 1g.5gb", Recent: []float64{0, 0}},
		}
		s.shown(using(notebookIn(session.Ready), u))
		s.sees("CPU 10 % · 1.5 GB of 46.9 GB · GPU 3 82 % · GPU 5 unused · GPU 6 load not known")

		u.Grant = notebook.Grant{NodeCores: 48, NodeMemory: 512 << 30}
		server := notebookIn(session.Running)
		server.Gauges = &session.Gauges{Live: new(usage.Terms{Unscheduled: true}.Gauges(u))}
		s.shown(server)
		s.sees("CPU 2.08 % · 1.5 GB of 512 GB of the whole machine")

		s.shown(notebookIn(session.Reconnecting))
		s.seesNo("CPU")
	})
}

func TestWarningsOfMemoryAndOfAnUnusedGPULeadSomewhere(t *testing.T) {
	laterRun(t, func(s *student) {
		s.measured(reportOn(oneCoreOfTen(30)))
		s.shown(using(notebookIn(session.Ready, session.AlertMemoryLow), oneCoreOfTen(30)))
		s.sees("[Open]\n[⋯]\nnews of memory-low")
		s.closeWindow()
		s.shown(using(notebookIn(session.Ready, session.AlertMemoryLow, session.AlertGPUUnused), oneCoreOfTen(35)))
		s.notified("news of memory-low", "news of gpu-unused")
		s.notes[1].OnClick()
		s.settle()
		require.True(t, s.u.Win.Shown)
		s.sees("of its 10 cores: 30 s of CPU", "Under ten minutes of work", "[Copy for an allocation request]")
		s.seesNo("[Update the profile]")
	})
}

func TestTheAdviceIsFollowedFromTheKeyboard(t *testing.T) {
	laterRun(t, func(s *student) {
		s.asksForTenCores()
		u := oneCoreOfTen(3600)
		m := s.measured(reportOn(u))
		ended := using(notebookIn(session.Ended), u)
		s.shown(ended)
		s.sees("[Start notebook]", wasteful, "[Update the profile]")
		s.click("⋯", "Usage of the last job")
		s.sees("9.84 % of its 10 cores: 1 h of CPU in 1 h 1 min", "A peak of 1.5 GB of 46.9 GB is 3.11 %", wasteful)
		s.tabTo("Update the profile")
		s.press(fyne.KeyReturn)
		s.sees("Saved: Thesis now asks for that.")
		s.seesNo("[Update the profile]")
		config := s.saved()
		profile, _ := config.Profile("Thesis")
		want := thesis.Request
		want.CPUsPerTask, want.Memory, want.MemoryPerCPU = 1, 2048, 0
		require.Empty(t, settings.Between(want, profile.Request))

		s.press(fyne.KeyReturn)
		require.Contains(t, s.app.Clipboard().Content(), "- Cores: 1\n- Memory per core: 2 GB\n- GPUs: none\n- Core-hours: 1.02")
		s.wait(time.Hour)
		require.Equal(t, []session.Effort{session.Quiet, session.Quiet}, m.asked, "the row and the page each ask once, without signing in")

		s.asksForTenCores()
		s.sees("[Update the profile]")
		for _, change := range []func(*session.Session){
			func(o *session.Session) { o.Profile = "" },
			func(o *session.Session) { o.Cluster = "narval" },
			func(o *session.Session) {
				report, advice := *o.Gauges.Final, *o.Gauges.Final.Advice
				report.Advice, advice.InScript = &advice, true
				o.Gauges = &session.Gauges{Final: &report}
			},
		} {
			other := ended
			change(&other)
			m.report = *other.Gauges.Final
			s.click("Back")
			s.shown(other)
			s.seesNo("[Update the profile]")
			work.ShowUsage(s.u.Frame, s.u.actions, other)
			s.settle()
			s.sees(wasteful, "[Copy for an allocation request]")
			s.seesNo("[Update the profile]")
		}
	})
}

func TestDetailsFollowsTheWholeRunAndSignsInOnlyWhenAsked(t *testing.T) {
	laterRun(t, func(s *student) {
		s.asksForTenCores()
		s.shown(notebookIn(session.Queued))
		s.click("Details", "Usage")
		s.sees("Nothing has been measured.")
		s.click("Output")

		m := s.measured(reportOn(oneCoreOfTen(540)))
		s.shown(using(notebookIn(session.Ready), oneCoreOfTen(540)))
		s.wait(time.Minute)
		require.Empty(t, m.asked, "nobody is looking")
		s.tabTo("Usage")
		s.press(fyne.KeySpace)
		s.sees("Cores\npeak 1 of 10\nMemory\npeak 1.5 GB of 46.9 GB\n", "The charts span 10 min", "Set-up is striped", "Under ten minutes")
		s.seesNo("latest lines")

		m.report = reportOn(oneCoreOfTen(660))
		s.wait(usageInterval)
		s.sees("The charts span 12 min", wasteful, "[Update the profile]")
		s.seesNo("[Sign in for the whole run]")

		m.report.Samples, m.report.Stale = nil, true
		s.shown(notebookIn(session.NeedsSignIn))
		s.sees("The charts span 12 min")
		require.NotContains(t, m.asked, session.Thorough)
		s.click("Sign in for the whole run")
		require.Equal(t, session.Thorough, m.asked[len(m.asked)-1])

		s.closeWindow()
		asked := slices.Clone(m.asked)
		s.wait(time.Minute)
		require.Equal(t, asked, m.asked, "the window is hidden")
	})
}
