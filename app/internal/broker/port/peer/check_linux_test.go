package peer

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"nbferry/testdata/testbed"
)

const owner, stranger, root, nobody = 1000, 1001, 0, 65534

func unavailable(endpoints) (socket, error) { return socket{}, unix.EPROTONOSUPPORT }
func unlisted(endpoints) (socket, error)    { return socket{}, errNotFound }

// hiding is a sock_diag that lacks one client, as WSL's does a Windows browser.
func hiding(hidden endpoints) func(endpoints) (socket, error) {
	return func(e endpoints) (socket, error) {
		if e == hidden {
			e.remote = netip.MustParseAddrPort("127.0.0.1:1")
		}
		return askSockDiag(e)
	}
}

// eachWay runs a test as the owner, once with only sock_diag and once with only /proc. It needs the test cluster's root.
func eachWay(t *testing.T, test func(*testing.T, linux)) {
	testbed.Cluster(t)
	t.Run("sock_diag", func(t *testing.T) { test(t, linux{uid: owner, unmappedUID: -1, find: askSockDiag, scan: unavailable}) })
	t.Run("proc", func(t *testing.T) { test(t, linux{uid: owner, unmappedUID: -1, find: unavailable, scan: scanProc}) })
}

// A client is a kind of socket to connect with.
type client struct {
	family, protocol int
	device           string
	// from is the address to bind, if any.
	from unix.Sockaddr
}

var plain = client{family: unix.AF_INET}

// connect returns both ends of a connection whose client is an account's. A socket belongs to the thread that makes it.
func (c client) connect(t *testing.T, uid int, l net.Listener) (theirs, ours *net.TCPConn) {
	t.Helper()
	runtime.LockOSThread()
	require.NoError(t, unix.Setfsuid(uid))
	fd, err := unix.Socket(c.family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, c.protocol)
	require.NoError(t, unix.Setfsuid(root))
	runtime.UnlockOSThread()
	require.NoError(t, err)
	file := os.NewFile(uintptr(fd), "client")
	defer file.Close()
	require.NoError(t, unix.BindToDevice(fd, c.device))
	if c.from != nil {
		require.NoError(t, unix.Bind(fd, c.from))
	}
	server := l.Addr().(*net.TCPAddr)
	var to unix.Sockaddr = &unix.SockaddrInet4{Addr: [4]byte(server.IP.To4()), Port: server.Port}
	if c.family == unix.AF_INET6 {
		to = &unix.SockaddrInet6{Addr: [16]byte(server.IP.To16()), Port: server.Port}
	}
	require.NoError(t, unix.Connect(fd, to))
	conn, err := net.FileConn(file)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn.(*net.TCPConn), accept(t, l)
}

func TestEachKindOfSocketIsJudgedByItsAccount(t *testing.T) {
	eachWay(t, func(t *testing.T, system linux) {
		for name, kind := range map[string]client{
			"IPv4": plain, "IPv6": {family: unix.AF_INET6}, "multipath": {family: unix.AF_INET, protocol: unix.IPPROTO_MPTCP},
			"bound to lo":    {family: unix.AF_INET, device: "lo"},
			"from 127.0.0.2": {family: unix.AF_INET, from: &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 2}}},
		} {
			t.Run(name, func(t *testing.T) {
				l := listen(t)
				for _, system.wsl = range []int{0, 2} {
					for uid, want := range map[int]error{owner: nil, root: nil, stranger: ErrOtherUser, nobody: ErrOtherUser} {
						_, conn := kind.connect(t, uid, l)
						assert.Equal(t, want, system.check(conn), "user %d, WSL %d", uid, system.wsl)
					}
				}
			})
		}
	})
}

func TestAStrangerWhoSendsAndLeavesIsNeitherRootNorWindows(t *testing.T) {
	eachWay(t, func(t *testing.T, system linux) {
		l := listen(t)
		for _, system.wsl = range []int{0, 2} {
			for _, linger := range []int{-1, 0} {
				theirs, ours := plain.connect(t, stranger, l)
				_, err := io.WriteString(theirs, "GET / HTTP/1.1\r\n\r\n")
				require.NoError(t, err)
				require.NoError(t, theirs.SetLinger(linger))
				require.NoError(t, theirs.Close())
				_, _ = io.ReadAll(ours)
				testbed.Eventually(t, "the kernel to forget the account", func() bool {
					found, _ := askSockDiag(clientOf(ours))
					return found.uid == root
				})
				assert.Equal(t, errClosed, system.check(ours), "linger %d, WSL %d", linger, system.wsl)
			}
		}
	})
}

func TestAStrangerDoesNotPassAsTheOwnersSocketOnTheSamePort(t *testing.T) {
	eachWay(t, func(t *testing.T, system linux) {
		l := listen(t)
		owners, first := client{family: unix.AF_INET, from: &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 3}}}.connect(t, owner, l)
		beside := &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 4}, Port: owners.LocalAddr().(*net.TCPAddr).Port}
		_, second := client{family: unix.AF_INET, from: beside}.connect(t, stranger, l)
		assert.NoError(t, system.check(first))
		assert.Equal(t, ErrOtherUser, system.check(second))
	})
}

// The laptop's own network device stands in for the one that carries 127.0.0.1 in WSL's mirrored mode.
func TestASocketThatIsBoundToAnotherDeviceIsFound(t *testing.T) {
	eachWay(t, func(t *testing.T, system linux) {
		l, err := net.Listen("tcp4", testbed.LaptopIP+":0")
		require.NoError(t, err)
		defer l.Close()
		devices, err := net.Interfaces()
		require.NoError(t, err)
		at := slices.IndexFunc(devices, func(device net.Interface) bool {
			addresses, _ := device.Addrs()
			return strings.Contains(fmt.Sprint(addresses), testbed.LaptopIP+"/")
		})
		require.NotEqual(t, -1, at)
		_, conn := client{family: unix.AF_INET, device: devices[at].Name}.connect(t, stranger, l)
		assert.Equal(t, ErrOtherUser, system.check(conn))
	})
}

func TestAListenerIsNotTakenForAClient(t *testing.T) {
	at := listen(t).Addr().(*net.TCPAddr).AddrPort()
	for _, find := range []func(endpoints) (socket, error){askSockDiag, scanProc} {
		_, err := find(between(at.String(), "127.0.0.1:1"))
		assert.Equal(t, errNotFound, err)
	}
}

func TestAnUnlistedClientPassesOnlyUnderWSL(t *testing.T) {
	l := listen(t)
	dial(t, l)
	conn := accept(t, l)
	assert.Equal(t, errNotFound, linux{find: unlisted, scan: unlisted}.check(conn))
	assert.NoError(t, linux{wsl: 2, find: unlisted, scan: unlisted}.check(conn))
	assert.NoError(t, linux{wsl: 2, find: hiding(clientOf(conn)), scan: unavailable}.check(conn), "a Windows client needs no scan")
	assert.Error(t, linux{find: unavailable, scan: unavailable}.check(conn))
	assert.Error(t, linux{wsl: 2, find: unlisted, scan: unavailable}.check(conn))
	assert.NoError(t, linux{wsl: 1, find: unavailable, scan: unlisted}.check(conn))
}

// All accounts that a user namespace lacks show as nobody, which may be the very account that nbferry has in it.
func TestInAUserNamespaceAStrangerIsNotTakenForNobody(t *testing.T) {
	const inside = "NBFERRY_TEST_PEER_WANT"
	if want, ok := os.LookupEnv(inside); ok {
		conn, err := net.FileConn(os.NewFile(3, "connection"))
		require.NoError(t, err)
		defer conn.Close()
		if reason := check(conn.(*net.TCPConn)); want == "" {
			assert.NoError(t, reason)
		} else {
			assert.EqualError(t, reason, want)
		}
		return
	}
	testbed.Cluster(t)
	l := listen(t)
	for _, c := range []struct {
		// mappedTo is the id in the namespace of root, who is the owner here.
		mappedTo, client int
		want             string
	}{{owner, root, ""}, {owner, stranger, errUnmapped.Error()}, {nobody, stranger, errUnmapped.Error()}} {
		_, conn := plain.connect(t, c.client, l)
		file, err := conn.File()
		require.NoError(t, err)
		cmd := exec.Command("/proc/self/exe", "-test.v", "-test.run=^"+t.Name()+"$")
		cmd.Env, cmd.ExtraFiles = append(os.Environ(), inside+"="+c.want), []*os.File{file}
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags: unix.CLONE_NEWUSER, UidMappings: []syscall.SysProcIDMap{{ContainerID: c.mappedTo, HostID: root, Size: 1}},
		}
		out, err := cmd.CombinedOutput()
		assert.NoError(t, err, "%+v", c)
		assert.Contains(t, string(out), "--- PASS")
		require.NoError(t, file.Close())
	}
}

func BenchmarkCheck(b *testing.B) {
	for _, sockets := range []int{2, 8000} {
		l := listen(b)
		var conn *net.TCPConn
		for range sockets / 2 {
			dial(b, l)
			conn = accept(b, l)
		}
		for name, system := range map[string]linux{
			"sock_diag": thisLinux(),
			"unlisted":  {wsl: 2, find: hiding(clientOf(conn)), scan: unavailable},
			"full scan": {wsl: 2, find: unlisted, scan: func(endpoints) (socket, error) { return scanProc(between("127.0.0.1:1", "127.0.0.1:2")) }},
		} {
			b.Run(name+"/"+strconv.Itoa(sockets), func(b *testing.B) {
				for b.Loop() {
					require.NoError(b, system.check(conn))
				}
			})
		}
	}
}
