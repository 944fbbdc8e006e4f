package packages

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"nbferry/testdata/testbed"
)

// startsANotebook opens the menu entry as a desktop would, and runs a cell in the notebook that a click in the tray
// starts. It leaves "Start at login" on. The programs are not on PATH unless they are in /usr.
func startsANotebook(t *testing.T, prefix, home string) {
	t.Helper()
	site := testbed.Cluster(t)
	user := site.NewUser(t, testbed.UserOptions{})
	screen := testbed.Desktop(t, testbed.DesktopOptions{})
	env := slices.Concat(screen.Env, []string{"HOME=" + home, "XDG_CONFIG_HOME=", "XDG_DATA_HOME=", "LANG=en_US.UTF-8", "PATH=/usr/bin:/bin"})
	program := filepath.Join(prefix, "bin", "nbferry")
	defer func() { run(t, env, program, "quit") }()
	run(t, env, program, "cluster", "add", "uni", user.Name+"@"+site.Addr(), "--identity", user.KeyFile, "--host-key", site.Fingerprint)
	run(t, env, program, "profile", "save", "thesis", "--module", "notebook/6")

	const pressTab = `PATH=$0:$PATH; . /usr/share/bash-completion/bash_completion; _completion_loader nbferry
		COMP_WORDS=(nbferry start th) COMP_CWORD=2 COMP_LINE='nbferry start th' COMP_POINT=16
		__start_nbferry 2>/dev/null; echo "${COMPREPLY[@]}"`
	if got := run(t, env, "bash", "-c", pressTab, filepath.Dir(program)); got != "thesis" {
		t.Errorf("Tab in bash gave %q", got)
	}

	launch := exec.Command("gio", "launch", menuEntry(prefix))
	launch.Env, launch.Dir, launch.Stderr = env, "/", os.Stderr
	must(t, launch.Run())
	window := screen.Window(product.Name)
	holds(t, screen.Run("xprop", "-id", window.ID, "WM_CLASS"), `"`+product.Name+`"`)
	screen.ClickTray("Start notebook")
	testbed.Eventually(t, "the browser to be opened", func() bool {
		if sessions := run(t, env, program, "list", "--json"); strings.Contains(sessions, `"state":"ended"`) {
			t.Fatalf("the start failed: %s", sessions)
		}
		return len(screen.Opener.URLs()) > 0
	})
	job := user.Jobs(t)[0]
	link, err := try(env, "sh", "-c", `"$0" open "$1" --no-browser 2>/dev/null`, program, job.ID)
	must(t, err)
	if got := testbed.Jupyter(t, link).Kernel().Run("import os; print(os.environ['SLURM_JOB_ID'])"); got != job.ID {
		t.Errorf("the cell printed %q, want the job %s", got, job.ID)
	}
	run(t, env, program, "stop", "--all")

	screen.ClickTray("Start at login")
	testbed.Eventually(t, "the entry for login", func() bool { return exists(loginEntry(home)) })
	if said := run(t, nil, "desktop-file-validate", loginEntry(home)); said != "" {
		t.Errorf("desktop-file-validate says: %s", said)
	}
}

// opensClassFiles asks what a desktop that looks under the prefix would do on a double click.
func opensClassFiles(t *testing.T, prefix string) {
	t.Helper()
	home := scratch(t)
	file, env := filepath.Join(home, "course.nbferry"), []string{"HOME=" + home, "XDG_DATA_DIRS=" + filepath.Join(prefix, "share"), "PATH=/usr/bin:/bin"}
	must(t, os.WriteFile(file, []byte("version = 1\n"), 0o644))
	holds(t, run(t, env, "gio", "info", file), "content-type: application/x-nbferry")
	holds(t, run(t, env, "gio", "mime", "application/x-nbferry"), ": "+product.ID+".desktop")
}

func loginEntry(home string) string {
	return filepath.Join(home, ".config", "autostart", product.ID+".desktop")
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func TestTheDebianPackageStartsANotebook(t *testing.T) {
	home := scratch(t)
	deb := inCheckout(t, "dist", product.Name+"_"+product.Version+"_"+run(t, nil, "dpkg", "--print-architecture")+".deb")
	holds(t, run(t, nil, "dpkg-deb", "--field", deb, "Depends"), "libc6 (>= ", "libgl1", "libx11-6", "libxcursor1")
	// A trigger would write outside the scratch layers.
	run(t, nil, "dpkg", "--no-triggers", "--install", deb)
	isInstalled(t, "/usr", "vendor-completions")
	// These are the triggers of shared-mime-info and desktop-file-utils.
	run(t, nil, "sh", "-c", "update-mime-database /usr/share/mime && update-desktop-database")
	opensClassFiles(t, "/usr")
	startsANotebook(t, "/usr", home)
	run(t, nil, "dpkg", "--no-triggers", "--purge", product.Name)
	if left, _ := filepath.Glob("/usr/*/nbferry*"); len(left) > 0 || exists(menuEntry("/usr")) {
		t.Errorf("it left %q, or its menu entry", left)
	}
}

func TestACloneInstallsWithoutRootAndStartsANotebook(t *testing.T) {
	dir := scratch(t)
	home, origin := filepath.Join(dir, "home"), filepath.Join(dir, "origin.git")
	student := []string{inCheckout(t, "testdata/packages/as-student"), home}
	do := func(argv ...string) string {
		t.Helper()
		return run(t, nil, append(student, argv...)...)
	}
	run(t, nil, "git", "-c", "safe.directory=*", "clone", "--quiet", "--bare", "--no-local", inCheckout(t), origin)
	must(t, os.Mkdir(home, 0o700))
	run(t, nil, "chown", "-R", "65534:65534", dir)
	do("git", "clone", "--quiet", "file://"+origin, "clone")

	said, err := try(nil, append(student, "make", "-C", "clone", "install", "CC=gcc -nostdinc")...)
	if holds(t, said, "GL/glx.h", "sudo apt install", "libxcursor-dev"); err == nil || exists(filepath.Join(home, ".local")) {
		t.Fatal("it installed with no C libraries")
	}

	prefix := filepath.Join(home, ".local")
	holds(t, do("make", "-C", "clone", "install"), "add "+prefix+"/bin to PATH")
	if changed := do("git", "-C", "clone", "status", "--short"); changed != "" {
		t.Errorf("the clone has changed:\n%s", changed)
	}
	do("mv", "clone", "moved")
	isInstalled(t, prefix, "")
	startsANotebook(t, prefix, home)

	run(t, nil, "chown", "-R", "65534:65534", home)
	do("make", "-C", "moved", "uninstall")
	if left := run(t, nil, "find", prefix, "-path", prefix+"/state", "-prune", "-o", "-iname", "*nbferry*", "-print"); left != "" || exists(loginEntry(home)) {
		t.Errorf("it left the entry for login, or:\n%s", left)
	}
	holds(t, read(t, home, ".config/nbferry/config.toml"), "thesis")
	holds(t, listing(t, prefix), "state/nbferry/sessions.json")
}

func TestTheTarArchiveInstallsUpgradesAndLeavesTheRestAlone(t *testing.T) {
	from, home := unpack(t, release+"-linux-"+runtime.GOARCH), scratch(t)
	const name = `Zoé's "apps" $HOME \ & more`
	prefix := filepath.Join(home, name)
	install, env := filepath.Join(from, "install"), []string{"HOME=" + home, "PREFIX=~/" + name, "PATH=/usr/bin:/bin", "XDG_CACHE_HOME=" + scratch(t)}
	for path, text := range map[string]string{filepath.Join(prefix, "bin/theirs"): "", loginEntry(home): "TryExec=/bin/sh\n"} {
		must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)))
	}
	must(t, os.MkdirAll(filepath.Join(prefix, "share/applications"), 0o755))
	before := listing(t, home)

	const dropped = "share/doc/nbferry/docs/dropped.md"
	must(t, os.WriteFile(filepath.Join(from, dropped), nil, 0o644))
	run(t, env, install)
	isInstalled(t, prefix, "")
	opensClassFiles(t, prefix)

	program, own := filepath.Join(prefix, "bin/nbferry"), []string{"NBFERRY_HOME=" + scratch(t)}
	run(t, own, program, "list")
	must(t, errors.Join(os.Remove(filepath.Join(from, dropped)),
		os.WriteFile(filepath.Join(from, "bin/nbferry-desktop"), []byte("#!/bin/sh\necho upgraded\n"), 0o755)))
	run(t, env, install)
	holds(t, run(t, own, program, "quit", "--json"), `"was_running":true`)
	if got := run(t, env, "gio", "launch", menuEntry(prefix)); got != "upgraded" || exists(filepath.Join(prefix, dropped)) {
		t.Errorf("the menu entry gave %q, or the old release's file is still there", got)
	}

	run(t, env, install, "--uninstall")
	holds(t, run(t, env, install, "--uninstall"), "not installed")
	if after := listing(t, home); after != before {
		t.Errorf("the home had:\n%s\nand now has:\n%s", before, after)
	}

	stage := scratch(t)
	run(t, append(env, "PREFIX=/opt/x", "DESTDIR="+stage), install)
	if entry := read(t, menuEntry(stage+"/opt/x")); !strings.Contains(entry, `Exec=/opt/x/bin/nbferry-desktop %f`) {
		t.Errorf("with DESTDIR the entry is:\n%s", entry)
	}
	for bad, want := range map[string]string{home + "/100%": "choose another PREFIX", install + "/below": "cannot be written"} {
		if said, err := try(append(env, "PREFIX="+bad), install); err == nil || !strings.Contains(said, want) {
			t.Errorf("%s gave %v: %s", bad, err, said)
		}
	}
}
