//go:build linux || darwin

package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
)

const (
	socketName = "broker.sock"
	// maxSocketPath is what fits in a socket address on macOS, which has the least room.
	maxSocketPath = 103
)

type socket struct {
	*net.UnixListener
	path string
}

func (s socket) Close() error { return errors.Join(os.Remove(s.path), s.UnixListener.Close()) }

func listen(dir string) (net.Listener, error) {
	path := filepath.Join(dir, socketName)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := byShortPath(dir, func(short string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: short, Net: "unix"})
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	s := socket{listener, path}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func dial(ctx context.Context, dir string) (net.Conn, error) {
	conn, err := byShortPath(dir, func(short string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", short)
	})
	if err != nil {
		return nil, err
	}
	// Passwords go down this connection, so the client is as wary as the broker.
	if err := checkPeer(conn); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// byShortPath calls use with a path to the socket that fits in an address. A deep
// folder is reached through a link that lasts only as long as the call.
func byShortPath[T any](dir string, use func(string) (T, error)) (T, error) {
	if path := filepath.Join(dir, socketName); len(path) <= maxSocketPath {
		return use(path)
	}
	var none T
	// Not TMPDIR, which can be just as deep.
	private, err := os.MkdirTemp("/tmp", "nbferry-")
	if err != nil {
		return none, err
	}
	defer func() { _ = os.RemoveAll(private) }()
	link := filepath.Join(private, "to")
	if err := os.Symlink(dir, link); err != nil {
		return none, err
	}
	return use(filepath.Join(link, socketName))
}

// checkPeer asks the kernel who is at the other end, which holds even where
// someone has loosened the folder's permissions.
func checkPeer(conn net.Conn) error {
	unixConn, ok := conn.(*net.UnixConn)
	if !ok {
		return fmt.Errorf("a %T is not a local socket", conn)
	}
	raw, err := unixConn.SyscallConn()
	if err != nil {
		return err
	}
	var uid uint32
	if failed := raw.Control(func(fd uintptr) { uid, err = peerUID(int(fd)) }); failed != nil || err != nil {
		return errors.Join(failed, err)
	}
	if int(uid) != os.Geteuid() {
		return fmt.Errorf("the other end of the control socket belongs to user %d", uid)
	}
	return nil
}
