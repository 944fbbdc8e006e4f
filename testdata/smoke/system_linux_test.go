package smoke

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nbferry/testdata/testbed"
)

var screen *testbed.Screen

func install(t *testing.T, archive string) programs {
	screen = testbed.Desktop(t, testbed.DesktopOptions{})
	for _, variable := range screen.Env {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	folder := t.TempDir()
	t.Setenv("HOME", folder)
	run(t, "tar", "-xf", archive, "-C", folder, "--strip-components=1")
	return programs{commandLine: filepath.Join(folder, "bin", "nbferry"), window: filepath.Join(folder, "bin", "nbferry-desktop")}
}

func (p programs) windowCommand(t *testing.T, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), p.window, args...)
}

func (programs) windowShown(*testing.T) bool { return len(screen.Windows()) > 0 }

func (p programs) activate(t *testing.T) { run(t, p.window) }

func (p programs) doubleClick(t *testing.T, file string) { run(t, p.window, file) }

func (p programs) quit(t *testing.T) { run(t, p.commandLine, "quit") }
