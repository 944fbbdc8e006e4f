package gui

import (
	"maps"
	"strings"
	"testing"
	"time"

	"fyne.io/fyne/v2"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// choose clicks the button beside a field.
func (s *student) choose(label string) {
	s.t.Helper()
	button, found := s.view().Chooser(label)
	if !found {
		s.t.Fatalf("%s has no choices:\n%s", label, s.view())
	}
	button.Object.(fyne.Tappable).Tapped(nil)
	s.settle()
}

func (s *student) hasSaved(name string, want settings.Change) {
	s.t.Helper()
	config := s.saved()
	profile, _ := config.Profile(name)
	if got := settings.Between(notebook.Request{}, profile.Request); !maps.Equal(got, want) {
		s.t.Errorf("%s has %q, want %q", name, got, want)
	}
}

func (s *student) previews(answer func(session.StartRequest) session.Preview) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.preview = answer
}

func TestAnEstimateMovesNoButtonUnderThePointer(t *testing.T) {
	laterRun(t, func(s *student) {
		s.previews(func(session.StartRequest) session.Preview { return session.Preview{Status: "At once."} })
		s.layOut()
		before, _ := s.view().Button("Edit")
		s.wait(previewPause)
		s.layOut()
		s.sees("At once.")
		if after, _ := s.view().Button("Edit"); after.Middle != before.Middle {
			s.t.Errorf("Edit went from %v to %v", before.Middle, after.Middle)
		}
	})
}

func campus() session.Offerings {
	o := session.Offerings{SurveyedAt: time.Now()}
	o.Accounts, o.DefaultAccount = []string{"def-class", "def-pi"}, "def-pi"
	o.Partitions = []scheduler.Partition{{Name: "lab", Groups: []string{"vision"}}, {Name: "gpu", Usable: true, MaxNodes: 2}}
	o.GPUs = []scheduler.GPUModel{
		{Model: "v100", Total: 4, Partitions: []string{"lab"}},
		{Model: "h100", Total: 8, Free: 3, MostPerNode: 4, Partitions: []string{"gpu"}, Usable: true, Cores: 12, Memory: 120 << 10},
	}
	o.Modules = strings.Fields("a/1 b/1 c/1 cuda/12 d/1 e/1 python/3.11 python/3.12")
	o.Folders, o.Venvs = []string{"$SCRATCH"}, []notebook.OwnEnvironment{{Path: "~/env"}}
	return o
}

func TestEditorOffersWhatTheClusterHas(t *testing.T) {
	laterRun(t, func(s *student) {
		s.click("Edit")
		s.seesNo("[Choose]")
		s.wait(previewPause)
		s.click("Sign in and check")
		s.offerings = campus()
		s.end(s.called("survey rorqual"), nil)

		s.addOptions("GPUs", "Account", "Your own conda environment", "Your own virtualenv")
		s.fill("GPUs", "2")
		s.choose("GPUs")
		s.sees("3 of 8 free · at most 4 on one node", "(v100)", "for the group vision. Ask")
		s.click("h100")
		s.sees("<gpu>", "Cores\n<24>", "<240 GB>")

		s.fill("Modules", "python/3.11 gcc")
		s.choose("Modules")
		for _, typed := range "3.12" {
			s.u.Win.Canvas().Focused().TypedRune(typed)
		}
		s.seesNo("cuda")
		s.press(fyne.KeyReturn)
		s.choose("Account")
		s.click("def-class")
		s.choose("Folder")
		s.click("$SCRATCH")
		s.fill("Your own conda", "old")
		s.choose("Your own virtualenv")
		s.sees("It has no Jupyter")
		s.click("~/env", "Save")
		s.hasSaved("Thesis", settings.Change{
			"account": "def-class", "partition": "gpu", "time": "1h", "cpus-per-task": "24", "mem": "240G", "gpus": "h100:2",
			"dir": "$SCRATCH", "module": "gcc\npython/3.12", "venv": "~/env",
		})
	})
}

var tooLong = &session.Problem{Message: "That is too long.", Offers: []session.Offer{{Label: "Use 3 hours", Change: settings.Change{"time": "3h"}}}}

func TestEditorShowsTheEstimateOnceTypingHasSettled(t *testing.T) {
	laterRun(t, func(s *student) {
		s.click("Edit")
		s.wait(previewPause)
		var asked int
		s.previews(func(r session.StartRequest) session.Preview {
			if asked++; r.Request.Time.String() == "9h" {
				return session.Preview{Problem: tooLong}
			}
			return session.Preview{Status: "At once."}
		})
		s.fill("Time", "9")
		s.fill("Time", "9h")
		s.wait(previewPause)
		s.click("Use 3 hours")
		s.wait(previewPause)
		s.sees("<3 h>", "At once.")
		s.wait(time.Hour)
		if s.seesNo("At once."); asked != 2 {
			s.t.Errorf("the scheduler was asked %d times", asked)
		}
	})
}

func TestAnOfferUnderStartNotebookMendsTheProfileAndStartsNothing(t *testing.T) {
	laterRun(t, func(s *student) {
		s.previews(func(session.StartRequest) session.Preview { return session.Preview{Problem: tooLong} })
		s.wait(previewPause)
		s.changeElsewhere(settings.Change{"mem": "4G"})
		s.click("Use 3 hours")
		s.called()
		s.sees("1 core · 4 GB · 3 h")
	})
}

func TestAnOfferOnARowStartsAgainOnce(t *testing.T) {
	accounts := &session.Problem{Message: "Which account?"}
	for _, name := range []string{"a", "b", "c"} {
		accounts.Offers = append(accounts.Offers, session.Offer{Label: "Use " + name, Change: settings.Change{"account": name}})
	}
	laterRun(t, func(s *student) {
		ended := notebookIn(session.Ended)
		ended.Problem = tooLong
		s.shown(ended)
		offer := s.button("Use 3 hours")
		for range 2 {
			offer.Tapped(nil)
			s.settle()
		}
		if got := s.called("start", "dismiss a").start.Request.Time.String(); got != "3h" {
			s.t.Errorf("it asked for %s", got)
		}
		s.wait(startPause)
		ended.ID, ended.Problem = "b", accounts
		s.shown(ended)
		s.click("Choose a fix", "Use b")
		s.called("start", "dismiss b")
		s.hasSaved("Thesis", settings.Change{"account": "b", "time": "3h", "cpus-per-task": "1", "mem": "2G"})
	})
}

func TestSitesInTheFirstRun(t *testing.T) {
	firstRun(t, nil, func(s *student) {
		s.fill("Cluster address", "beluga.computecanada.ca")
		s.fill("User name", "ada")
		s.click("Sign in")
		s.called()
		s.click("Use Rorqual")
		s.sees("<rorqual.alliancecan.ca>", "needs Duo")
		s.click("https://status.alliancecan.ca", "Advanced")
		s.browserGot("https://status.alliancecan.ca")
		s.fill("Account expires on", time.Now().AddDate(0, 0, 40).Format(time.DateOnly))
		s.click("Sign in")
		s.end(s.called("sign in rorqual"), nil)
		s.sees("1 core · 2 GB · 1 h · python")
		s.seesNo("expires")

		s.click("Edit")
		s.addOptions("GPUs")
		s.choose("GPUs")
		s.click("h100")
		s.sees("Cores\n<16>", "<124 GB>")
		s.click("Cancel", "Discard")

		if err := s.file.Update(func(config *settings.Settings) error {
			config.Clusters[0].Expires = settings.Date(time.Now().AddDate(0, 0, 30).Format(time.DateOnly))
			return nil
		}); err != nil {
			s.t.Fatal(err)
		}
		s.wait(3 * clockInterval)
		s.sees("Your account on rorqual expires on", "https://ccdb.alliancecan.ca")
		s.notified("Renew it with your site, and then put the new date into the cluster's settings.")
	})
}

func TestEnvironmentsAreListedRebuiltAndDeleted(t *testing.T) {
	laterRun(t, func(s *student) {
		s.click("Clusters", "Environments")
		answer := func(name string, kept ...notebook.Environment) {
			call := s.called(name)
			call.kept = kept
			s.end(call, nil)
		}
		env := notebook.Environment{ID: "e1", Kind: "built", Profiles: []string{"Thesis"}, Holds: "torch", Bytes: 300 << 20, Files: 21000, Whole: true, InUse: true}
		answer("environments rebuild [] remove []", env)
		s.sees("Thesis · built", "torch", "300 MB · 21000 files", "in use", "(Delete)")
		s.click("Rebuild")
		env.InUse = false
		answer("environments rebuild [e1] remove []", env)
		s.click("Delete", "Delete")
		answer("environments rebuild [] remove [e1]")
		s.sees("None is kept")
	})
}
