package link

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

// Detached keeps a helper program from opening a console window.
func Detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}

// pipeFolder also takes one backslash for the first two, as that is what ssh_config's quoting leaves of them.
var pipeFolder = regexp.MustCompile(`(?i)^\\\\?[.?]\\pipe\\`)

// pipeName is "" for a path that names no pipe.
func pipeName(path string) string {
	path = filepath.FromSlash(path)
	if folder := pipeFolder.FindString(path); folder != "" {
		return `\\.\pipe\` + path[len(folder):]
	}
	return ""
}

// Local connects to an agent or a ControlMaster on this computer.
func Local(ctx context.Context, path string) (net.Conn, error) {
	switch pipe := pipeName(path); {
	case strings.HasPrefix(pipe, pageant):
		return dialPageant(ctx)
	case pipe != "":
		return winio.DialPipeContext(ctx, pipe)
	}
	return new(net.Dialer).DialContext(ctx, "unix", path)
}

// AuthSock is SSH_AUTH_SOCK, or "" if it is no pipe or socket. Git Bash's names an ordinary file, which only its own programs can connect to.
func AuthSock(value string) string {
	if pipeName(value) != "" {
		return value
	}
	if info, err := os.Lstat(value); err != nil || info.Mode().IsRegular() {
		return ""
	}
	return value
}

// SystemAgents are those to ask where the user has named none.
func SystemAgents() []string { return []string{`\\.\pipe\openssh-ssh-agent`, pageant} }
