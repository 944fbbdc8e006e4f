package app

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"nbferry/app/internal/broker/sshd"
	"nbferry/app/internal/control"
	"nbferry/app/internal/session"
	"nbferry/notebook/console"
)

// SSHConfig returns a Host block for each alias. They need nothing from ssh's environment or from the rest of a config.
func (a *App) SSHConfig(aliases ...session.SSHAlias) (string, error) {
	program, err := commandLine()
	if err == nil {
		err = a.folders.makeState()
	}
	if err == nil {
		_, err = sshd.HostKey(a.folders.state)
	}
	if err != nil {
		return "", session.LocalDisk.OrInUse(a.folders.state, err)
	}
	var blocks []string
	for _, alias := range aliases {
		blocks = append(blocks, hostBlock(runtime.GOOS, program, a.folders.state, alias))
	}
	return strings.Join(blocks, "\n"), nil
}

// ServeSSH is what a Host block's ProxyCommand does. It starts no broker, as that would sign in.
func (*App) ServeSSH(ctx context.Context, state string, alias session.SSHAlias, client console.Console) error {
	err := control.NewClient(filepath.Clean(state)).Service().SSH(ctx, alias, client)
	if control.IsGone(err) {
		return session.SSHNotRunning.About(string(alias), "")
	}
	return err
}

// commandLine is the path of the program nbferry, which every package puts beside the window's.
func commandLine() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	folder, name := filepath.Split(self)
	if before, after, isWindow := strings.Cut(name, "-desktop"); isWindow {
		return exec.LookPath(folder + before + after)
	}
	return self, nil
}

// hostBlock overrules what a `Host *` further down may say, where that would get in the way. The broker's socket has
// already shown who the user is, so ssh is to offer no key and ask for nothing.
func hostBlock(goos, program, state string, alias session.SSHAlias) string {
	knownHosts := sshd.KnownHosts(state)
	if goos == "windows" {
		program, state, knownHosts = strings.ReplaceAll(program, `\`, "/"), strings.ReplaceAll(state, `\`, "/"), strings.ReplaceAll(knownHosts, `\`, "/")
	}
	block := fmt.Sprintf(`Host %[1]s
  ProxyCommand %[2]s ssh-proxy --state %[3]s %[1]s
  HostKeyAlias %[4]s
  UserKnownHostsFile "%[5]s"
  StrictHostKeyChecking yes
  CheckHostIP no
  CanonicalizeHostname no
  ControlMaster no
  ControlPath none
`, alias, commandWord(goos, program), commandWord(goos, state), sshd.HostName, strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(knownHosts))
	return strings.ReplaceAll(block, "%", "%%")
}

// commandWord prefers double quotes, the only kind that Windows and VSCodium's own reader of the config know.
func commandWord(goos, word string) string {
	switch quoted := shellescape.Quote(word); {
	case quoted == word:
		return word
	case goos == "windows" || !strings.ContainsAny(word, "\"$`\\!"):
		return `"` + word + `"`
	default:
		return quoted
	}
}
