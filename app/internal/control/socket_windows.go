package control

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

// pipeOf names the pipe of a folder. All users share one set of pipe names.
func pipeOf(dir string) (name string, owner *windows.SID, err error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return "", nil, err
	}
	sum := sha256.Sum256([]byte(user.User.Sid.String() + strings.ToLower(dir)))
	return fmt.Sprintf(`\\.\pipe\nbferry-%x`, sum[:16]), user.User.Sid, nil
}

func listen(dir string) (net.Listener, error) {
	name, owner, err := pipeOf(dir)
	if err != nil {
		return nil, err
	}
	listener, err := winio.ListenPipe(name, &winio.PipeConfig{SecurityDescriptor: fmt.Sprintf("O:%[1]sD:P(A;;GA;;;%[1]s)", owner)})
	if err != nil {
		return nil, err
	}
	// go-winio holds the name with a first instance of the pipe, which it never reads. Windows lets
	// no client into that one, and so refuses this. Wine would give it to the first client.
	if first, err := os.OpenFile(name, os.O_RDWR, 0); err == nil {
		_ = first.Close()
	}
	return listener, nil
}

func dial(ctx context.Context, dir string) (net.Conn, error) {
	name, owner, err := pipeOf(dir)
	if err != nil {
		return nil, err
	}
	conn, err := winio.DialPipeContext(ctx, name)
	if err != nil {
		return nil, err
	}
	// Anyone could have taken the name first, and passwords go down this pipe.
	if err := checkOwner(conn, owner); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func checkOwner(conn net.Conn, want *windows.SID) error {
	pipe, ok := conn.(interface{ Fd() uintptr })
	if !ok {
		return fmt.Errorf("a %T is not a pipe", conn)
	}
	security, err := windows.GetSecurityInfo(windows.Handle(pipe.Fd()), windows.SE_KERNEL_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return err
	}
	owner, _, err := security.Owner()
	if err != nil {
		return err
	}
	if !owner.Equals(want) {
		return fmt.Errorf("the control pipe belongs to user %s", owner)
	}
	return nil
}

// checkPeer has nothing to add to the pipe's access list, which admits only its owner.
func checkPeer(net.Conn) error { return nil }
