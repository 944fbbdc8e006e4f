//go:build linux && !ci

package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nbferry/app/gui/testdata/sight"
	"nbferry/testdata/testbed"
)

const (
	remember = "Remember it, so that nbferry can reconnect by itself"
	// A row's sentence follows its main button and its menu.
	preparing = "[Cancel]\n[⋯]\nPreparing"
	queued    = "[Cancel]\n[⋯]\nWaiting in the queue"
)

// firstRun goes from the first screen as far as the question after the host key.
func (l *laptop) firstRun(server testbed.Endpoint, user *testbed.User) {
	l.t.Helper()
	l.fill("Cluster address", server.Addr())
	l.fill("User name", user.Name)
	l.click("Sign in")
	l.sees(server.Fingerprint)
	l.shot("prompt-host-key")
	l.click("Trust and continue")
}

func (l *laptop) answer(label, text string) {
	l.t.Helper()
	l.fill(label, text)
	l.click("Continue")
}

// useModule picks a Jupyter that is installed, which starts sooner than one from the wheelhouse.
func (l *laptop) useModule(module string) {
	l.t.Helper()
	l.click("Edit")
	l.fill("Modules", module)
	l.click("Save")
	l.sees("[Start notebook]", module)
}

// firstNotebook goes from the first screen until the browser has been opened.
func (l *laptop) firstNotebook(server testbed.Endpoint, user *testbed.User) {
	l.t.Helper()
	l.firstRun(server, user)
	l.answer(user.Name+"@", user.Password)
	l.useModule("notebook/6")
	l.click("Start notebook")
	l.browsed(1)
}

func awaitNoJobs(t *testing.T, user *testbed.User) {
	t.Helper()
	testbed.Eventually(t, "an empty squeue", func() bool { return len(user.Jobs(t)) == 0 })
}

func (l *laptop) noFileHolds(secret string) {
	l.t.Helper()
	check(l.t, filepath.WalkDir(l.home, func(path string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && entry.Type().IsRegular() {
			content, err = os.ReadFile(path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // A draft that has been renamed.
		}
		if strings.Contains(string(content), secret) {
			l.t.Errorf("%s holds the password", path)
		}
		return err
	}))
}

func TestFirstNotebookTakesFiveClicksSurvivesARestartAndStopsFromTheTray(t *testing.T) {
	t.Parallel()
	site := testbed.Cluster(t)
	user := site.NewUser(t, testbed.UserOptions{})
	l := newDrawingLaptop(t, testbed.DesktopOptions{})
	l.launch()
	l.pointAt("Sign in")
	l.shot("first-run")
	l.firstRun(site.Endpoint, user)
	l.sees("Enter your password", user.Name+"@")
	l.window.Type(user.Password)
	l.tick(remember)
	l.shot("prompt-password")
	l.window.Key("Return")

	l.pointAt("Start notebook")
	l.shot("home-empty")
	l.Run("xdotool", "click", "--repeat", "2", "--delay", "150", "1")
	l.clicks++
	l.sees(preparing)
	l.shot("row-preparing")
	link := l.browsed(1)
	l.tookAtMost("the first notebook, besides the password,", 2, 5)
	if strings.Contains(link, "token") {
		t.Errorf("the browser's command line holds the token: %s", link)
	}
	jobs := user.Jobs(t)
	if len(jobs) != 1 {
		t.Fatalf("a double click made the jobs %v", jobs)
	}
	job := jobs[0]
	l.sees("My notebook\n", "Ready · ", "min left", "[Open]")
	l.shot("row-ready")
	l.seesFacts("Job\n"+job.ID+"\nNode\n"+job.Node, "Folder\n"+user.Home)

	browser := testbed.Browser(t)
	tab := browser.Open(link)
	tab.OpenNotebook("first.ipynb")
	got := tab.RunCell(`import os, socket; answer = 6 * 7; print(socket.gethostname().split(".")[0], os.environ["SLURM_JOB_ID"])`)
	if want := job.Node + " " + job.ID; got != want {
		t.Fatalf("the cell printed %q, want %q", got, want)
	}
	address := testbed.Eval[string](tab, "location.origin")
	tab.Save()
	tab.Close()

	l.ClickTray("Quit")
	l.sees("A notebook is still running")
	l.shot("quit")
	l.click("Leave running")
	l.awaitExit()

	l.launch()
	l.until("the session to be back", func(view sight.View) bool {
		if view.Has("Enter your password") {
			t.Fatal("the app asks for the password again")
		}
		return view.Has("[Open]")
	})
	l.closeWindow()
	l.trayHas("Open My notebook (", "min left)")
	l.shotOfTray("tray")
	l.ClickTray("Open")
	tab = browser.Open(l.browsed(2))
	tab.OpenNotebook("first.ipynb")
	if got := tab.RunCell("print(answer)"); got != "42" || !strings.HasPrefix(tab.URL(), address+"/") {
		t.Fatalf("after the restart the cell printed %q at %s, want 42 at %s", got, tab.URL(), address)
	}
	tab.Save()
	tab.Close()

	l.stopFromTray()
	awaitNoJobs(t, user)
	l.trayIdle("Stop all")
	l.ClickTray("Show window")
	l.window = l.Window("nbferry")
	l.sees("[Start notebook]", "[Earlier (1)]")
	l.shot("row-stopped")
	l.noFileHolds(user.Password)
	l.ClickTray("Quit")
	l.awaitExit()

	l.typed, l.clicks = 0, 0
	l.launch()
	l.click("Start notebook")
	l.browsed(3)
	l.tookAtMost("the next notebook", 0, 1)

	l.click("Settings")
	l.click("Saved passwords")
	l.sees(user.Name + "@" + testbed.LoginName)
	l.shot("saved-passwords")
	l.click("Forget")
	l.sees("Nothing is saved")
	if slices.ContainsFunc(l.Secrets(), func(s testbed.Secret) bool { return s.Value == user.Password }) {
		t.Error("the keyring still holds the password")
	}
	l.click("Back")
	l.click("Quit")
	l.click("Stop and quit")
	l.awaitExit()
}

func (l *laptop) tookAtMost(what string, fields, clicks int) {
	l.t.Helper()
	if l.typed > fields || l.clicks > clicks {
		l.t.Errorf("%s took %d fields and %d clicks", what, l.typed, l.clicks)
	}
}

// stopFromTray confirms if it is asked: the news that a cell has finished can be some seconds behind.
func (l *laptop) stopFromTray() {
	l.t.Helper()
	l.ClickTray("Stop")
	l.until("the stop", func(view sight.View) bool {
		if view.Has("[Stop anyway]") {
			l.window = l.Window("nbferry")
			l.click("Stop anyway")
			return true
		}
		return l.trayIsIdle("Stop all")
	})
}

func TestSecondFactorIsOneNotificationAndOneClick(t *testing.T) {
	t.Parallel()
	site := testbed.Cluster(t)
	user := site.NewUser(t, testbed.UserOptions{TOTP: true})
	const banner = "Maintenance on *Monday*\n  <b>R&D</b> nodes stay_up"
	server := site.NewSSHD(t, testbed.SSHDOptions{
		PAM: testbed.AskPassword + testbed.AskCode, Config: []string{"Banner {dir}/banner"}, Files: map[string]string{"banner": banner + "\n"},
	})
	l := newLaptop(t, testbed.DesktopOptions{})
	l.launch()
	l.firstRun(server.Endpoint, user)
	l.sees(banner, user.Name+"@"+server.Addr())
	l.tick(remember)
	l.shot("prompt-password-with-banner")
	l.answer("Password", user.Password)
	l.sees("One-time password")
	l.shot("prompt-one-time-code")
	l.answer("One-time password", user.Code())

	const name = "my_lab <b>R&D"
	l.click("Edit")
	l.fill("Profile name", name)
	l.click("Save")
	l.useModule("notebook/6")
	l.click("Start notebook")
	l.browsed(1)
	l.trayHas(name, "min left")
	l.closeWindow()

	server.Reset()
	l.trayHas(name, "Sign in to resume")
	l.shotOfDesktop("notification-sign-in")
	l.clickNotification()
	l.window = l.Window("nbferry")
	l.answer("One-time password", user.Code())
	l.sees("[Open]")

	l.browsed(1)
	if notes := l.Notifications(); len(notes) != 1 || !strings.Contains(notes[0].Summary, name) {
		t.Errorf("the notifications are %q, want one about %q", notes, name)
	}
	if n := strings.Count(server.Log(), "Connection from"); n != 2 {
		t.Errorf("the server had %d connections, want the first sign-in and the one that was clicked:\n%s", n, server.Log())
	}

	// A stop that cannot be delivered must not look done.
	server.Reset()
	l.sees("[Sign in]")
	l.shot("row-needs-sign-in")
	l.click("Stop")
	l.click("Stop the job")
	l.sees("One-time password")
	l.click("Cancel")
	l.sees("Still running: sign in to stop it")
	l.shot("row-stop-not-delivered")

	// It can be taken off the list, as after the account has expired, and is still sent at the next sign-in.
	l.click("Remove from the list")
	l.click("Take it off the list")
	l.sees("[Start notebook]")
	l.underCluster("Find my notebooks")
	l.answer("One-time password", user.Code())
	awaitNoJobs(t, user)
}

// clickNotification does what a click on the notification that is on the screen does.
func (l *laptop) clickNotification() {
	l.t.Helper()
	dunst := l.Conn.Object("org.freedesktop.Notifications", "/org/freedesktop/Notifications")
	testbed.Eventually(l.t, "a notification", func() bool {
		var shown uint32
		check(l.t, dunst.StoreProperty("org.dunstproject.cmd0.displayedLength", &shown))
		return shown > 0
	})
	check(l.t, dunst.Call("org.dunstproject.cmd0.NotificationAction", 0, uint32(0)).Err)
}

func TestWithNoTrayAndNoKeyringTheAppSaysSoAndWorks(t *testing.T) {
	t.Parallel()
	site := testbed.Cluster(t)
	user := site.NewUser(t, testbed.UserOptions{})
	release := user.HoldJobs(t)
	l := newLaptop(t, testbed.DesktopOptions{NoTray: true, NoKeyring: true})
	l.launch()
	l.firstRun(site.Endpoint, user)
	l.sees("no keyring")
	l.shot("prompt-password-no-keyring")
	l.answer(user.Name+"@", "not it")
	l.sees("The password or the user name above is wrong")
	l.shot("prompt-password-rejected")
	l.answer(user.Name+"@", user.Password)
	l.sees("This desktop has no tray")
	l.useModule("notebook/6")

	l.click("Start notebook")
	l.sees(queued, "The job is set to begin later.")
	l.seesFacts("Queue reason\nBeginTime")
	l.shot("row-queued-no-tray")
	l.window.Close()
	l.sees("no tray for nbferry to wait in")
	l.shot("quit-no-tray")
	l.click("Leave running")
	l.awaitExit()
	l.noFileHolds(user.Password)

	release()
	l.launch()
	l.click("Sign in")
	l.answer(user.Name+"@", user.Password)
	l.sees("[Open]")
	l.window.Close()
	l.click("Stop and quit")
	l.awaitExit()
	awaitNoJobs(t, user)
	l.browsedNothing()
}

func TestWithNoSessionBusTheAppOpensAndQuits(t *testing.T) {
	t.Parallel()
	l := newLaptop(t, testbed.DesktopOptions{NoTray: true, NoKeyring: true})
	l.Env = append(l.Env, "DBUS_SESSION_BUS_ADDRESS=unix:path="+filepath.Join(l.home, "no-bus"))
	l.launch()
	l.sees("Welcome to nbferry")
	l.window.Close()
	l.awaitExit()
}

func TestStartAtLoginWaitsInTheTrayUntilASecondLaunch(t *testing.T) {
	t.Parallel()
	l := newLaptop(t, testbed.DesktopOptions{NoKeyring: true})
	entry := filepath.Join(l.home, ".config", "autostart", metadata.ID+".desktop")
	ctx, cancel := context.WithTimeout(t.Context(), 2*testbed.Patience)
	defer cancel()
	toggle := func(ticked bool) {
		t.Helper()
		l.ClickTray("Start at login")
		l.trayShows("the tick to change", func(item testbed.MenuItem) bool { return item.Label == "Start at login" && item.Ticked == ticked })
	}
	inHome := func(argv ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
		cmd.Env = environment(l.home, l.Env...)
		return cmd
	}
	program := testbed.Binary(t, "nbferry-desktop")
	first := inHome(program)
	check(t, first.Start())
	l.Window("nbferry")
	toggle(true)
	var text []byte
	testbed.Eventually(t, "the entry", func() bool {
		text, _ = os.ReadFile(entry)
		return len(text) > 0
	})
	l.ClickTray("Quit")
	check(t, first.Wait())

	_, line, _ := strings.Cut(string(text), "\nExec=")
	line, _, _ = strings.Cut(line, "\n")
	atLogin := inHome("sh", "-c", "unset NBFERRY_HOME; exec "+line)
	check(t, atLogin.Start())
	l.trayHas("Start at login")
	testbed.Eventually(t, "no window", func() bool { return len(l.Windows()) == 0 })
	check(t, inHome(program).Run())
	l.Window("nbferry")

	toggle(false)
	testbed.Eventually(t, "the entry to go", func() bool {
		_, err := os.Stat(entry)
		return errors.Is(err, fs.ErrNotExist)
	})
	l.ClickTray("Quit")
	check(t, atLogin.Wait())
}
