package gui

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"fyne.io/fyne/v2"
	"github.com/stretchr/testify/require"

	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestFirstRunReadsTheWaysThatPeopleWriteAnAddress(t *testing.T) {
	for _, c := range []struct {
		host, user string
		want       settings.Cluster
	}{
		{" rorqual.example.org ", " ada ", rorqual},
		{"ssh ada@rorqual.example.org", "", rorqual},
		{"ada@login2.hpc.example.org:2222", "ada", settings.Cluster{Name: "hpc", Host: "login2.hpc.example.org", User: "ada", Port: 2222}},
		{"192.0.2.1", "ada", settings.Cluster{Name: "cluster", Host: "192.0.2.1", User: "ada"}},
	} {
		firstRun(t, nil, func(s *student) {
			s.fill("Cluster address", c.host)
			s.fill("User name", c.user)
			s.click("Sign in")
			s.end(s.called("sign in "+c.want.Name), nil)
			if got := s.saved().Clusters; len(got) != 1 || got[0] != c.want {
				s.t.Errorf("%q saved %+v, want %+v", c.host, got, c.want)
			}
			s.sees("My notebook\n"+c.want.Name, "1 core · 2 GB · 1 h", "[Start notebook]")
		})
	}
}

func TestFirstRunNamesWhatIsWrongAndDialsNothing(t *testing.T) {
	firstRun(t, nil, func(s *student) {
		for _, c := range [][3]string{
			{"", "ada", "Type the cluster's address."},
			{"login.example.org", "", "Type your user name"},
			{"bob@login.example.org", "ada", "names the user bob"},
			{"-v", "ada", "dash"},
			{"login.example.org", "-ada", "dash"},
		} {
			s.fill("Cluster address", c[0])
			s.fill("User name", c[1])
			s.click("Sign in")
			s.sees(c[2])
			s.called()
		}
	})
}

func TestFailedFirstSignInKeepsTheForm(t *testing.T) {
	firstRun(t, nil, func(s *student) {
		s.fill("Cluster address", "rorqal.example.org")
		s.fill("User name", "ada")
		s.click("Sign in")
		s.end(s.called("sign in rorqal"), &session.Problem{Message: "No such host.", Hint: "Check the spelling."})
		s.sees("No such host.", "Check the spelling.", "<rorqal.example.org>", "[Check connection]")

		s.click("Sign in", "Cancel")
		if s.called("sign in rorqal").ctx.Err() == nil || len(s.saved().Clusters) != 0 {
			s.t.Errorf("Cancel left the sign-in going, or saved %+v", s.saved())
		}
		s.sees("[Sign in]")
	})
}

func TestFirstRunOffersAliasesWhichNeedNoUserName(t *testing.T) {
	firstRun(t, func(w *world) {
		write(t, filepath.Join(w.home, ".ssh", "config"), "Host hpc\n  HostName login.example.org\n  User ada\nHost *\n  Port 22\n")
	}, func(s *student) {
		list := s.button("Pick a host from your SSH config, or type one below").(*ui.Select)
		if !reflect.DeepEqual(list.Options, []string{"hpc"}) {
			s.t.Fatalf("it offers %q", list.Options)
		}
		list.SetSelectedIndex(0)
		s.click("Sign in")
		if got, want := s.called("sign in hpc").cluster, (settings.Cluster{Name: "hpc", Host: "hpc"}); got != want {
			s.t.Errorf("it signs in to %+v, want %+v", got, want)
		}
	})
}

func TestEditorSavesWhatItSaysItRead(t *testing.T) {
	laterRun(t, func(s *student) {
		s.click("Edit")
		s.addOptions("Account", "GPUs", "Stop when idle for")
		for label, text := range map[string]string{
			"Profile name": "Deep learning", "Account": "def-pi", "Cores": "4", "Memory": "1,5 Go", "Time": "0-3:00", "GPUs": "h100:2",
			"Modules": "gcc python/3.12", "Packages": "numpy, pandas\ntorch >= 2, < 3", "Folder": "~/my thesis", "Stop when idle": "90 min",
		} {
			s.fill(label, text)
		}
		s.sees("Read as 1.5 GB", "Read as 3 h", "Read as 2 × h100", "Read as 3 packages")
		s.seesNo("Partition")
		s.addOptions("Partition (queue)")
		s.fill("Partition", "gpu")
		s.click("Save")
		want := settings.Profile{Name: "Deep learning", Cluster: "rorqual", Request: notebook.Request{
			Resources: scheduler.Resources{
				Account: "def-pi", Partition: "gpu", CPUsPerTask: 4, Memory: 1536, Time: scheduler.Duration(3 * time.Hour),
				GPUs: scheduler.GPUs{Model: "h100", Count: 2},
			},
			Dir: "~/my thesis", Modules: []string{"gcc", "python/3.12"}, Packages: []string{"numpy", "pandas", "torch >= 2, < 3"},
			IdleStop: scheduler.Duration(90 * time.Minute), Additions: "Thesis",
		}}
		if got := s.saved().Profiles; !reflect.DeepEqual(got, []settings.Profile{want}) {
			s.t.Errorf("it saved %+v, want %+v", got, want)
		}
		s.sees("Deep learning\nrorqual\n", "4 cores · 1.5 GB · 2 × h100 · 3 h")
	})
}

func TestARenamedStarterKeepsItsAdditionsAndANewProfileHasNone(t *testing.T) {
	laterRun(t, func(s *student) {
		require.NoError(s.t, s.file.Update(func(config *settings.Settings) error {
			config.RemoveProfile("Thesis")
			return nil
		}))
		s.wait(settingsInterval)
		for _, step := range []struct{ button, name, additions string }{{"Edit", "Course", "My notebook"}, {"New", "Survey", ""}} {
			s.click(step.button)
			s.fill("Profile name", step.name)
			s.click("Save")
			saved := s.saved()
			profile, found := saved.Profile(step.name)
			require.True(s.t, found)
			require.Equal(s.t, step.additions, profile.Request.Additions)
		}
	})
}

func TestEditorAsksForTheUnitOfEachAmount(t *testing.T) {
	laterRun(t, func(s *student) {
		s.click("Edit")
		s.addOptions("Stop when idle for", "Memory per core")
		for _, c := range []struct{ label, text, want string }{
			{"Time", "12", "12 needs a unit; write 12 h or 12 min."},
			{"Time", "1.5", "1.5 needs a unit; write 1.5 h or 1.5 min."},
			{"Time", "3:00", "The units are missing; write 3 h 00 min or 3 min 00 s."},
			{"Stop when idle", "30", "30 needs a unit; write 30 h or 30 min."},
			{"Memory per core", "4", "4 needs a unit; write 4 GB or 4 MB."},
		} {
			s.fill(c.label, c.text)
			s.seesNo("Read as " + c.text)
			s.click("Save")
			s.sees(c.want)
			s.fill(c.label, "")
		}
		s.fill("Time", "3 h 00 min")
		s.click("Save")
		if got := s.saved().Profiles[0].Request.Time; got != scheduler.Duration(3*time.Hour) {
			s.t.Errorf("it saved %v", got)
		}
	})
}

func TestAProfileWrittenAsForSlurmOpensInTheEditor(t *testing.T) {
	firstRun(t, func(w *world) {
		usual(w)
		text, err := os.ReadFile(w.file.Path())
		require.NoError(t, err)
		text = regexp.MustCompile(`(?m)^time = .*`).ReplaceAll(text, []byte("time = '12'\nidle-stop = '3:00'"))
		require.NoError(t, os.WriteFile(w.file.Path(), text, 0o600))
	}, func(s *student) {
		s.click("Edit")
		s.sees("<12 min>", "<3 min>")
		s.click("Save")
		s.sees("12 min", "stops after 3 min idle", "[Start notebook]")
	})
}

func TestEditorMarksEveryMistakeAndSavesNothing(t *testing.T) {
	laterRun(t, func(s *student) {
		s.click("New")
		for label, text := range map[string]string{"Profile name": "thesis", "Memory": "16", "Time": "soon", "Packages": "--index-url"} {
			s.fill(label, text)
		}
		s.click("Save")
		s.sees("Another profile has this name.", "unit", `"soon" is not a length of time`, "dash", "<soon>")
		s.press(fyne.KeyEscape)
		s.click("Discard")
		if got := s.saved().Profiles; !reflect.DeepEqual(got, []settings.Profile{thesis}) {
			s.t.Errorf("the profiles are now %+v", got)
		}
	})
}

func TestClusterIsEditedAndRemoved(t *testing.T) {
	laterRun(t, func(s *student) {
		s.click("Clusters", "Edit", "Advanced")
		s.fill("Jump host", "gate.example.org")
		s.fill("Key file", "~/.ssh/hpc")
		s.button("Automatic").(*ui.Select).SetSelected("By SSH to the node")
		s.click("Save")
		want := rorqual
		want.Jump, want.Identity, want.Route = "gate.example.org", "~/.ssh/hpc", settings.RouteNode
		if got := s.saved().Clusters[0]; got != want {
			s.t.Errorf("it saved %+v, want %+v", got, want)
		}

		s.click("Remove", "Remove")
		s.end(s.called("forget rorqual"), &session.Problem{Message: "A notebook is running there."})
		s.sees("A notebook is running there.", "through gate.example.org")
		s.click("Remove", "Remove")
		s.end(s.called("forget rorqual"), nil)
		if got := s.saved(); len(got.Clusters) != 0 || len(got.Profiles) != 1 {
			s.t.Errorf("the settings are now %+v", got)
		}
	})
}

func TestBrokenSettingsAreNamedAndSessionsStayInReach(t *testing.T) {
	laterRun(t, func(s *student) {
		good, err := os.ReadFile(s.file.Path())
		if err != nil {
			s.t.Fatal(err)
		}
		s.shown(notebookIn(session.Ready))
		write(s.t, s.file.Path(), "[cluster\n")
		s.wait(settingsInterval)
		s.sees("Your settings file cannot be read.", "config.toml", "[Open]", "[Stop]")
		s.click("Show the settings file")
		s.browserGot(linkTo(s.home))
		write(s.t, s.file.Path(), strings.ReplaceAll(string(good), "Thesis", "Mended"))
		s.wait(settingsInterval)
		s.seesNo("cannot be read")
		s.sees("Mended\nrorqual\n")
	})
}

func TestCheckReportIsCopiedAsText(t *testing.T) {
	laterRun(t, func(s *student) {
		s.click("Clusters", "Check connection")
		check := s.called("check rorqual")
		check.report = session.Report{Cluster: "rorqual", Steps: []session.CheckStep{
			{Title: "Name", Outcome: session.Passed, Found: "192.0.2.1"},
			{Title: "Port", Outcome: session.Failed, Problem: &session.Problem{Message: "It is closed.", Hint: "Use the VPN.", Detail: "refused"}},
			{Title: "Sign-in", Outcome: session.Skipped},
		}}
		s.end(check, nil)
		s.sees("Something needs mending", "Use the VPN.")
		s.click("Copy report")
		const want = "nbferry: Connection to rorqual\n[OK] Name: 192.0.2.1\n[Failed] Port\n    It is closed.\n    Use the VPN.\n    refused\n[Skipped] Sign-in\n"
		if got := s.app.Clipboard().Content(); got != want {
			s.t.Errorf("it copied:\n%s", got)
		}
	})
}
