package smoke

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/assets"
)

func install(t *testing.T, image string) programs {
	volume, app := t.TempDir(), filepath.Join(t.TempDir(), "nbferry.app")
	run(t, "hdiutil", "attach", "-nobrowse", "-readonly", "-mountpoint", volume, image)
	defer run(t, "hdiutil", "detach", "-force", volume)
	run(t, "ditto", filepath.Join(volume, "nbferry.app"), app)
	p := programs{commandLine: filepath.Join(app, "Contents/MacOS/nbferry"), window: filepath.Join(app, "Contents/MacOS/nbferry-desktop")}

	run(t, "codesign", "--verify", "--deep", "--strict", app)
	// An image that does not tell how to get past Gatekeeper must not need to.
	if _, err := os.Stat(filepath.Join(volume, "Start here.txt")); err != nil {
		run(t, "xcrun", "stapler", "validate", app)
		run(t, "spctl", "--assess", "--type", "execute", app)
	}
	for _, program := range []string{p.commandLine, p.window} {
		run(t, "lipo", program, "-verify_arch", "x86_64", "arm64")
	}
	p.bothStart(t)

	// The hardened runtime would not load this library, so the copy is signed again without that.
	run(t, "clang", "-dynamiclib", "-Wno-deprecated-declarations", "-framework", "Cocoa", "-o", p.renderer(), "testdata/software-renderer.m")
	run(t, "codesign", "--force", "--sign", "-", app)
	return p
}

func (p programs) bundle() string { return filepath.Join(p.window, "../../..") }

func (p programs) renderer() string { return filepath.Join(p.bundle(), "../software-renderer.dylib") }

// windowCommand has launchd start the app, as the Finder does.
func (p programs) windowCommand(t *testing.T, args ...string) *exec.Cmd {
	stderr := filepath.Join(t.TempDir(), "stderr")
	t.Cleanup(func() {
		text, _ := os.ReadFile(stderr)
		t.Logf("the app's stderr:\n%s", text)
	})
	return exec.CommandContext(t.Context(), "open", append([]string{
		"-W", "--stderr", stderr, "--env", "DYLD_INSERT_LIBRARIES=" + p.renderer(), "-a", p.bundle(), "--args", "--home=" + os.Getenv("NBFERRY_HOME"),
	}, args...)...)
}

func script(t *testing.T, text string) string {
	return run(t, "osascript", "-l", "JavaScript", "-e", "ObjC.import('Cocoa');"+text)
}

// windowShown needs no permission, as it reads no title. The menu bar's icon is in a higher layer.
func (programs) windowShown(t *testing.T) bool {
	return script(t, `ObjC.deepUnwrap(ObjC.castRefToObject($.CGWindowListCopyWindowInfo($.kCGWindowListOptionOnScreenOnly, 0)))
		.some(w => w.kCGWindowOwnerName == 'nbferry' && w.kCGWindowLayer == 0 && w.kCGWindowBounds.Height > 300)`) == "true"
}

// activate sends the running app the same event as a click in the Dock.
func (p programs) activate(t *testing.T) { run(t, "open", p.bundle()) }

func (p programs) doubleClick(t *testing.T, file string) { run(t, "open", "-a", p.bundle(), file) }

// quit sends the same event as the Dock's Quit.
func (programs) quit(t *testing.T) {
	sent := script(t, fmt.Sprintf(`$.NSRunningApplication.runningApplicationsWithBundleIdentifier(%q).objectAtIndex(0).terminate`, assets.Product().ID))
	require.Equal(t, "true", sent)
}
