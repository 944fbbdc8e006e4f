package notebook_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"nbferry/testdata/testbed"
)

const (
	// labProtocol is the one that Lab speaks with a server that knows it.
	labProtocol = "v1.kernel.websocket.jupyter.org"
	pingTimeout = "WebSocket ping timeout"
	// stall is as long as that time-out, with testbed.QuickPings.
	stall = 1750 * time.Millisecond
)

// A socket is a tab's connection to a kernel or a terminal. It answers pings only while it is read from.
type socket struct {
	*websocket.Conn
	t *testing.T
}

func channels(kernel testbed.Kernel) string { return "api/kernels/" + kernel.ID + "/channels" }

func dial(t *testing.T, server *testbed.Server, path string, options websocket.DialOptions) socket {
	t.Helper()
	address := server.Base + path + "?session_id=" + rand.Text() + "&token=" + server.Token
	//nolint:bodyclose // the library closes it
	conn, _, err := websocket.Dial(t.Context(), address, &options)
	check(t, err)
	t.Cleanup(func() { _ = conn.CloseNow() })
	return socket{conn, t}
}

// send asks for a cell to be run, and does not wait.
func (s socket) send(code string) error {
	header := fmt.Sprintf(`{"msg_id": %q, "msg_type": "execute_request", "session": "tab", "version": "5.3"}`, rand.Text())
	content := fmt.Sprintf(`{"code": %q, "silent": false}`, code)
	if s.Subprotocol() != labProtocol {
		const whole = `{"channel": "shell", "header": %s, "parent_header": {}, "metadata": {}, "content": %s}`
		return s.Write(s.t.Context(), websocket.MessageText, fmt.Appendf(nil, whole, header, content))
	}
	// A count, that many offsets, and the parts between them.
	parts := []string{"shell", header, "{}", "{}", content, ""}
	frame, offset := binary.LittleEndian.AppendUint64(nil, uint64(len(parts))), 8*(1+len(parts))
	for _, part := range parts {
		frame = binary.LittleEndian.AppendUint64(frame, uint64(offset))
		offset += len(part)
	}
	return s.Write(s.t.Context(), websocket.MessageBinary, append(frame, strings.Join(parts, "")...))
}

// A listener is a socket that is always read from.
type listener struct {
	socket
	pings atomic.Int64
	ran   atomic.Bool
	ended chan error
}

// itRan is in no request, so that an echo does not pass for output.
const itRan = "it ran"

func listen(t *testing.T, server *testbed.Server, path string, protocols ...string) *listener {
	t.Helper()
	l := &listener{ended: make(chan error, 1)}
	last := time.Now()
	count := func(context.Context, []byte) (answer bool) {
		l.pings.Add(1)
		// After a stall the next ping can follow at once, so on a real link the first one's pong comes too late.
		answer, last = time.Since(last) < stall, time.Now()
		return answer
	}
	l.socket = dial(t, server, path, websocket.DialOptions{Subprotocols: protocols, OnPingReceived: count})
	l.SetReadLimit(-1)
	go func() {
		for {
			_, message, err := l.Read(t.Context())
			if err != nil {
				l.ended <- err
				return
			}
			if bytes.Contains(message, []byte(itRan)) {
				l.ran.Store(true)
			}
		}
	}()
	return l
}

// staysOpenUntil fails the test if Jupyter hangs up first.
func (l *listener) staysOpenUntil(what string, done func() bool) {
	l.t.Helper()
	testbed.Eventually(l.t, what, func() bool {
		select {
		case err := <-l.ended:
			l.t.Fatalf("before %s: %v", what, err)
		default:
		}
		return done()
	})
}

// outlastsTheTimeout waits for six more pings. Jupyter by itself hangs up in the place of the fourth.
func (l *listener) outlastsTheTimeout() {
	l.t.Helper()
	want := l.pings.Load() + 6
	l.staysOpenUntil("six pings", func() bool { return l.pings.Load() >= want })
}

func TestKernelsAndTheirSockets(t *testing.T) {
	t.Parallel()
	for _, v := range versions(lab4, notebook6) {
		t.Run(v.name, func(t *testing.T) {
			j := newAccount(t).launch(v.with(testbed.QuickPings, testbed.QuickSupervisor))
			j.step("a tab waits for a kernel that is slow to answer", aTabWaitsForASlowKernel)
			if v == lab4 {
				j.step("a tab outlasts a stall of the server", aTabOutlastsAStall)
				j.step("a cell that arrives as its socket closes is run", aLateCellIsRun)
				// After the other tests of the time-out, which its echo puts off.
				j.step("a terminal waits for a program that does not take a paste", aTerminalWaitsForAPasteToBeTaken)
			}
			if v == lab4 || v == notebook6 {
				j.step("a tab that connects leaves a kernel as busy or idle as it was", aTabThatConnectsLeavesAKernelAsItWas)
			}
			if v == lab4 || testbed.All() {
				j.step("a new kernel's first cell shows as busy", aNewKernelsFirstCellShowsAsBusy)
			}
		})
	}
}

// A new or restarted kernel is slow to load from a cluster's file system.
func aTabWaitsForASlowKernel(t *testing.T, j *run) {
	server := j.connect()
	kernel := server.Kernel()
	process := kernel.Run("import os; os.getpid()")
	testbed.Eventually(t, "an idle kernel", func() bool { return server.Kernel().State == "idle" })
	j.cluster.Root(t, testbed.C1, "kill -STOP "+process)

	tab := listen(t, server, channels(kernel), labProtocol)
	// One write, which the kernel cannot split.
	check(t, tab.send("print('it ' + 'ran')"))
	// Another tab comes and goes meanwhile.
	check(t, dial(t, server, channels(kernel), websocket.DialOptions{}).CloseNow())
	tab.outlastsTheTimeout()
	j.cluster.Root(t, testbed.C1, "kill -CONT "+process)
	tab.staysOpenUntil("the cell's output", tab.ran.Load)
	lacks(t, j.output(), "Traceback")
}

func aTabOutlastsAStall(t *testing.T, j *run) {
	server := j.connect()
	kernel := server.Kernel()
	process := kernel.Run("import os; os.getppid()")
	tab := listen(t, server, channels(kernel), labProtocol)
	tab.staysOpenUntil("a ping", func() bool { return tab.pings.Load() > 0 })
	j.cluster.Root(t, testbed.C1, fmt.Sprintf("kill -STOP %s; sleep %v; kill -CONT %[1]s", process, stall.Seconds()))
	tab.outlastsTheTimeout()
}

func aTerminalWaitsForAPasteToBeTaken(t *testing.T, j *run) {
	server := j.connect()
	status, _, err := server.Request(t.Context(), http.MethodPost, "api/terminals", `{"name": "1"}`)
	check(t, err)
	equal(t, "a new terminal", status, http.StatusOK)
	terminal := listen(t, server, "terminals/websocket/1")
	for _, typed := range []string{
		"until [ -e go-on ]; do sleep 0.2; done; cat >/dev/null\r",
		strings.Repeat(strings.Repeat("#", 99)+"\r", 1000),
		"\x04printf 'it %s' ran\r",
	} {
		check(t, wsjson.Write(t.Context(), terminal.Conn, []string{"stdin", typed}))
	}
	terminal.outlastsTheTimeout()
	j.Run(t, "touch go-on")
	terminal.staysOpenUntil("the command after the paste", terminal.ran.Load)
}

// The link comes back just after Jupyter has given the tab up, and brings a cell that was sent meanwhile.
func aLateCellIsRun(t *testing.T, j *run) {
	server := j.connect()
	kernel := server.Kernel()
	kernel.Run("late = False")
	timeouts := func() int {
		output, err := os.ReadFile(j.Path(j.path("output")))
		check(t, err)
		return bytes.Count(output, []byte(pingTimeout))
	}
	// Jupyter reads on for 5 s, which a busy test machine can miss.
	testbed.Eventually(t, "a late cell to run", func() bool {
		before := timeouts()
		tab := dial(t, server, channels(kernel), websocket.DialOptions{Subprotocols: []string{labProtocol}})
		equal(t, "protocol", tab.Subprotocol(), labProtocol)
		testbed.Eventually(t, "Jupyter to give the tab up", func() bool { return timeouts() > before })
		_ = tab.send("late = True")
		testbed.Eventually(t, "the socket to close", func() bool { return server.Kernel().Connections == 0 })
		if output := j.output(); strings.Contains(output, "Traceback") {
			t.Fatalf("the job's output has a traceback:\n%s", output)
		}
		return kernel.Run("late") == "True"
	})
}
