package notebook_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"nbferry/testdata/testbed"
)

const (
	// labProtocol is the one that Lab speaks with a server that knows it.
	labProtocol = "v1.kernel.websocket.jupyter.org"
	pingTimeout = "WebSocket ping timeout"
)

// A socket is a tab's connection to a kernel. It answers pings only while it is read from.
type socket struct {
	*websocket.Conn
	t *testing.T
}

func dialKernel(t *testing.T, server *testbed.Server, kernel testbed.Kernel, options websocket.DialOptions) socket {
	t.Helper()
	address := server.Base + "api/kernels/" + kernel.ID + "/channels?session_id=" + rand.Text() + "&token=" + server.Token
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

// A new or restarted kernel can take a minute to load from a cluster's file system.
func TestATabWaitsForAKernelThatIsSlowToAnswer(t *testing.T) {
	t.Parallel()
	for _, v := range versions(lab4, notebook6) {
		t.Run(v.name, func(t *testing.T) {
			j := newAccount(t).launch(v.request())
			server := j.connect()
			kernel := server.Kernel()
			process := kernel.Run("import os; os.getpid()")
			testbed.Eventually(t, "an idle kernel", func() bool { return server.Kernel().State == "idle" })
			j.cluster.Root(t, testbed.C1, "kill -STOP "+process)

			// Jupyter by itself hangs up in the place of the fourth ping.
			pings := 0
			tab := dialKernel(t, server, kernel, websocket.DialOptions{
				Subprotocols: []string{labProtocol},
				OnPingReceived: func(context.Context, []byte) bool {
					if pings++; pings == 6 {
						j.cluster.Root(t, testbed.C1, "kill -CONT "+process)
					}
					return true
				},
			})
			// One write, which the kernel cannot split, of a text that its echo of the code lacks.
			check(t, tab.send("print('it ' + 'ran')"))
			ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
			defer cancel()
			for ran := false; !ran; {
				_, message, err := tab.Read(ctx)
				check(t, err)
				ran = bytes.Contains(message, []byte("it ran"))
			}
		})
	}
}

// The link comes back just after Jupyter has given the tab up, and brings a cell that was sent meanwhile.
func TestACellThatArrivesAsItsSocketClosesIsRun(t *testing.T) {
	j := newAccount(t).launch(lab4.request())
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
		tab := dialKernel(t, server, kernel, websocket.DialOptions{Subprotocols: []string{labProtocol}})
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
