package packages

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
)

const (
	english, french, korean = "en_US.UTF-8", "fr_CA.UTF-8", "ko_KR.UTF-8"

	windowsHome = `C:\users\Zoé Lefèvre`
	programs    = windowsHome + `\AppData\Local\Programs`
	installed   = programs + `\nbferry`
	commandLine = installed + `\nbferry.exe`
	window      = installed + `\nbferry-desktop.exe`
	uninstaller = installed + `\uninstall.exe`
	startMenu   = windowsHome + `\AppData\Roaming\Microsoft\Windows\Start Menu\Programs\nbferry.lnk`

	currentVersion = `Software\Microsoft\Windows\CurrentVersion`
)

var (
	appsEntry = currentVersion + `\Uninstall\` + product.ID
	// Its name depends on the version of NSIS.
	uninstallersCopy = regexp.MustCompile(`\bUn(_[A-Z])?\.exe`)
)

// A pc is a new Windows, under Wine, with a screen of its own.
type pc struct {
	t      *testing.T
	screen *testbed.Screen
	// setup is the installer, and probe the program in the folder of that name.
	dir, wine, setup, probe string
	env                     []string
	watcher                 *process
}

// newPC fails the test if a console window was shown at any time.
func newPC(t *testing.T, locale string) *pc {
	t.Helper()
	p := &pc{
		t: t, screen: testbed.Desktop(t, testbed.DesktopOptions{NoTray: true, NoKeyring: true}), dir: scratch(t),
		wine: inCheckout(t, "testdata/wine/wine"), setup: inCheckout(t, "dist", release+"-windows-amd64-setup.exe"),
		probe: inCheckout(t, "bin/test/windows/probe.exe"),
	}
	p.env = slices.Concat(os.Environ(), p.screen.Env, []string{"NBFERRY_TEST_WINDOWS_LOCALE=" + locale, "LOCPATH=" + p.dir, "NBFERRY_HOME=", "NBFERRY_LANG="})
	// Wine goes by a locale's name alone, but wants it to exist.
	for _, name := range []string{english, french, korean} {
		must(t, os.Symlink("/usr/lib/locale/C.utf8", filepath.Join(p.dir, name)))
	}
	run(t, p.env, p.wine, "--new", p.dir)
	t.Cleanup(func() {
		run(t, p.env, p.wine, "--end", p.dir)
		must(t, os.RemoveAll(p.dir))
	})
	// Wine runs for as long as this does.
	p.watcher = p.start(p.probe, "watch")
	p.watcher.await("watching")
	t.Cleanup(func() {
		if p.watcher != nil && p.showedAConsole() {
			t.Error("a console window was shown")
		}
	})
	return p
}

func (p *pc) showedAConsole() bool { return strings.Contains(p.watcher.output(), "Console") }

// file is where the test finds a file of drive C.
func (p *pc) file(path string) string {
	return filepath.Join(p.dir, "drive_c", strings.ReplaceAll(strings.TrimPrefix(path, "C:"), `\`, "/"))
}

func (p *pc) write(path, text string) {
	p.t.Helper()
	must(p.t, errors.Join(os.MkdirAll(filepath.Dir(p.file(path)), 0o755), os.WriteFile(p.file(path), []byte(text), 0o755)))
}

type process struct {
	t *testing.T
	// Wine adds lines of its own to errors.
	log, errors string
	stdin       io.Closer
	done        chan struct{}
	code        int
}

// start has the output go to a file, since whatever the program leaves running would hold a pipe open.
func (p *pc) start(argv ...string) *process {
	p.t.Helper()
	log, err := os.CreateTemp(p.dir, "output")
	must(p.t, err)
	defer log.Close()
	stderr, err := os.Create(log.Name() + ".errors")
	must(p.t, err)
	defer stderr.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 3*testbed.Patience)
	cmd := exec.CommandContext(ctx, p.wine, append([]string{"--in", p.dir}, argv...)...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = p.env, "/", log, stderr
	stdin, err := cmd.StdinPipe()
	must(p.t, errors.Join(err, cmd.Start()))
	started := &process{t: p.t, log: log.Name(), errors: stderr.Name(), stdin: stdin, done: make(chan struct{})}
	go func() {
		defer close(started.done)
		defer cancel()
		_ = cmd.Wait()
		started.code = cmd.ProcessState.ExitCode()
	}()
	return started
}

func (p *process) output() string { return strings.TrimSpace(read(p.t, p.log)) }

func (p *process) said() string { return p.output() + "\n" + read(p.t, p.errors) }

func (p *process) await(text string) {
	p.t.Helper()
	testbed.Eventually(p.t, text, func() bool {
		ended := p.ended()
		said := strings.Contains(p.said(), text)
		require.True(p.t, said || !ended, "it ended with: %s", p.said())
		return said
	})
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *process) exitCode() int {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(testbed.Patience):
		p.t.Fatalf("it does not end, and has said: %s", p.said())
	}
	return p.code
}

func (p *pc) run(argv ...string) string {
	p.t.Helper()
	started := p.start(argv...)
	require.Zero(p.t, started.exitCode(), "%q: %s", argv, started.said())
	return started.output()
}

func (p *pc) set(key, name, kind, text string) {
	p.t.Helper()
	p.run("reg", "add", `HKCU\`+key, "/v", name, "/t", kind, "/d", text, "/f")
}

// registry has all the places that an installer might write to, as probe gives them.
func (p *pc) registry() (values map[string]string) {
	p.t.Helper()
	text := p.run(p.probe, "registry", "Environment", `Software\Classes`, currentVersion+`\Run`, currentVersion+`\RunOnce`, currentVersion+`\Uninstall`)
	must(p.t, json.Unmarshal([]byte(text), &values))
	// Every real Windows has these.
	for _, key := range []string{`Software\Classes`, currentVersion + `\Run`, currentVersion + `\RunOnce`, currentVersion + `\Uninstall`} {
		delete(values, key)
	}
	return values
}

// logIn ends all programs, and runs what Windows would run once at the next login. Wine itself looks only at the machine's list.
func (p *pc) logIn() {
	p.t.Helper()
	require.False(p.t, p.showedAConsole())
	run(p.t, p.env, p.wine, "--end", p.dir)
	p.watcher = p.start(p.probe, "watch")
	p.watcher.await("watching")
	for name, line := range p.registry() {
		if name, once := strings.CutPrefix(name, currentVersion+`\RunOnce:`); once {
			require.LessOrEqual(p.t, len(line), 260, "Windows runs no longer line")
			p.run(p.probe, "run", line)
			p.run("reg", "delete", `HKCU\`+currentVersion+`\RunOnce`, "/v", name, "/f")
		}
	}
}

// uninstall runs what Settings would. The uninstaller goes on in a copy of itself, so its end is seen in the list of programs.
func (p *pc) uninstall() {
	p.t.Helper()
	p.run(p.probe, "run", p.registry()[appsEntry+":QuietUninstallString"])
	p.awaitUninstaller()
}

func (p *pc) awaitUninstaller() {
	p.t.Helper()
	testbed.Eventually(p.t, "the uninstaller to end", func() bool { return !uninstallersCopy.MatchString(p.run("tasklist")) })
}

func (p *pc) runs(program string) bool { return strings.Contains(p.run("tasklist"), program) }

// see waits for the text, and returns all that is on the screen. It keeps a picture if NBFERRY_TEST_SHOTS names a folder.
func (p *pc) see(picture, text string) (screen string) {
	p.t.Helper()
	defer func() {
		if p.t.Failed() {
			p.t.Log(screen)
		}
	}()
	testbed.Eventually(p.t, text, func() bool {
		screen = p.run(p.probe, "screen")
		return strings.Contains(screen, text)
	})
	if folder := os.Getenv("NBFERRY_TEST_SHOTS"); folder != "" {
		must(p.t, os.MkdirAll(folder, 0o755))
		path := filepath.Join(folder, "installer-"+picture+".png")
		var last []byte
		testbed.Eventually(p.t, "a still picture", func() bool {
			p.screen.Run("import", "-silent", "-strip", "-window", "root", "png:"+path)
			before := last
			last = []byte(read(p.t, path))
			return bytes.Equal(before, last)
		})
	}
	return p.run(p.probe, "screen")
}

func (p *pc) click(button string) {
	p.t.Helper()
	testbed.Eventually(p.t, "the button "+button, func() bool { return p.start(p.probe, "click", button).exitCode() == 0 })
}
