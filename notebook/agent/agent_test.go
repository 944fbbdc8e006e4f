//go:build linux

package agent

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"nbferry/notebook/console"
	"nbferry/notebook/internal/job"
)

const patience = time.Minute

// constants are other values for those of the agent's files.
type constants map[string]string

// program is a copy of the agent's files.
func program(t testing.TB, changed constants) (dir string) {
	t.Helper()
	if testing.Short() {
		t.Skip("runs the real agent")
	}
	dir = t.TempDir()
	require.NoError(t, os.CopyFS(dir, job.Agent))
	files, _ := filepath.Glob(dir + "/*.py")
	for name, value := range changed {
		definition, found := regexp.MustCompile(`(?m)^`+name+` = .*`), 0
		for _, file := range files {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			found += len(definition.FindAll(text, -1))
			require.NoError(t, os.WriteFile(file, definition.ReplaceAll(text, []byte(name+" = "+value)), 0o600))
		}
		require.Equal(t, 1, found, name)
	}
	return dir
}

type running struct {
	Address
	t   testing.TB
	pid int
}

// run starts the real agent on loopback. The test fails if that prints anything but its port.
func run(t testing.TB, changed constants) running {
	t.Helper()
	dir := program(t, changed)
	key, err := NewKey()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(dir+"/key", []byte(key), 0o600))
	var complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), "python3", "-BES", dir+"/agent.py", dir+"/key", "127.0.0.1")
	cmd.Stderr = &complaints
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait()
		assert.Empty(t, complaints.String())
	})
	a := running{Address: Address{Key: key}, t: t, pid: cmd.Process.Pid}
	_, err = fmt.Fscanf(out, "nbferry-agent %d\n", &a.Port)
	require.NoError(t, err)
	return a
}

func (a running) dial() net.Conn {
	a.t.Helper()
	conn, err := net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(a.Port))
	require.NoError(a.t, err)
	a.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(a.t, conn.SetDeadline(time.Now().Add(patience)))
	return conn
}

func (a running) connect(port int) net.Conn {
	a.t.Helper()
	conn, err := Connect(a.t.Context(), a.dial(), a.Address, port)
	require.NoError(a.t, err)
	return conn
}

// serve returns the port of a server on that host.
func serve(t testing.TB, host string, handle func(net.Conn)) int {
	t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func echo(conn net.Conn) { _, _ = io.Copy(conn, conn) }

func requireEcho(t testing.TB, conn net.Conn) {
	t.Helper()
	_, err := io.WriteString(conn, "ping")
	require.NoError(t, err)
	_, err = io.ReadFull(conn, make([]byte, len("ping")))
	require.NoError(t, err)
}

func requireHungUp(t testing.TB, conn net.Conn) (said []byte) {
	t.Helper()
	said, err := io.ReadAll(conn)
	require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
	return said
}

func TestBytesPassBothWaysAtOnceAndAHalfCloseToo(t *testing.T) {
	t.Parallel()
	a, sent := run(t, nil), make([]byte, 20<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	for _, host := range []string{"127.0.0.1", "127.0.0.7", ""} {
		conn := a.connect(serve(t, host, echo))
		go func() {
			_, _ = conn.Write(sent[:1<<20])
			_, _ = io.Copy(conn, io.LimitReader(bytes.NewReader(sent[1<<20:]), 19<<20))
			_ = conn.(*stream).CloseWrite()
		}()
		var got bytes.Buffer
		_, err := io.Copy(&got, conn)
		require.NoError(t, err)
		require.True(t, bytes.Equal(got.Bytes(), sent), "%d bytes came back from %q", got.Len(), host)
	}
	_, err := Connect(t.Context(), a.dial(), a.Address, 1)
	require.ErrorIs(t, err, ErrNoListener)
}

func TestAPingIsAnsweredByTheAgentAndNotSeenByTheProgram(t *testing.T) {
	t.Parallel()
	conn, echoed := run(t, nil).connect(serve(t, "127.0.0.1", echo)).(*stream), make(chan []byte, 1)
	go func() {
		all, _ := io.ReadAll(conn)
		echoed <- all
	}()
	select {
	case <-conn.Ping():
	case <-echoed:
		t.Fatal("the connection ended")
	}
	require.NoError(t, conn.CloseWrite())
	require.Empty(t, <-echoed)
}

func TestAnAnswerArrivesFromAProgramThatHasStoppedReading(t *testing.T) {
	t.Parallel()
	conn := run(t, nil).connect(serve(t, "127.0.0.1", func(conn net.Conn) { _, _ = io.WriteString(conn, "too large") }))
	got := make([]byte, len("too large"))
	_, err := io.ReadFull(conn, got)
	require.NoError(t, err)
	_, err = conn.Write(make([]byte, 8<<20))
	require.NoError(t, err)
	rest, err := io.ReadAll(conn)
	require.NoError(t, err)
	require.Equal(t, "too large", string(got)+string(rest))
}

func TestBothEndsMustHaveTheKey(t *testing.T) {
	t.Parallel()
	a := run(t, nil)
	var reached atomic.Int32
	port := serve(t, "127.0.0.1", func(net.Conn) { reached.Add(1) })
	otherKey, err := NewKey()
	require.NoError(t, err)
	other, err := tls.X509KeyPair([]byte(otherKey), []byte(otherKey))
	require.NoError(t, err)

	stranger := a.dial()
	_, err = Connect(t.Context(), stranger, Address{Port: a.Port, Key: otherKey}, port)
	require.Error(t, err)
	web := a.dial()
	_, _ = io.WriteString(web, "GET /api/status?token=0123456789abcdef HTTP/1.1\r\n\r\n")
	require.Empty(t, requireHungUp(t, web))

	// The greeting can be read on the network, and gets only as far as TLS.
	for _, shown := range [][]tls.Certificate{nil, {other}} {
		w := &wire{Conn: a.dial(), handshaking: true}
		_, _ = w.Write(append(a.password(), 0, 0))
		l := &link{wire: w, tls: tls.Client(w, &tls.Config{InsecureSkipVerify: true, Certificates: shown})}
		l.in = l.tls
		_ = l.send(frameConnect, binary.BigEndian.AppendUint16(nil, uint16(port)))
		_, _, err := l.receive()
		require.ErrorContains(t, err, "remote error: tls")
	}
	require.Zero(t, reached.Load())

	// Whoever takes the port of a job that has ended is sent nothing past the handshake.
	handshakes := make(chan error, 1)
	impostor := running{t: t, Address: Address{Key: a.Key, Port: serve(t, "127.0.0.1", func(conn net.Conn) {
		_, _ = io.ReadFull(conn, make([]byte, len(a.password())+2))
		_, _ = io.WriteString(conn, "+")
		handshakes <- tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{other}}).HandshakeContext(t.Context())
	})}}
	_, err = Connect(t.Context(), impostor.dial(), impostor.Address, port)
	require.ErrorIs(t, err, ErrImpostor)
	require.Error(t, <-handshakes)
}

func TestStrangersWhoHoldConnectionsDoNotKeepTheUserOut(t *testing.T) {
	t.Parallel()
	const room = 128
	a, port := run(t, constants{"MOST_WAITING": strconv.Itoa(room), "LEAST_WAIT_SECONDS": "3"}), serve(t, "127.0.0.1", echo)
	before := a.connect(port)

	// Each comes back as soon as it is dropped.
	ctx, stop := context.WithCancel(t.Context())
	var strangers sync.WaitGroup
	defer strangers.Wait()
	defer stop()
	var came atomic.Int32
	for i := range room + room/2 {
		strangers.Go(func() {
			for ctx.Err() == nil {
				if conn, err := new(net.Dialer).DialContext(ctx, "tcp", "127.0.0.1:"+strconv.Itoa(a.Port)); err == nil {
					came.Add(1)
					unhook := context.AfterFunc(ctx, func() { _ = conn.Close() })
					_, _ = conn.Write(make([]byte, i%2))
					_, _ = conn.Read(make([]byte, 1))
					_, _ = unhook(), conn.Close()
				}
			}
		})
	}
	require.Eventually(t, func() bool { return came.Load() > 2*room }, patience, 10*time.Millisecond)
	held, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", a.pid))
	require.NoError(t, err)
	require.Less(t, len(held), room+20)

	late := a.dial()
	time.Sleep(200 * time.Millisecond) // The round trip between sshd's connecting and the greeting.
	conn, err := Connect(t.Context(), late, a.Address, port)
	require.NoError(t, err)
	requireEcho(t, conn)
	requireEcho(t, before)
}

func TestProvingOneselfHasATimeLimit(t *testing.T) {
	t.Parallel()
	a := run(t, constants{"PROOF_SECONDS": "0.2"})
	silent, greeted := a.dial(), a.dial()
	_, _ = greeted.Write(append(a.password(), 0, 0))
	require.Empty(t, requireHungUp(t, silent))
	require.Equal(t, "?", string(requireHungUp(t, greeted)))
}

func TestPastTheLimitTheQuietestConnectionGivesWay(t *testing.T) {
	t.Parallel()
	a, port := run(t, constants{"MOST_LINKS": "3"}), serve(t, "127.0.0.1", echo)
	var conns []net.Conn
	for _, used := range []int{0, 1, 2, 0, 3} {
		if used == len(conns) {
			conns = append(conns, a.connect(port))
		}
		requireEcho(t, conns[used])
	}
	_, err := conns[1].Read(make([]byte, 1))
	require.ErrorIs(t, err, ErrCutOff)
	for _, kept := range []int{0, 2, 3} {
		requireEcho(t, conns[kept])
	}
}

func TestAFrameThatIsTooLargeOrOutOfPlaceEndsItsConnectionAlone(t *testing.T) {
	t.Parallel()
	a, port := run(t, nil), serve(t, "127.0.0.1", echo)
	other := a.connect(port)
	for kind, size := range map[frameKind]int{frameData: maxFrameData + 1, frameRun: 0} {
		conn := a.connect(port)
		_ = conn.(*stream).link.send(kind, make([]byte, size))
		require.Empty(t, requireHungUp(t, conn))
	}
	requireEcho(t, other)
}

// A script is a user who types everything at once.
type script struct {
	in             console.Input
	output, errors strings.Builder
}

func (s *script) Read(ctx context.Context) (in console.Input, _ error) {
	if in, s.in = s.in, in; !in.End {
		<-ctx.Done()
	}
	return in, ctx.Err()
}

func (s *script) Write(out console.Output) error {
	_, err := map[bool]*strings.Builder{false: &s.output, true: &s.errors}[out.Errors].Write(out.Data)
	return err
}

func TestACommandRunsOnPipesOrATerminalAndLeavesNothingOpen(t *testing.T) {
	t.Parallel()
	a := run(t, nil)
	descriptors := func() int {
		open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", a.pid))
		return len(open)
	}
	before := descriptors()
	attend := func(terminal console.Terminal, in console.Input, lines string) (*script, int) {
		user := &script{in: in}
		process, err := Start(t.Context(), a.dial(), a.Address, Command{Args: []string{"sh", "-c", lines}, Terminal: terminal, Silence: patience})
		require.NoError(t, err)
		code, err := process.Attend(t.Context(), user)
		require.NoError(t, err)
		return user, code
	}
	typed := strings.Repeat("a line\n", 1<<19)
	user, code := attend(console.Terminal{}, console.Input{Keys: []byte(typed), End: true}, "cat; echo aside >&2; exit 7")
	require.True(t, code == 7 && user.output.String() == typed && user.errors.String() == "aside\n", "%d, %d, %s", code, user.output.Len(), &user.errors)

	_, code = attend(console.Terminal{}, console.Input{Keys: []byte(typed), End: true}, "kill $$")
	require.Equal(t, 143, code)

	resized := console.Input{Size: console.Size{Rows: 50, Columns: 120}, Keys: []byte("\n"), End: true}
	user, _ = attend(console.Terminal{Type: "xterm", Size: console.Size{Rows: 1, Columns: 1}}, resized, "read line; echo $TERM $(stty size)")
	require.Equal(t, "xterm 50 120", strings.TrimSpace(user.output.String()))

	_, err := Start(t.Context(), a.dial(), a.Address, Command{Args: []string{"no-such-program"}, Silence: patience})
	require.ErrorContains(t, err, "it did not start: [Errno 2]")
	require.Eventually(t, func() bool { return descriptors() == before }, patience, 10*time.Millisecond)
}

func TestTheTablesInProcSayWhatTheKernelAnswers(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), "python3", "-Bc", `import owners, socket
def look(host):
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as listener:
        listener.bind((host, 0)), listener.listen()
        port = listener.getsockname()[1]
        print([(one.local[0], one.is_own()) for one in owners.listeners(port) if one.local[0] == host], end=" ")
        if ":" not in host:
            with socket.create_connection((host, port)):
                accepted = listener.accept()[0]
                print(owners.has_own_peer(accepted), end=" ")
            print(owners.has_own_peer(accepted), end=" ")
for answers in (True, False):
    owners.kernel_answers = lambda: answers
    look("127.0.0.3"), look("::"), print()`)
	cmd.Dir = program(t, nil)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Equal(t, strings.Repeat("[('127.0.0.3', True)] True False [('::', True)] \n", 2), string(out))
}
