package editors

import (
	"errors"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

var thesis = Target{Alias: "nbferry-thesis"}

// A desk is a computer that is all in one folder, has no ssh, and only notes what it is to start.
type desk struct {
	*Computer
	t       *testing.T
	started []*exec.Cmd
}

func newDesk(t *testing.T, goos string) *desk {
	root := t.TempDir()
	home := filepath.Join(root, "home", "Zoé Lefèvre")
	d := &desk{t: t}
	d.Computer = &Computer{
		GOOS: goos, Root: root, Path: filepath.Join(root, "path"), Getenv: func(string) string { return ":0" },
		Home: home, AccountHome: home, Config: filepath.Join(home, "config"), State: filepath.Join(home, "state"),
		Programs: []string{filepath.Join(home, "Programs"), filepath.Join(root, "Program Files")},
		HostBlocks: func(aliases ...session.SSHAlias) (blocks string, _ error) {
			for _, alias := range aliases {
				blocks += "Host " + string(alias) + "\n  ProxyCommand /opt/nbferry ssh-proxy " + string(alias) + "\n  ControlMaster no\n"
			}
			return blocks, nil
		},
		Command: exec.CommandContext,
		Start:   func(cmd *exec.Cmd) error { d.started = append(d.started, cmd); return nil },
	}
	require.NoError(t, os.MkdirAll(home, 0o700))
	return d
}

// withCode is this system, with VS Code.
func withCode(t *testing.T) *desk {
	d := newDesk(t, runtime.GOOS)
	d.put("path/code", "")
	d.put("~/Programs/Microsoft VS Code/Code.exe", "")
	return d
}

func (d *desk) path(name string) string {
	if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
		return filepath.Join(d.Home, rest)
	}
	return filepath.Join(d.Root, name)
}

func (d *desk) put(name, text string) string {
	path := d.path(name)
	require.NoError(d.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(d.t, os.WriteFile(path, []byte(text), 0o700))
	return path
}

func (d *desk) read(path string) string {
	text, err := os.ReadFile(path)
	require.NoError(d.t, err)
	return string(text)
}

func (d *desk) plan(name string) Plan {
	d.t.Helper()
	plan, err := d.Plan(d.t.Context(), name, thesis)
	require.NoError(d.t, err)
	return plan
}

func (d *desk) refusal(name string) *session.Problem {
	d.t.Helper()
	_, err := d.Plan(d.t.Context(), name, thesis)
	return problemIn(d.t, err)
}

func problemIn(t *testing.T, err error) *session.Problem {
	t.Helper()
	p, ok := errors.AsType[*session.Problem](err)
	require.True(t, ok, "%v is no problem", err)
	require.NotContains(t, p.Message+p.Hint, "problem.")
	return p
}

func onlyOnUnix(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs programs without .exe, links or modes")
	}
}

func TestEachEditorIsFoundWhereItsInstallerPutsIt(t *testing.T) {
	for _, c := range []struct{ goos, name, program, besides string }{
		{"linux", "code", "path/code", ""},
		{"linux", "code", "snap/bin/code", ""},
		{"linux", "codium", "usr/share/codium/bin/codium", ""},
		{"linux", "cursor", "~/Applications/Cursor-1.7.2-x86_64.AppImage", ""},
		{"darwin", "code", "Applications/Visual Studio Code.app/Contents/Resources/app/bin/code", ""},
		{"darwin", "cursor", "Applications/Cursor.app/Contents/Resources/app/bin/cursor", "Applications/Cursor.app/Contents/Resources/app/bin/code"},
		{"darwin", "cursor", "Applications/Cursor.app/Contents/Resources/app/bin/code", ""},
		{"darwin", "codium", "~/Applications/VSCodium.app/Contents/Resources/app/bin/codium", ""},
		{"windows", "code", "~/Programs/Microsoft VS Code/Code.exe", ""},
		{"windows", "codium", "Program Files/VSCodium/VSCodium.exe", ""},
		{"windows", "cursor", "~/Programs/cursor/Cursor.exe", "path/code.cmd"},
		{"windows", "code", "Code.exe", "path/code.cmd"},
	} {
		t.Run(c.goos+" "+c.program, func(t *testing.T) {
			if c.goos != "windows" {
				onlyOnUnix(t)
			}
			d := newDesk(t, c.goos)
			require.Equal(t, NoEditor, d.refusal("").Code)
			program := d.put(c.program, "")
			if c.besides != "" {
				d.put(c.besides, "")
			}
			e, _ := Named(c.name)
			require.Equal(t, []Editor{e}, d.Installed())
			require.NoError(t, d.Open(d.plan("").Editor, thesis, "/home/ada"))
			require.Equal(t, []string{program, "--folder-uri", "vscode-remote://ssh-remote+nbferry-thesis/home/ada"}, d.started[0].Args)
		})
	}
}

func TestACommandNamedCodeNeedNotBeAVSCodeThatCanBeUsed(t *testing.T) {
	onlyOnUnix(t)
	for _, target := range []string{"Applications/Cursor.app/Contents/Resources/app/bin/code", "opt/codium", "~/.vscode-server/bin/1/bin/remote-cli/code"} {
		d := newDesk(t, "linux")
		d.put("path/other", "")
		require.NoError(t, os.Symlink(d.put(target, ""), d.path("path/code")))
		assert.Equal(t, NotInstalled, d.refusal("code").Code, target)
	}

	d := newDesk(t, "linux")
	d.put("var/lib/flatpak/app/com.vscodium.codium/current", "")
	assert.Equal(t, InFlatpak, d.refusal("").Code)
	assert.Equal(t, NotInstalled, d.refusal("code").Code)

	d.WSL = true
	d.put("path/code", "")
	d.put("path/code.cmd", "")
	assert.Equal(t, OutsideWSL, d.refusal("").Code)
	// An editor for Linux uses this ssh, also under WSL.
	inside := d.put("usr/bin/code", "")
	require.NoError(t, d.Open(d.plan("").Editor, thesis, "/"))
	assert.Equal(t, inside, d.started[0].Path)
}

func TestNamesAreTakenAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{"code": "code", "VS Code": "code", "vscode": "code", "visual-studio-code": "code", "Cursor": "cursor", "VSCodium": "codium", "vim": "", "": ""} {
		e, known := Named(typed)
		assert.Equal(t, want, e.Name, typed)
		assert.Equal(t, want != "", known, typed)
	}
}

func TestTheUsualEditorIsTheLastOneAndOnlyANewOneHasNotes(t *testing.T) {
	d := withCode(t)
	d.put("path/codium", "")
	d.put("Program Files/VSCodium/VSCodium.exe", "")
	d.put("~/.vscode/extensions/ms-vscode-remote.remote-ssh-edit-0.87.0/package.json", "")
	notes := func(name string) string { return strings.Join(d.plan(name).Notes, " ") }
	require.Regexp(t, "VS Code offers to install.*choose Linux", notes(""))
	d.put("~/.vscode/extensions/ms-vscode-remote.remote-ssh-0.120.0/package.json", "")
	require.NotContains(t, notes(""), "install")

	require.NoError(t, d.Open(d.plan("codium").Editor, thesis, "/"))
	require.Equal(t, "codium", d.plan("").Editor.Name)
	require.Regexp(t, `^VSCodium needs the extension Open Remote - SSH\. [^.]*\.$`, notes(""))
	d.put("~/.vscode-oss/extensions/jeanp413.open-remote-ssh-0.0.49-universal/package.json", "")
	require.Empty(t, notes(""))

	d.put("~/state/editors.json", "{damaged")
	require.Equal(t, "code", d.plan("").Editor.Name)
}

func TestAnyFoldersNameArrivesWholeAndAsPlainLetters(t *testing.T) {
	for _, folder := range []string{"/", "/home/ada/v1.2", "/p/my thèse #2 100%", "/a%20b/c+d", `/x/"a" & calc ^ %PATH% $(id) ?q=1;`, "/论文/a\\b", "/x.code-workspace"} {
		args := arguments(thesis.Alias, folder)
		require.Equal(t, "--folder-uri", args[0])
		assert.Regexp(t, `^vscode-remote://ssh-remote\+nbferry-thesis/[\w/.~%-]*$`, args[1])
		uri, err := url.Parse(args[1])
		require.NoError(t, err)
		assert.Equal(t, folder, uri.Path)
	}
	assert.Equal(t, []string{"--new-window", "--remote", "ssh-remote+nbferry-thesis"}, arguments(thesis.Alias, ""))
}

func TestAnEditorThatCannotStartSaysWhy(t *testing.T) {
	d := withCode(t)
	require.NoError(t, os.Mkdir(d.State, 0o700))
	t.Setenv("ELECTRON_RUN_AS_NODE", "1")
	d.Start = func(cmd *exec.Cmd) error {
		assert.NotContains(t, cmd.Env, "ELECTRON_RUN_AS_NODE=1")
		_, err := cmd.Stderr.Write([]byte("libnss3.so is missing"))
		return errors.Join(err, errors.New("exit status 127"))
	}
	p := problemIn(t, d.Open(All()[0], thesis, "/"))
	require.Equal(t, DidNotStart, p.Code)
	require.Contains(t, p.Detail, "libnss3.so")

	require.Empty(t, d.recall().Opened)
}

func TestAMissingDisplayIsKnownBeforeTheQueue(t *testing.T) {
	onlyOnUnix(t)
	d := newDesk(t, "linux")
	d.put("path/code", "")
	d.Getenv = func(string) string { return "" }
	require.Contains(t, d.refusal("").Detail, "no display")
}

func TestItsOwnFileHasEveryProfileAndLiveSession(t *testing.T) {
	d := withCode(t)
	all := settings.Settings{Profiles: []settings.Profile{{Name: "Thesis"}, {Name: "course"}}}
	snapshot := session.Snapshot{Sessions: []session.Session{
		{ID: "a", Profile: "Thesis", State: session.Ready}, {ID: "b", Profile: "removed", State: session.Queued},
		{ID: "c", State: session.Ended}, {ID: "d", State: session.Ready, Attached: true},
	}}
	access, err := d.Access(t.Context(), TargetOf(thesis.Alias, &all, snapshot))
	require.NoError(t, err)
	var hosts []string
	for line := range strings.Lines(d.read(d.HostsFile())) {
		if host, found := strings.CutPrefix(line, "Host "); found {
			hosts = append(hosts, strings.TrimSpace(host))
			assert.True(t, IsAlias(host))
		}
	}
	require.Equal(t, []string{"nbferry-course", "nbferry-job-a", "nbferry-job-b", "nbferry-removed", "nbferry-thesis"}, hosts)
	require.Regexp(t, `^ssh -F ['"].*Zoé Lefèvre.*nbferry\.conf['"] nbferry-thesis$`, access.Command)
	require.NoFileExists(t, d.UserConfig())

	require.NoError(t, d.AddLine(d.UserConfig()))
	access, _ = d.Access(t.Context(), thesis)
	require.Equal(t, "ssh nbferry-thesis", access.Command)
}
