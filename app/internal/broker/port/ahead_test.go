package port

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// pipes is a Dialer whose server the test plays.
type pipes chan net.Conn

func (p pipes) dial(context.Context) (net.Conn, error) {
	near, far := net.Pipe()
	_ = far.SetDeadline(time.Now().Add(time.Hour))
	p <- far
	return near, nil
}

func (p pipes) all(count int) (far []net.Conn) {
	for range count {
		far = append(far, <-p)
	}
	return far
}

func waitForSpares(t *testing.T, p *Port, want int) {
	t.Helper()
	require.Eventually(t, func() bool {
		_, s, _, _ := p.current()
		s.mu.Lock()
		defer s.mu.Unlock()
		return len(s.idle) == want && s.count == want
	}, time.Minute, time.Millisecond)
}

func TestOnlyARequestThatMayBeRepeatedTakesASpareUnasked(t *testing.T) {
	p := open(t, 0)
	fresh, _ := backend(t, "fresh")
	ahead, _ := backend(t, "ahead")
	p.Set(Route{Dial: fresh, Ahead: ahead})
	for request, want := range map[string]string{
		get("/a"): "ahead /a ",
		"POST /b HTTP/1.1\r\nHost: x\r\nContent-Length: 0\r\n\r\n":       "fresh /b ",
		get("/c", "Content-Length: 2") + "hi":                            "fresh /c hi",
		get("/d") + "DELETE /e HTTP/1.1\r\nHost: x\r\n\r\n":              "fresh /d ",
		get("/f", "Transfer-Encoding: chunked") + "2\r\nhi\r\n0\r\n\r\n": "fresh /f hi",
	} {
		waitForSpares(t, p, keptAhead)
		_, body := receive(t, send(t, p, request))
		require.Equal(t, want, body)
	}

	conn := send(t, p, get("/1"))
	receive(t, conn)
	_, _ = io.WriteString(conn, "PUT /2 HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n\r\nhi")
	require.NoError(t, conn.(*net.TCPConn).CloseWrite())
	_, body := receive(t, conn)
	require.Equal(t, "ahead /2 hi", body)
}

// A pinged connection answers a ping if it is alive, and otherwise ends.
type pinged struct {
	net.Conn
	alive bool
}

func (p pinged) Ping() <-chan struct{} {
	answer := make(chan struct{})
	if p.alive {
		close(answer)
	} else {
		_ = p.Close()
	}
	return answer
}

func TestAnyOtherRequestTakesASpareThatAnswersAPing(t *testing.T) {
	fresh, _ := backend(t, "fresh")
	ahead, _ := backend(t, "ahead")
	body := strings.Repeat("x", 2*maxEarly)
	for want, alive := range map[string]bool{"ahead": true, "fresh": false} {
		p := open(t, 0)
		p.Set(Route{Dial: fresh, Ahead: func(ctx context.Context) (net.Conn, error) {
			conn, err := ahead(ctx)
			return pinged{conn, alive}, err
		}})
		waitForSpares(t, p, keptAhead)
		_, got := receive(t, send(t, p, fmt.Sprintf("PUT /a HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", len(body), body)))
		require.True(t, got == want+" /a "+body, "%.20s", got)
	}
}

func TestSparesGoWithTheirRoute(t *testing.T) {
	p, old := open(t, 0), make(pipes, 100)
	next, _ := backend(t, "next")
	for _, change := range []func(){
		func() { p.Set(Route{}) },
		func() { p.Set(Route{Dial: next}) },
		func() { p.Set(Route{Server: 2, Dial: next, Ahead: next}) },
		p.Close,
	} {
		p.Set(Route{Dial: old.dial, Ahead: old.dial})
		far := old.all(keptAhead)
		change()
		for _, conn := range far {
			wantCut(t, conn)
		}
		require.Empty(t, old)
	}
}

func TestASilentClientIsTiedToNoServer(t *testing.T) {
	p := open(t, 0)
	a, _ := backend(t, "a")
	b, _ := backend(t, "b")
	p.Set(Route{Server: 1, Dial: a, Ahead: a})
	conn := send(t, p, "")
	receive(t, send(t, p, get("/later")))
	p.Set(Route{Server: 2, Dial: b, Ahead: b})
	_, _ = io.WriteString(conn, get("/x"))
	_, body := receive(t, conn)
	require.Equal(t, "b /x ", body)
}

func TestASpareThatEndsOrSpeaksUnaskedIsNotUsed(t *testing.T) {
	p, ahead := open(t, 0), make(pipes, 100)
	fresh, _ := backend(t, "fresh")
	p.Set(Route{Dial: fresh, Ahead: ahead.dial})
	far := ahead.all(keptAhead)
	_, _ = io.WriteString(far[0], "SSH-2.0-stranger\r\n")
	for _, conn := range far[1:] {
		_ = conn.Close()
	}
	waitForSpares(t, p, 0)
	require.Empty(t, ahead)
	_, body := receive(t, send(t, p, get("/x")))
	require.Equal(t, "fresh /x ", body)
	waitForSpares(t, p, keptAhead)
}

func TestARequestThatWentIntoADeadLinkIsHeldAndSentAgain(t *testing.T) {
	p, ahead := open(t, 0), make(pipes, 100)
	p.Set(Route{Dial: ahead.dial, Ahead: ahead.dial})
	waitForSpares(t, p, keptAhead)
	conn, swallowed := send(t, p, get("/x")), make(chan net.Conn, keptAhead)
	for _, far := range ahead.all(keptAhead) {
		go func() {
			if _, err := http.ReadRequest(bufio.NewReader(far)); err == nil {
				swallowed <- far
			}
		}()
	}
	far := <-swallowed
	p.Set(Route{})
	_ = far.Close()
	waitForHeld(t, p, 1)
	back, _ := backend(t, "back")
	p.Set(Route{Dial: back})
	_, body := receive(t, conn)
	require.Equal(t, "back /x ", body)
}

func TestSparesAreRenewedBeforeTheyGrowOld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		life, ahead := begin(t.Context()), make(pipes, 100)
		s := &spares{life: life, dial: ahead.dial, workers: new(sync.WaitGroup)}
		s.fill()
		time.Sleep(aheadLife + time.Second)
		require.Len(t, ahead, 2*keptAhead)
		for _, far := range ahead.all(keptAhead) {
			wantCut(t, far)
		}
		taken := s.take()
		life.end()
		synctest.Wait()
		select {
		case <-taken.spoke:
			t.Error("a spare that was in use went with the route")
		default:
		}
		_ = taken.Close()
		s.workers.Wait()
	})
}
