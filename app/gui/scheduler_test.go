package gui

import (
	"testing"
	"time"

	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook/scheduler"
	"nbferry/notebook/scheduler/kinds"
)

func TestEverySchedulerAndOptionHasWords(t *testing.T) {
	for _, kind := range kinds.All() {
		ids := []string{"scheduler." + kind.Name}
		for _, option := range kind.Options {
			for _, key := range append([]string{"label"}, option.Choices...) {
				ids = append(ids, "option."+option.Name+"."+key)
			}
		}
		for _, id := range ids {
			if !i18n.Has(i18n.ID("gui." + id)) {
				t.Errorf("gui.%s is missing", id)
			}
		}
	}
}

// pickUnder chooses in the list that follows a label.
func (s *student) pickUnder(label, option string) {
	s.t.Helper()
	view := s.view()
	for i, thing := range view {
		if thing.Words == label {
			view[i+1].Object.(*ui.Select).SetSelected(option)
			return
		}
	}
	s.t.Fatalf("there is no %q:\n%s", label, view)
}

func TestLSFInTheWindow(t *testing.T) {
	laterRun(t, func(s *student) {
		s.click("Clusters", "Edit", "Advanced")
		s.seesNo("Unit of memory")
		s.pickUnder("Scheduler", "LSF")
		s.pickUnder("Unit of memory", "GB")
		s.pickUnder("Whole node (-x) with GPUs", "Yes")
		s.click("Save", "My work")
		if got := s.saved().Clusters[0]; got.Scheduler != "lsf" || got.SchedulerOptions != "gpu-whole-node=yes mem-unit=gb" {
			s.t.Errorf("it saved %+v", got)
		}

		s.offerings = session.Offerings{SurveyedAt: time.Now()}
		s.offerings.Partitions = []scheduler.Partition{{Name: "old", Closed: true}, {Name: "p100", Usable: true, Jobs: &scheduler.JobCount{Waiting: 28200, Running: 3200}}}
		s.click("Edit", "Add an option")
		s.seesNo("Submit method")
		s.click("Partition (queue)")
		s.choose("Partition")
		s.sees("[p100]", "28200 waiting, 3200 running", "(old)")
		s.click("Cancel", "Cancel")

		s.history = scheduler.History{
			Events: []scheduler.Event{{When: "Mar 3 09:20:17", What: "Starting (Pid 88123)"}},
			Spent:  []scheduler.Spent{{Phase: scheduler.Pending, Seconds: 2}, {Phase: scheduler.Running, Seconds: 45}, {Phase: scheduler.Suspended}},
		}
		s.shown(notebookIn(session.Ready))
		s.click("Details", "Request")
		s.sees("Timeline", "Starting (Pid 88123)", "Waiting 2 s · running 45 s.")
	})
}

func TestAPlainServersCardsArePickedByTheirLoad(t *testing.T) {
	firstRun(t, func(w *world) {
		w.preview = func(session.StartRequest) session.Preview { return session.Preview{Scheduler: "none"} }
		w.offerings = session.Offerings{Scheduler: "none", SurveyedAt: time.Now()}
		w.offerings.Cards = []scheduler.Card{{Model: "A100", Load: 97, MemoryUsed: 39000, Memory: 40960}, {Number: 1, Model: "A100", Memory: 40960}}
	}, func(s *student) {
		s.fill("Cluster address", "lab.example.org")
		s.fill("User name", "ada")
		s.click("Sign in")
		s.end(s.called("sign in lab"), nil)
		s.click("Edit", "Add an option")
		s.seesNo("Account")
		s.click("GPUs")
		s.choose("GPUs")
		s.sees("97 % busy · 38 of 40 GB in use")
		s.click("Card 1: A100", "Save")
		s.hasSaved("My notebook", settings.Change{"cards": "1"})
	})
}

func TestARowOnALoginNodeOffersStopAndNoRenewalWithoutALimit(t *testing.T) {
	laterRun(t, func(s *student) {
		onServer := notebookIn(session.Starting, session.AlertLoginNode)
		onServer.Scheduler, onServer.EndsAt = "none", time.Time{}
		s.shown(onServer)
		s.sees("news of login-node", "[Cancel]")
		onServer.State = session.Ready
		s.shown(onServer)
		s.sees("news of login-node", "[Stop]")
		s.seesNo("[More time]")
	})
}

func TestTheDGXPresetOffersNoNotebookAndAdvisesOnCores(t *testing.T) {
	firstRun(t, func(w *world) {
		write(t, w.file.Path(), "[cluster.dgx]\nhost = 'dgx.invalid'\nsite = 'edge-nd1'\n[profile.Train]\ncpus-per-task = 4\ngpus = 1")
	}, func(s *student) {
		s.wait(previewPause)
		s.seesNo("Start notebook")
		s.sees("forbid notebooks", "edge-mst1.isti.cnr.it", "advises 8 to 24 cores for each GPU")
		s.click("Use 8 cores")
		s.wait(previewPause)
		s.seesNo("advises")
		s.called()
	})
}
