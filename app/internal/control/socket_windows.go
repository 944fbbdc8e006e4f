package control

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"

	"nbferry/tunnel/winpipe"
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
	return winpipe.Dial(ctx, name, owner)
}

// checkPeer has nothing to add to the pipe's access list, which admits only its owner.
func checkPeer(net.Conn) error { return nil }
