//go:build linux && !ci

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"text/template"

	"github.com/stretchr/testify/require"

	"nbferry/assets"
	"nbferry/testdata/testbed"
)

// asInstalled is the program of a package. It runs the test binary, and joins the first that it starts to the test's pipes.
const asInstalled = `#!/bin/sh
export ` + asApp + `=1
mkdir "$HOME/started" 2>/dev/null || exec "$TEST_BINARY" "$@" </dev/null >/dev/null
echo $$ >"$HOME/started/pid"
exec "$TEST_BINARY" "$@" <"$HOME/requests" >"$HOME/answers"
`

// unpackedArchive has the real install script, menu entry and file type.
func unpackedArchive(t *testing.T) (install string) {
	const packaging = "../../assets/packaging/"
	folder, product := t.TempDir(), assets.Product()
	script, err := os.ReadFile(packaging + "install")
	check(t, err)
	files := map[string]string{"install": string(script), "bin/nbferry": "", "bin/nbferry-desktop": asInstalled}
	for name, from := range map[string]string{"applications/" + product.ID + ".desktop": "menu.desktop", "mime/packages/" + product.ID + ".xml": "type.xml"} {
		var text strings.Builder
		check(t, template.Must(template.New(from).Funcs(template.FuncMap{"join": strings.Join}).ParseFiles(packaging+"templates/"+from)).Execute(&text, product))
		files["share/"+name] = text.String()
	}
	for name, text := range files {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
		check(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o700))
	}
	return filepath.Join(folder, "install")
}

func TestADoubleClickOpensAClassFileWithOrWithoutAWindow(t *testing.T) {
	t.Parallel()
	l, install := newLaptop(t, testbed.DesktopOptions{NoKeyring: true}), unpackedArchive(t)
	self, err := os.Executable()
	check(t, err)
	// The desktop's own xdg-open is wanted here, and not the one that stands in for a browser.
	env := append(environment(l.home, l.Env...), "TEST_BINARY="+self, "PATH=/usr/bin:/bin", "XDG_CURRENT_DESKTOP=GNOME")
	run := func(argv ...string) string {
		t.Helper()
		// A pipe would stay open for as long as the window does.
		said := filepath.Join(t.TempDir(), "said")
		cmd := exec.Command("sh", append([]string{"-c", `"$@" >"$0" 2>&1`, said}, argv...)...)
		cmd.Env = env
		err := cmd.Run()
		text, _ := os.ReadFile(said)
		require.NoError(t, err, string(text))
		return strings.TrimSpace(string(text))
	}
	received := func(name, time string) (path string) {
		path = filepath.Join(l.home, name)
		check(t, os.WriteFile(path, []byte("\ufeff[cluster.uni]\r\nhost = '"+testbed.LoginName+"'\r\n[profile.Course]\r\ntime = '"+time+"'\r\n"), 0o600))
		return path
	}
	pipe := func(name string) *os.File {
		check(t, syscall.Mkfifo(filepath.Join(l.home, name), 0o600))
		file, err := os.OpenFile(filepath.Join(l.home, name), os.O_RDWR, 0)
		check(t, err)
		t.Cleanup(func() { _ = file.Close() })
		return file
	}
	l.requests, l.answers = pipe("requests"), json.NewDecoder(pipe("answers"))
	first, second := received("course (1).nbferry", "1h"), received("course.nbferry.txt", "2h")

	run("bash", install)
	require.Equal(t, "application/x-nbferry", run("xdg-mime", "query", "filetype", first))
	require.Equal(t, assets.Product().ID+".desktop", run("xdg-mime", "query", "default", "application/x-nbferry"))
	run("xdg-open", first)
	t.Cleanup(func() {
		text, _ := os.ReadFile(filepath.Join(l.home, "started", "pid"))
		if pid, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	})
	l.window = l.Window("nbferry")
	l.sees("Add the profile Course?")
	l.fill("User name", "bob")
	l.click("Agree and add")
	l.sees("[Start notebook]")

	run("gio", "open", second)
	l.sees("Time: 2 h, in place of 1 h")
	l.click("Update")
	l.sees("[Start notebook]", "2 h")
	require.Len(t, l.Windows(), 1)

	run("bash", install, "--uninstall")
	require.Equal(t, "text/plain", run("xdg-mime", "query", "filetype", first))
	require.NoDirExists(t, filepath.Join(l.home, ".local", "share", "mime"))
	require.NoDirExists(t, filepath.Join(l.home, ".local", "share", "applications"))
}
