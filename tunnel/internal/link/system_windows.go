package link

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

// Detached keeps a helper program from opening a console window.
func Detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}

func shellCommand(line string) *exec.Cmd {
	cmd := exec.Command("cmd.exe")
	cmd.SysProcAttr = Detached()
	cmd.SysProcAttr.CmdLine = `cmd.exe /d /s /c "` + line + `"`
	return cmd
}

// kill ends the shell and its children. It fails only if they are gone already.
func kill(p *os.Process) {
	tree := exec.Command("taskkill.exe", "/t", "/f", "/pid", strconv.Itoa(p.Pid))
	tree.SysProcAttr = Detached()
	if tree.Run() != nil {
		_ = p.Kill()
	}
}

// Local connects to an agent or a ControlMaster on this computer.
func Local(ctx context.Context, path string) (net.Conn, error) {
	if pipe := filepath.FromSlash(path); strings.HasPrefix(pipe, `\\.\pipe\`) {
		return winio.DialPipeContext(ctx, pipe)
	}
	return new(net.Dialer).DialContext(ctx, "unix", path)
}
