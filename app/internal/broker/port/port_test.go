package port

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func open(t *testing.T, preferred int) *Port {
	t.Helper()
	p, err := Listen(TCP, preferred)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

// backend answers every request with its name, the path and the body.
func backend(t *testing.T, name string) (dial Dialer, paths <-chan string) {
	seen := make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- r.URL.Path
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprintf(w, "%s %s %s", name, r.URL.Path, body)
	}))
	t.Cleanup(server.Close)
	return func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	}, seen
}

func send(t *testing.T, p *Port, request string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", p.listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	go func() { _, _ = io.WriteString(conn, request) }()
	return conn
}

func get(path string, headers ...string) string {
	return "GET " + path + " HTTP/1.1\r\nHost: x\r\n" + strings.Join(append(headers, "\r\n"), "\r\n")
}

func receive(t *testing.T, conn net.Conn) (status int, body string) {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

func waitForHeld(t *testing.T, p *Port, want int) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		p.held.mu.Lock()
		held := len(p.held.all)
		p.held.mu.Unlock()
		if held == want {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%d requests are held, want %d", held, want)
		}
	}
}

func wantCut(t *testing.T, conn net.Conn) {
	t.Helper()
	text, err := io.ReadAll(conn)
	if timeout, ok := errors.AsType[net.Error](err); len(text) > 0 || ok && timeout.Timeout() {
		t.Fatalf("the connection was not cut: %q, %v", text, err)
	}
}

func TestBindsLoopbackAndKeepsItsNumberIfFree(t *testing.T) {
	first := open(t, 0)
	if addr := first.listener.Addr().(*net.TCPAddr); !addr.IP.IsLoopback() || addr.Port < firstPort || addr.Port >= lastPort {
		t.Errorf("bound %v", addr)
	}
	if second := open(t, first.Number()); second.Number() == first.Number() {
		t.Error("a taken port was bound again")
	}
	first.Close()
	if again := open(t, first.Number()); again.Number() != first.Number() {
		t.Errorf("got %d though %d is free", again.Number(), first.Number())
	}
}

func TestHeldRequestArrivesWhole(t *testing.T) {
	p := open(t, 0)
	body := make([]byte, 3*maxEarly)
	_, _ = rand.NewChaCha8([32]byte{}).Read(body)
	conn := send(t, p, fmt.Sprintf("PUT /save HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", len(body), body))
	waitForHeld(t, p, 1)
	p.Set(Route{Page: Page{Title: "still down"}})
	dial, _ := backend(t, "a")
	p.Set(Route{Dial: dial})
	if status, got := receive(t, conn); status != http.StatusOK || !bytes.Equal([]byte(got), append([]byte("a /save "), body...)) {
		t.Errorf("status %d, with %d bytes", status, len(got))
	}
}

func TestRequestThatWasGivenUpIsNotDelivered(t *testing.T) {
	p := open(t, 0)
	stale := send(t, p, get("/stale"))
	waitForHeld(t, p, 1)
	_ = stale.Close()
	waitForHeld(t, p, 0)
	dial, paths := backend(t, "a")
	p.Set(Route{Dial: dial})
	receive(t, send(t, p, get("/fresh")))
	p.Close()
	if path := <-paths; path != "/fresh" || len(paths) > 0 {
		t.Errorf("delivered %s and %d more", path, len(paths))
	}
}

func TestFailedDialHoldsTheConnection(t *testing.T) {
	p := open(t, 0)
	tried := make(chan struct{}, 1000)
	p.Set(Route{Dial: func(context.Context) (net.Conn, error) { tried <- struct{}{}; return nil, io.ErrClosedPipe }})
	conn := send(t, p, get("/x"))
	<-tried
	dial, _ := backend(t, "a")
	p.Set(Route{Dial: dial})
	if _, body := receive(t, conn); body != "a /x " {
		t.Errorf("got %q", body)
	}
}

func TestPageLoadGetsTheStateAsText(t *testing.T) {
	p := open(t, 0)
	p.Set(Route{Page: Page{Title: "Reconnecting", Status: "<script>alert(1)</script>"}})
	status, body := receive(t, send(t, p, get("/lab", "Accept: text/html", "Sec-Fetch-Mode: navigate")))
	if status != http.StatusServiceUnavailable || !strings.Contains(body, "&lt;script&gt;") || !strings.Contains(body, `http-equiv="refresh"`) {
		t.Errorf("status %d:\n%s", status, body)
	}
	p.Set(Route{Page: Page{Title: "Ended", Final: true}})
	if _, body := receive(t, send(t, p, get("/lab", "Accept: text/html"))); !strings.Contains(body, "Ended") || strings.Contains(body, "refresh") {
		t.Errorf("the last page is:\n%s", body)
	}
	wantCut(t, send(t, p, get("/api/kernels")))
}

func TestARevivablePortHoldsOnlyABrowsersRequests(t *testing.T) {
	p := open(t, 0)
	p.Set(Route{Server: -1, Page: Page{Final: true, Revivable: true}})
	wantCut(t, send(t, p, get("/api/kernels", "User-Agent: curl/8")))
	wantCut(t, send(t, p, strings.Replace(get("/api/shutdown", "User-Agent: Mozilla/5.0"), "GET", "POST", 1)))
	held := send(t, p, get("/api/contents", "User-Agent: Mozilla/5.0"))
	waitForHeld(t, p, 1)
	dial, _ := backend(t, "next")
	p.Set(Route{Server: 1, Dial: dial})
	if _, body := receive(t, held); body != "next /api/contents " {
		t.Errorf("got %q", body)
	}
}

func TestStatusIsAnsweredHereWhetherOrNotTheServerIs(t *testing.T) {
	p := open(t, 0)
	dial, paths := backend(t, "a")
	status := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
	for _, route := range []Route{{}, {Page: Page{Final: true}}, {Dial: dial, Ahead: dial}} {
		route.Status = status
		p.Set(route)
		for _, cookies := range []int{1, 3 * firstRead} {
			for _, path := range []string{StatusPath, NoticePath} {
				if got, _ := receive(t, send(t, p, get(path, "Cookie: "+strings.Repeat("x", cookies)))); got != http.StatusTeapot {
					t.Errorf("with %d bytes of cookies, %s gives %d", cookies, path, got)
				}
			}
		}
	}
	if _, body := receive(t, send(t, p, get(StatusPath+"es"))); body != "a "+StatusPath+"es " || len(paths) != 1 {
		t.Errorf("another path got %q, and the server had %d requests", body, len(paths))
	}
}

func TestThePortIsKeptUntilEachOpenPageHasNoticedItsEnd(t *testing.T) {
	p, answered := open(t, 0), make(chan struct{})
	dial, paths := backend(t, "a")
	p.Set(Route{Dial: dial, Ahead: dial, NoticeWait: time.Hour, Status: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		answered <- struct{}{}
		<-r.Context().Done()
	})})
	pages := []net.Conn{send(t, p, get(StatusPath)), send(t, p, get(StatusPath))}
	for range pages {
		<-answered
	}
	closed := make(chan struct{})
	go func() {
		p.Close()
		close(closed)
	}()
	for _, page := range pages {
		wantCut(t, page)
		// A page's later tries do not count for another page, and a connection that says nothing holds nothing up.
		send(t, p, "")
		for range 3 {
			wantCut(t, send(t, p, get("/api/contents")))
			wantCut(t, send(t, p, get(StatusPath)))
		}
		wantCut(t, send(t, p, get(NoticePath)))
	}
	<-closed
	if again := open(t, p.Number()); again.Number() != p.Number() || len(paths) > 0 {
		t.Errorf("the next port is %d after %d, and the server had %d requests", again.Number(), p.Number(), len(paths))
	}
}

func TestAFrozenPageDoesNotKeepThePort(t *testing.T) {
	p, answered := open(t, 0), make(chan struct{})
	p.Set(Route{NoticeWait: time.Millisecond, Status: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		close(answered)
		<-r.Context().Done()
	})})
	send(t, p, get(StatusPath))
	<-answered
	p.Close()
	if again := open(t, p.Number()); again.Number() != p.Number() {
		t.Errorf("got %d though %d is free", again.Number(), p.Number())
	}
}

func TestPollsLeaveRoomForAPageLoad(t *testing.T) {
	p := open(t, 0)
	var held []net.Conn
	for i, path := range []string{"/api/contents/a.ipynb", "/api/kernels?1", "/api/sessions", "/api/me", "/api/terminals"} {
		held = append(held, send(t, p, get(path)))
		waitForHeld(t, p, i+1)
	}
	held = append(held, send(t, p, get("/api/kernelspecs")))
	if status, _ := receive(t, held[1]); status != http.StatusGatewayTimeout {
		t.Errorf("the oldest poll got %d", status)
	}
	dial, _ := backend(t, "a")
	p.Set(Route{Dial: dial})
	for i, conn := range append(held[2:], held[0]) {
		if status, _ := receive(t, conn); status != http.StatusOK {
			t.Errorf("request %d got %d", i, status)
		}
	}
}

func TestConnectionsAreCutOnlyWhenTheServerChanges(t *testing.T) {
	p := open(t, 0)
	a, _ := backend(t, "a")
	b, _ := backend(t, "b")
	p.Set(Route{Server: 1, Dial: a})
	conn := send(t, p, get("/1"))
	receive(t, conn)
	p.Set(Route{Server: 1})
	_, _ = io.WriteString(conn, get("/2"))
	if _, body := receive(t, conn); body != "a /2 " {
		t.Errorf("while new connections are held, an open one got %q", body)
	}
	p.Set(Route{Server: 2, Dial: b})
	wantCut(t, conn)
	if _, body := receive(t, send(t, p, get("/3"))); body != "b /3 " {
		t.Errorf("after the switch: %q", body)
	}
}

func TestLinkGivesTheTokenOnce(t *testing.T) {
	links := Links{On: TCP}
	defer links.Close()
	const secret = "http://127.0.0.1:1/base/?token=abc"
	link, err := links.To(secret)
	if err != nil || strings.Contains(link, "abc") {
		t.Fatal(link, err)
	}
	transport := &http.Transport{DisableKeepAlives: true}
	for _, c := range []struct{ url, want string }{{link + "x", ""}, {link, secret}, {link, "http://127.0.0.1:1/base/"}} {
		request, _ := http.NewRequest(http.MethodGet, c.url, nil)
		response, err := transport.RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		if got := response.Header.Get("Location"); got != c.want {
			t.Errorf("%s leads to %q, want %q", c.url, got, c.want)
		}
	}
}
