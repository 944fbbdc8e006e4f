package broker

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/notebook"

	"nbferry/app/internal/session"
	"nbferry/testdata/testbed"
)

// webServer answers a request with its name, and first sends back whatever else ends with a half-close.
const webServer = `
import socket, sys, threading
name, host, port = sys.argv[1], sys.argv[2], int(sys.argv[3])
server = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
def serve(client):
    with client, client.makefile("rb") as stream:
        line = stream.readline()
        if not line.startswith(b"GET"):
            return client.sendall(line + stream.read())
        while stream.readline().strip():
            pass
        client.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + name.encode())
print("listening", flush=True)
while True:
    threading.Thread(target=serve, args=(server.accept()[0],)).start()
`

var portsGiven atomic.Int32

// nodePort is one that no other test has. It is below the ephemeral range, and above Jupyter's.
func nodePort() int { return 14000 + int(portsGiven.Add(1)) }

// serve returns once a webServer listens.
func (r *rig) serve(node testbed.Host, name, host string, port int) {
	r.Helper()
	r.user.WriteFile(r, "web.py", webServer)
	r.user.On(r, node, fmt.Sprintf(`log=$(mktemp ~/web.XXXXXX); setsid /usr/bin/python3 ~/web.py %s %s %d >$log 2>&1 </dev/null &
		until [[ -s $log ]]; do sleep 0.05; done; grep listening $log || { cat $log; false; }`, name, host, port))
}

func (r *rig) forward(id session.ID, port int, want session.ForwardState) session.Forward {
	r.Helper()
	f, err := r.broker.Forward(r.patience(), r.caller(), id, port)
	if r.must(err); f.State != want || !strings.HasPrefix(f.Address, "127.0.0.1:") || !strings.Contains(f.Status, fmt.Sprint(port)) {
		r.Fatalf("got %+v, want it %s", f, want)
	}
	return f
}

// load gets a page as a program does, or with accept as a browser does. The proxy may be empty.
func load(ctx context.Context, address, proxy, accept string) (string, error) {
	transport := &http.Transport{DisableKeepAlives: true}
	if proxy != "" {
		transport.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(proxy) }
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Accept", accept)
	response, err := transport.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func (r *rig) reads(f session.Forward, want string) {
	r.Helper()
	if got, err := load(r.patience(), f.URL, "", "*/*"); got != want {
		r.Fatalf("port %d gives %q, %v, want %q", f.Port, got, err, want)
	}
}

// refuses checks that a browser is told why, and that anything else is hung up on.
func (r *rig) refuses(f session.Forward, why string) {
	r.Helper()
	ctx := r.patience()
	if page, err := load(ctx, f.URL, "", "text/html"); !strings.Contains(page, why) {
		r.Errorf("a browser gets %q, %v", page, err)
	}
	if got, err := load(ctx, f.URL, "", "*/*"); err == nil || ctx.Err() != nil {
		r.Errorf("a program gets %q, %v", got, err)
	}
}

func (r *rig) echoes(f session.Forward) {
	r.Helper()
	conn, err := net.Dial("tcp", f.Address)
	r.must(err)
	defer conn.Close()
	r.must(conn.SetDeadline(time.Now().Add(testbed.Patience)))
	sent := strings.Repeat("to be sent back\n", 20000)
	_, err = io.WriteString(conn, sent)
	r.must(err)
	r.must(conn.(*net.TCPConn).CloseWrite())
	if got, err := io.ReadAll(conn); string(got) != sent {
		r.Errorf("after a half-close, %d of %d bytes came back: %v", len(got), len(sent), err)
	}
}

func (r *rig) wantClosed(address string) {
	r.Helper()
	// A child that a parallel test is starting holds a copy of the listener until it runs its program.
	testbed.Eventually(r, address+" to be closed", func() bool {
		conn, err := net.Dial("tcp", address)
		return err != nil || conn.Close() != nil
	})
}

// findsEveryAddress returns the forward to the node's loopback.
func (r *rig) findsEveryAddress(id session.ID, node testbed.Host) (loopback session.Forward) {
	r.Helper()
	for _, host := range []string{"0.0.0.0", string(node), "::1", "127.0.0.1"} {
		port := nodePort()
		r.serve(node, host, host, port)
		loopback = r.forward(id, port, session.ForwardListening)
		r.reads(loopback, host)
	}
	r.echoes(loopback)

	late := r.forward(id, nodePort(), session.ForwardNotListening)
	r.refuses(late, "Nothing listens")
	r.serve(node, "late", "127.0.0.1", late.Port)
	r.until(id, "the late server", func(s session.Session) bool { return s.Forwards[4].State == session.ForwardListening })
	r.reads(late, "late")
	r.user.On(r, node, fmt.Sprintf(`kill $(pgrep -u $USER -f 'web[.]py late'); while [ -n "$(ss -Hltn 'sport = :%d')" ]; do sleep 0.05; done`, late.Port))
	r.refuses(late, "Nothing listens")
	r.must(r.broker.StopForward(r.Context(), id, late.Port))
	r.wantClosed(late.Address)
	return loopback
}

func TestAForwardFindsEveryAddressOnEverySchedulerWithNoSSHToNodes(t *testing.T) {
	t.Parallel()
	for _, c := range contracts {
		t.Run(string(c.name), func(t *testing.T) {
			t.Parallel()
			r := c.rig(t)
			// With a password, neither this computer nor the login node can sign in to a node.
			r.cluster.Identity = ""
			id := r.runs(notebook.Request{}, "sleep 3000").ID
			f := r.findsEveryAddress(id, c.node)
			r.stop(id)
			r.wantClosed(f.Address)
		})
	}
}

func TestAForwardSaysWhenThereIsNoWayIntoTheJob(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.cluster.Identity = ""
	id := r.settingUp(sleeper("")).ID
	testbed.Eventually(t, "the agent", func() bool { return r.jobFile(id, "agent") != "" })
	r.user.FirewallNodes(t, testbed.Reject)
	require.Contains(t, r.forward(id, nodePort(), session.ForwardNoLoopback).Detail, "Permission denied")
}

func TestAProxyReachesANodeByItsInternalName(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	p, err := r.broker.Proxy(r.patience(), r.caller(), r.cluster, 0)
	r.must(err)
	port := nodePort()
	r.serve(testbed.C1, "inside", "c1", port)
	gets := func(host string, port int, want string) {
		t.Helper()
		if got, err := load(r.patience(), fmt.Sprintf("http://%s:%d/", host, port), p.URL, ""); !strings.HasSuffix(fmt.Sprint(err, got), want) {
			t.Errorf("%s gives %q, %v, want %q", host, got, err, want)
		}
	}
	gets("c1.cluster.test", port, "inside")
	gets("c1", nodePort(), "connection refused")
	gets("refused.cluster.test", port, "host unreachable")
}
