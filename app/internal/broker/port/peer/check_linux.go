package peer

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"nbferry/app/internal/wsl"
)

// A linux is what the check depends on, besides the connection.
type linux struct {
	uid uint32
	// unmappedUID is what all accounts outside this process's user namespace show as, or -1 if there are none.
	unmappedUID int64
	// wsl is WSL's version, or 0.
	wsl int
	// find is the quick way to a client's socket, and scan the slow one.
	find, scan func(endpoints) (socket, error)
}

var thisLinux = sync.OnceValue(func() linux {
	read := func(path string) string {
		text, _ := os.ReadFile(path)
		return strings.TrimSpace(string(text))
	}
	return linux{
		uid:         uint32(os.Geteuid()),
		unmappedUID: unmappedUID(read("/proc/self/uid_map"), read("/proc/sys/kernel/overflowuid")),
		wsl:         wsl.Version(),
		find:        askSockDiag, scan: scanProc,
	}
})

func check(conn *net.TCPConn) error { return thisLinux().check(conn) }

func unmappedUID(uidMap, overflowUID string) int64 {
	if strings.Join(strings.Fields(uidMap), " ") == "0 0 4294967295" {
		return -1
	}
	if uid, err := strconv.ParseInt(overflowUID, 10, 64); err == nil {
		return uid
	}
	return 65534
}

// wslLoopback is the subnet of the device by which Windows's loopback traffic enters WSL 2, except in NAT mode.
var wslLoopback = netip.MustParsePrefix("169.254.73.240/28")

var (
	errClosed   = errors.New("the client has closed its socket")
	errUnmapped = errors.New("the client's account has no id in this user namespace")
)

// check lets all of Windows into WSL, which does not say which account there has connected. In NAT mode
// a relay connects as root. In the other modes the client has no socket in Linux.
func (l linux) check(conn *net.TCPConn) error {
	if l.wsl == 1 {
		// Its sockets are Windows's own, and it lists none of them.
		return nil
	}
	client := clientOf(conn)
	found, err := l.find(client)
	if err != nil {
		// A kernel without the tcp_diag module also answers "not found", but then for our own end too.
		if _, broken := l.find(endpoints{client.remote, client.local}); (broken != nil || !errors.Is(err, errNotFound)) && connected(conn) {
			found, err = l.scan(client)
		}
	}
	from := client.local.Addr()
	switch {
	// After a reset the same addresses can be a newer connection's, and what was sent before it can still be read.
	case !connected(conn):
		return errClosed
	case l.wsl == 2 && errors.Is(err, errNotFound) && (from.IsLoopback() || wslLoopback.Contains(from)):
		return nil
	case err != nil:
		return err
	case !found.open():
		return errClosed
	case int64(found.uid) == l.unmappedUID:
		return errUnmapped
	}
	return checkUID(found.uid, l.uid)
}

func connected(conn *net.TCPConn) (yes bool) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_, err := unix.Getpeername(int(fd))
			yes = err == nil
		})
	}
	return yes
}

// A socket is what Linux says of a client's.
type socket struct {
	state uint8
	uid   uint32
	inode uint64
}

// open holds while a program has the socket, even if it has finished sending. Once closed, a socket has no inode and may show as root's.
func (s socket) open() bool {
	return s.inode != 0 && (s.state == unix.BPF_TCP_ESTABLISHED || s.state == unix.BPF_TCP_FIN_WAIT1 || s.state == unix.BPF_TCP_FIN_WAIT2)
}
