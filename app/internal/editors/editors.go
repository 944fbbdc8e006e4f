// Package editors opens a job's folder in one of this computer's editors, and owns the line in the user's ssh config
// that leads them there. It never changes an editor's settings, and knows nothing of the broker, windows or terminals.
package editors

import (
	"context"
	"os/exec"
	"slices"
	"strings"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// Why no editor opens.
const (
	NoEditor      session.Code = "no-editor"
	NotInstalled  session.Code = "editor-missing"
	InFlatpak     session.Code = "editor-in-flatpak"
	OutsideWSL    session.Code = "editor-outside-wsl"
	DidNotStart   session.Code = "editor-failed"
	LineUnasked   session.Code = "ssh-config-unasked"
	LineDeclined  session.Code = "ssh-config-declined"
	ConfigLocked  session.Code = "ssh-config-read-only"
	ConfigUTF16   session.Code = "ssh-config-utf16"
	ConfigRefused session.Code = "ssh-config-refused"
	HostsNotOwn   session.Code = "ssh-hosts-not-own"
	ConfigFailed  session.Code = "ssh-config-failed"
)

// IsLocal reports whether a code is one of those, so that another program may still get into the job.
func IsLocal(code session.Code) bool {
	return slices.Contains([]session.Code{NoEditor, NotInstalled, InFlatpak, OutsideWSL, DidNotStart, LineDeclined, ConfigLocked, ConfigUTF16, ConfigRefused}, code)
}

// An Editor is VS Code, or one that is built from it.
type Editor struct {
	// Name is its command, and the value of --editor.
	Name  string
	Title string

	// product names its folder of settings and its program on Windows, and bundle its folder on a Mac.
	product, bundle, windowsFolder, flatpak string
	// dotFolder, in the home folder, holds its extensions.
	dotFolder string
	// extension reaches a host by ssh. offersExtension is set where the editor itself offers to install that.
	extension, extensionTitle string
	offersExtension           bool
}

// All are in the order in which they are offered.
func All() []Editor {
	return []Editor{{
		Name: "code", Title: "VS Code", product: "Code", bundle: "Visual Studio Code.app", windowsFolder: "Microsoft VS Code", flatpak: "com.visualstudio.code",
		dotFolder: ".vscode", extension: "ms-vscode-remote.remote-ssh", extensionTitle: "Remote - SSH", offersExtension: true,
	}, {
		Name: "cursor", Title: "Cursor", product: "Cursor", bundle: "Cursor.app", windowsFolder: "cursor",
		dotFolder: ".cursor", extension: "anysphere.remote-ssh", extensionTitle: "Remote - SSH", offersExtension: true,
	}, {
		Name: "codium", Title: "VSCodium", product: "VSCodium", bundle: "VSCodium.app", windowsFolder: "VSCodium", flatpak: "com.vscodium.codium",
		dotFolder: ".vscode-oss", extension: "jeanp413.open-remote-ssh", extensionTitle: "Open Remote - SSH",
	}}
}

// Named takes an editor's command or its title, in any case and with or without spaces.
func Named(name string) (Editor, bool) {
	plain := func(text string) string { return strings.ToLower(strings.NewReplacer(" ", "", "-", "").Replace(text)) }
	for _, e := range All() {
		if slices.Contains([]string{e.Name, plain(e.Title), plain(strings.TrimSuffix(e.bundle, ".app"))}, plain(name)) {
			return e, true
		}
	}
	return Editor{}, false
}

// A Computer is the one that the editors are on. Its methods block, and any goroutine may call them.
type Computer struct {
	GOOS string
	WSL  bool
	// Root is / on Linux and macOS. On Windows, Programs are the folders that installers use.
	Root     string
	Programs []string
	Path     string
	Getenv   func(string) string
	// Home is this process's, which the ~ of an Include stands for. ssh takes its own config from AccountHome.
	Home, AccountHome string
	// Config holds each program's settings, and State is nbferry's own folder.
	Config, State string

	HostBlocks func(...session.SSHAlias) (string, error)
	// Command is for a program that shows no console and outlives this one.
	Command func(ctx context.Context, program string, args ...string) *exec.Cmd
	// Start does not wait for the program's end, but fails if that comes at once and is a failure.
	Start func(*exec.Cmd) error
}

// A Target is the job that ssh is to reach.
type Target struct {
	// Alias is empty for a job that has none yet.
	Alias session.SSHAlias
	// Others are the aliases that should work too.
	Others []session.SSHAlias
}

// TargetOf adds every profile and every live session to an alias.
func TargetOf(alias session.SSHAlias, all *settings.Settings, snapshot session.Snapshot) Target {
	target := Target{Alias: alias}
	for _, name := range all.ProfileNames() {
		target.Others = append(target.Others, session.ProfileAlias(name))
	}
	for i := range snapshot.Sessions {
		if s := &snapshot.Sessions[i]; s.State != session.Ended && Takes(*s) {
			target.Others = append(target.Others, s.ID.Alias(), snapshot.AliasOf(*s))
		}
	}
	return target
}

// Takes reports whether a session is of a kind that an editor can get into.
func Takes(s session.Session) bool {
	return !s.Attached && s.Sweep() == nil && !s.BuildsShared() && (s.Work == nil || s.Work.Task == nil)
}
