// Package packages tests what "make dist" builds and what "make install" installs. "make test-dist" runs it.
package packages

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"nbferry/assets"
)

var (
	product = assets.Product()
	release = product.Name + "-" + product.Version
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.3000s", part, text)
		}
	}
}

func inCheckout(t *testing.T, names ...string) string {
	path, err := filepath.Abs(filepath.Join("..", "..", filepath.Join(names...)))
	must(t, err)
	return path
}

// scratch returns a folder that any user can reach. It fails where installing would change the machine.
func scratch(t *testing.T) string {
	t.Helper()
	root := os.Getenv("NBFERRY_TEST_SCRATCH")
	if root == "" {
		t.Fatal("run these tests with: make test-dist")
	}
	dir, err := os.MkdirTemp(root, "")
	must(t, err)
	must(t, os.Chmod(dir, 0o755))
	return dir
}

// try returns all that a command printed. With no env it has the test's own.
func try(env []string, argv ...string) (string, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Dir = env, "/"
	out, err := cmd.CombinedOutput()
	return string(bytes.TrimSpace(out)), err
}

func run(t *testing.T, env []string, argv ...string) string {
	t.Helper()
	out, err := try(env, argv...)
	if err != nil {
		t.Fatalf("%q: %v\n%s", argv, err, out)
	}
	return out
}

func read(t *testing.T, names ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(names...))
	must(t, err)
	return string(text)
}

// listing has a line for each file and folder below dir.
func listing(t *testing.T, dir string) string {
	var lines strings.Builder
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		lines.WriteString(path + "\n")
		return err
	}))
	return lines.String()
}

func unpack(t *testing.T, name string) string {
	t.Helper()
	dir := scratch(t)
	run(t, nil, "tar", "-C", dir, "-xzf", inCheckout(t, "dist", name+".tar.gz"))
	return filepath.Join(dir, name)
}

func hasNotices(t *testing.T, text string, window bool) {
	t.Helper()
	holds(t, text, "Go and its standard library", "golang.org/x/crypto v", "github.com/spf13/cobra v")
	for _, part := range []string{"fyne.io/fyne/v2 v", "glfw/LICENSE.md", "The font NotoSans-Regular.ttf", "The font EmojiOneColor.otf"} {
		if strings.Contains(text, part) != window {
			t.Errorf("the notices should have %q only where there is the window", part)
		}
	}
}

// isInstalled checks all that belongs under a prefix.
func isInstalled(t *testing.T, prefix string, zshFolder string) {
	t.Helper()
	for program, want := range map[string]string{"nbferry": runtime.GOOS + "/" + runtime.GOARCH, "nbferry-desktop": product.ID} {
		want = product.Name + " " + product.Version + " " + want
		if got := run(t, []string{"LANG=en_US.UTF-8", "HOME=" + scratch(t)}, filepath.Join(prefix, "bin", program), "--version"); got != want {
			t.Errorf("%s is %q, want %q", program, got, want)
		}
	}
	if said := run(t, nil, "desktop-file-validate", menuEntry(prefix)); said != "" {
		t.Errorf("desktop-file-validate says: %s", said)
	}
	share := filepath.Join(prefix, "share")
	holds(t, read(t, share, "icons/hicolor/256x256/apps/nbferry.png"), string(assets.Icon[:64]))
	holds(t, read(t, share, "mime/packages", product.ID+".xml")+read(t, menuEntry(prefix)), `"*.nbferry"`, "MimeType=application/x-nbferry;")
	holds(t, read(t, share, "zsh", cmp.Or(zshFolder, "site-functions"), "_nbferry"), "#compdef nbferry")
	holds(t, read(t, share, "fish/vendor_completions.d/nbferry.fish"), "complete -c nbferry")
	notices := read(t, share, "doc/nbferry/THIRD-PARTY-NOTICES.txt")
	hasNotices(t, notices, true)
	hasEveryNotice(t, notices, filepath.Join(prefix, "bin/nbferry"), filepath.Join(prefix, "bin/nbferry-desktop"))
}

func menuEntry(prefix string) string {
	return filepath.Join(prefix, "share", "applications", product.ID+".desktop")
}
