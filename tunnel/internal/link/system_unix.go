//go:build unix

package link

import (
	"context"
	"net"
	"os/exec"
	"syscall"
)

// Detached keeps a helper program away from any terminal that this process has.
func Detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func commandOf(line string, _ []string) (*exec.Cmd, error) {
	cmd := exec.Command("/bin/sh", "-c", line)
	cmd.SysProcAttr = Detached()
	return cmd, nil
}

// startTree starts a command, and returns what ends the whole pipeline. That fails only if it is gone already.
func startTree(cmd *exec.Cmd) (kill func(), _ error) {
	return func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }, cmd.Start()
}

// AuthSock is SSH_AUTH_SOCK, as far as this system can use it.
func AuthSock(value string) string { return value }

// SystemAgents are those to ask where the user has named none.
func SystemAgents() []string { return nil }

// Local connects to an agent or a ControlMaster on this computer.
func Local(ctx context.Context, path string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", path)
}
