//go:build unix

package link

import (
	"context"
	"net"
	"os"
	"os/exec"
	"syscall"
)

// Detached keeps a helper program away from any terminal that this process has.
func Detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func shellCommand(line string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", "-c", line)
	cmd.SysProcAttr = Detached()
	return cmd
}

// kill ends the whole pipeline. It fails only if that is gone already.
func kill(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }

// Local connects to an agent or a ControlMaster on this computer.
func Local(ctx context.Context, path string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", path)
}
