package broker

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/testdata/expect"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/tunnel"

	"nbferry/app/internal/broker/port"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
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

func TestAForwardLastsAsLongAsItsSession(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	release := r.user.HoldJobs(t)
	id := r.begin(smallRequest())
	r.await(id, session.Queued)
	for _, bad := range []int{0, -1, 65536} {
		_, err := r.broker.Forward(r.patience(), r.caller(), id, bad)
		expect.Problem(t, err, session.BadPort)
	}
	early := r.forward(id, nodePort(), session.ForwardWaiting)
	r.serve(testbed.C1, "stranger", "0.0.0.0", early.Port)
	r.refuses(early, session.Queued.Label())
	r.must(r.broker.StopForward(t.Context(), id, early.Port))
	release()
	r.open(id)
	f := r.findsEveryAddress(id, testbed.C1)
	if again := r.forward(id, f.Port, session.ForwardListening); again != f || len(r.session(id).Forwards) != 4 {
		t.Errorf("asked again, %+v became %+v", f, again)
	}

	r.sshd.Stop()
	r.await(id, session.Reconnecting)
	held := make(chan string)
	go func() {
		got, err := load(t.Context(), f.URL, "", "*/*")
		held <- fmt.Sprint(got, " ", err)
	}()
	if page, err := load(r.patience(), f.URL, "", "text/html"); !strings.Contains(page, session.Reconnecting.Label()) {
		t.Errorf("in an outage a browser gets %q, %v", page, err)
	}
	r.sshd.Start()
	if got := <-held; got != "127.0.0.1 <nil>" {
		t.Errorf("a request that was held got %s", got)
	}
	r.restart()
	r.reads(f, "127.0.0.1")
	renewed, err := r.broker.Renew(r.patience(), r.caller(), id, session.RenewRequest{Switch: true})
	r.must(err)
	r.reads(f, "127.0.0.1")
	testbed.Eventually(t, "the first job's end", func() bool { return len(r.user.Jobs(t)) == 1 })

	// The server outlives the job here, as the next user's on that port would.
	r.sshd.Stop()
	r.await(id, session.Reconnecting)
	r.user.Run(t, "scancel "+renewed.JobID)
	testbed.Eventually(t, "the job's end", func() bool { return len(r.user.Jobs(t)) == 0 })
	go func() {
		got, _ := load(t.Context(), f.URL, "", "*/*")
		held <- got
	}()
	r.sshd.Start()
	if got := <-held; got != "" {
		t.Errorf("after the job's end, the port led to %q", got)
	}
	r.await(id, session.Ended)
	r.wantClosed(f.Address)
	_, err = r.broker.Forward(r.patience(), r.caller(), id, f.Port)
	expect.Problem(t, err, session.NothingForward)
}

func TestAForwardGetsThroughAFirewallByTheLoginNodesSSHAndLeavesJupyterAlone(t *testing.T) {
	t.Parallel()
	r := newRigWith(t, testbed.UserOptions{NodeKey: true}, testbed.SSHDOptions{})
	r.cluster.Identity = ""
	r.user.FirewallNodes(t, testbed.Reject)
	opened := r.start(smallRequest())
	id := opened.Session.ID
	jupyter, err := net.Dial("tcp", port.Address(opened.Session.LocalPort))
	r.must(err)
	defer jupyter.Close()
	r.findsEveryAddress(id, testbed.C1)
	_, err = io.WriteString(jupyter, "GET /api HTTP/1.0\r\nHost: localhost\r\n\r\n")
	r.must(err)
	if got, err := io.ReadAll(jupyter); !strings.Contains(string(got), "version") {
		t.Errorf("a connection to Jupyter from before gets %q, %v", got, err)
	}
	r.stop(id)
	testbed.Eventually(t, "the relays to be gone", func() bool { return r.user.Run(t, "pgrep -u $USER -x ssh || true") == "" })
}

func TestAForwardGetsToTheLoopbackByAJobStepWhereSSHToNodesIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	relays := new(relaySpy)
	r.config.Connect = relays.connect
	r.restart()
	r.cluster.Identity = ""
	r.user.WriteFile(t, ".bash_profile", ". /etc/profile; export SLURM_LABELIO=1")
	id := r.start(smallRequest()).Session.ID
	f := r.findsEveryAddress(id, testbed.C1)
	doors := func() []string {
		return strings.Fields(r.user.Run(t, "squeue --me --steps -h -o '%i %j' | awk '/nbferry-port/ {print $1}'"))
	}
	testbed.Eventually(t, "one step for each port on loopback", func() bool { return len(doors()) == 2 })

	door := relays.of(f.Port)
	conn, err := net.Dial("tcp", r.user.Forward(t, testbed.Login, fmt.Sprint("c1:", door.Port)))
	r.must(err)
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "GET /%s HTTP/1.0\r\n\r\n", strings.Repeat("a", 100))
	r.must(err)
	if got, _ := io.ReadAll(conn); len(got) > 0 {
		t.Errorf("without the secret, the step answers %q", got)
	}

	// On a busy machine scancel can call a step invalid that is gone, so the list decides.
	r.user.Run(t, "scancel "+strings.Join(doors(), " ")+" || true")
	testbed.Eventually(t, "the steps' end", func() bool { return len(doors()) == 0 })
	r.reads(f, "127.0.0.1")

	r.user.FirewallNodes(t, testbed.Reject)
	if shut := r.forward(id, nodePort(), session.ForwardNoLoopback); !strings.Contains(shut.Detail, "Permission denied") {
		t.Errorf("with no way in at all: %+v", shut)
	}
}

func TestAForwardOnAPlainServerFindsEveryAddress(t *testing.T) {
	t.Parallel()
	r := newServerRig(t)
	opened := r.start(smallRequest())
	f := r.findsEveryAddress(opened.Session.ID, testbed.W1)
	r.stop(opened.Session.ID)
	r.wantClosed(f.Address)
}

func TestAForwardOfAnAttachedSessionEndsWhenItIsDetached(t *testing.T) {
	t.Parallel()
	r := newRigWith(t, testbed.UserOptions{NodeKey: true}, testbed.SSHDOptions{})
	_, output := r.byHand("")
	opened, err := r.attach(output)
	r.must(err)
	port := nodePort()
	r.serve(testbed.C1, "beside", "127.0.0.1", port)
	f := r.forward(opened.Session.ID, port, session.ForwardListening)
	r.reads(f, "beside")
	_, err = r.broker.Stop(r.patience(), r.caller(), opened.Session.ID)
	r.must(err)
	r.wantClosed(f.Address)
}

func (r *rig) awaitProxy(state session.State) {
	r.Helper()
	testbed.Eventually(r, "the proxy to be "+string(state), func() bool {
		return slices.ContainsFunc(r.broker.snapshot().Proxies, func(p session.Proxy) bool { return p.State == state })
	})
}

func TestAProxyReachesANodeByItsInternalNameAndComesBack(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	taken, err := net.Listen("tcp4", "127.0.0.1:0")
	r.must(err)
	defer taken.Close()
	other := taken.Addr().(*net.TCPAddr).Port
	_, err = r.broker.Proxy(r.patience(), r.caller(), r.cluster, other)
	expect.Problem(t, err, session.PortTaken)
	p, err := r.broker.Proxy(r.patience(), r.caller(), r.cluster, 0)
	r.must(err)
	_, err = r.broker.Proxy(r.patience(), r.caller(), r.cluster, other)
	expect.Problem(t, err, session.ProxyElsewhere)
	if again, err := r.broker.Proxy(r.patience(), r.caller(), r.cluster, 0); again != p {
		t.Errorf("asked again, %+v became %+v, %v", p, again, err)
	}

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

	r.sshd.Stop()
	r.awaitProxy(session.Reconnecting)
	r.sshd.Start()
	r.awaitProxy(session.Ready)
	gets("c1", port, "inside")

	r.must(r.broker.ForgetCluster(r.patience(), r.caller(), r.cluster, nil))
	if r.wantClosed(p.Address); len(r.broker.snapshot().Proxies) > 0 {
		t.Error("the proxy is still listed")
	}
}

func TestAProxyWaitsForAPersonWhereTheSignInNeededOne(t *testing.T) {
	t.Parallel()
	r := newRigWith(t, testbed.UserOptions{TOTP: true}, testbed.SSHDOptions{PAM: testbed.AskCode})
	r.cluster.Identity, r.cluster.Route = "", settings.RouteDirect
	p, err := r.broker.Proxy(r.patience(), r.caller(), r.cluster, 0)
	r.must(err)
	r.sshd.Reset()
	r.awaitProxy(session.NeedsSignIn)
	if _, err := load(r.patience(), "http://c1/", p.URL, ""); err == nil || !strings.HasSuffix(err.Error(), "network unreachable") {
		t.Errorf("with nobody signed in: %v", err)
	}
	again, err := r.broker.Proxy(r.patience(), r.caller(), r.cluster, 0)
	if dials := strings.Count(r.sshd.Log(), "Connection from"); again != p || dials != 2 {
		t.Errorf("after %d connections, %+v became %+v, %v", dials, p, again, err)
	}
	r.must(r.broker.StopProxy(t.Context(), "TEST"))
	r.wantClosed(p.Address)

	r.sshd.Configure(testbed.SSHDOptions{PAM: testbed.AskCode, Config: []string{"AllowTcpForwarding no"}})
	r.sshd.Restart()
	_, err = r.broker.Proxy(r.patience(), r.caller(), r.cluster, 0)
	expect.Problem(t, err, "forwarding-off")
}

// A relaySpy signs in as usual, and notes each relay that is opened by the port that it leads to.
type relaySpy struct{ opened sync.Map }

type (
	spiedHost struct {
		cluster.Host
		spy *relaySpy
	}
	spiedSite struct {
		cluster.Site
		spy *relaySpy
	}
)

func (s *relaySpy) connect(ctx context.Context, target tunnel.Target, options tunnel.Options) (cluster.Host, error) {
	host, err := cluster.SSH(ctx, target, options)
	return spiedHost{host, s}, err
}

func (s *relaySpy) of(port int) *notebook.Relay {
	relay, _ := s.opened.Load(port)
	return relay.(*notebook.Relay)
}

func (h spiedHost) Site(name settings.Scheduler, options scheduler.Options, siteOptions notebook.SiteOptions) cluster.Site {
	return spiedSite{h.Host.Site(name, options, siteOptions), h.spy}
}

func (s spiedSite) OpenRelay(ctx context.Context, id, node string, port int) (*notebook.Relay, error) {
	relay, err := s.Site.OpenRelay(ctx, id, node, port)
	s.spy.opened.Store(port, relay)
	return relay, err
}
