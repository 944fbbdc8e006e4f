package port

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// maxEarly is how much is read from a held connection. The rest waits in the kernel.
	maxEarly = 1 << 20
	// pageWait lets a page load ride out a short gap unanswered.
	pageWait = time.Second
	// browserConnections is how many plain connections a browser opens to one port.
	browserConnections = 6
)

// A client is an accepted connection, with what it sent while it was held.
type client struct {
	net.Conn
	early bytes.Buffer
	// request is set once early holds a whole head.
	request *http.Request
}

// hold keeps c waiting until ctx ends, and reports whether it is still to be forwarded.
// It reads meanwhile, so that a request whose sender gave up is not delivered hours later.
func (p *Port) hold(ctx context.Context, c *client, route Route) bool {
	page := route.Page
	heads, left, stop := c.listen()
	defer stop()
	var answer <-chan time.Time
	var rejected <-chan struct{}
	for {
		select {
		case <-ctx.Done():
			return true
		case <-left:
			return false
		case request := <-heads:
			switch {
			case route.Status != nil && isStatus(request):
				return true
			case page.Final && loadsPage(request):
				answer = time.After(0)
			case page.Final && (!page.Revivable || !fromBrowser(request) || shutsDown(request)):
				return false
			case loadsPage(request):
				answer = time.After(pageWait)
			case request.Header.Get("Upgrade") == "":
				entry := p.held.add(poll.MatchString(request.URL.Path) && request.Method == http.MethodGet)
				defer p.held.remove(entry)
				rejected = entry.rejected
			}
		case <-answer:
			c.reply(page.response()) //nolint:bodyclose // it is ours, and Write closes it
			return false
		case <-rejected:
			c.reply(&http.Response{StatusCode: http.StatusGatewayTimeout})
			return false
		}
	}
}

// listen reads into early until stop. It sends the request's head once that is whole.
func (c *client) listen() (heads <-chan *http.Request, left <-chan struct{}, stop func()) {
	head, gone := make(chan *http.Request, 1), make(chan struct{})
	var reading sync.WaitGroup
	reading.Go(func() {
		if c.request != nil {
			head <- c.request
		}
		chunk := make([]byte, firstRead)
		for c.early.Len() < maxEarly {
			n, err := c.Read(chunk)
			c.early.Write(chunk[:n])
			if c.request == nil && c.readHead() {
				head <- c.request
			}
			if err != nil {
				close(gone)
				return
			}
		}
	})
	return head, gone, func() {
		_ = c.SetReadDeadline(time.Unix(1, 0))
		reading.Wait()
		_ = c.SetReadDeadline(time.Time{})
	}
}

func (c *client) readHead() bool {
	if bytes.Contains(c.early.Bytes(), []byte("\r\n\r\n")) {
		c.request, _ = http.ReadRequest(bufio.NewReader(bytes.NewReader(c.early.Bytes())))
	}
	return c.request != nil
}

func (c *client) reply(response *http.Response) {
	response.ProtoMajor, response.ProtoMinor, response.Close = 1, 1, true
	if response.Body == nil {
		response.Body = io.NopCloser(strings.NewReader(""))
	}
	_ = c.SetWriteDeadline(time.Now().Add(lastRead))
	_ = response.Write(c)
}

func loadsPage(r *http.Request) bool {
	if mode := r.Header.Get("Sec-Fetch-Mode"); mode != "" && mode != "navigate" {
		return false
	}
	return r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html")
}

// fromBrowser goes by the name that all browsers give themselves. Their websockets have no other sign in common.
func fromBrowser(r *http.Request) bool { return strings.HasPrefix(r.UserAgent(), "Mozilla/") }

// shutsDown holds for Jupyter's own Shut Down. That of a job which has ended must not reach the next one.
func shutsDown(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/api/shutdown") }

// poll matches what Jupyter's pages ask for on a timer. They take a 504 for these in silence, and ask again.
var poll = regexp.MustCompile(`/api/(kernels|kernelspecs|sessions|terminals|me)$`)

// heldRequests are the plain requests that are held. If an open tab's polls took all of a
// browser's connections, a page load would wait inside the browser and never be answered.
type heldRequests struct {
	mu  sync.Mutex
	all []*heldRequest
}

type heldRequest struct {
	isPoll   bool
	rejected chan struct{}
}

func (h *heldRequests) add(isPoll bool) *heldRequest {
	h.mu.Lock()
	defer h.mu.Unlock()
	request := &heldRequest{isPoll, make(chan struct{})}
	h.all = append(h.all, request)
	if oldest := slices.IndexFunc(h.all, func(other *heldRequest) bool { return other.isPoll }); oldest >= 0 && len(h.all) >= browserConnections {
		close(h.all[oldest].rejected)
		h.all = slices.Delete(h.all, oldest, oldest+1)
	}
	return request
}

func (h *heldRequests) remove(request *heldRequest) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.all = slices.DeleteFunc(h.all, func(other *heldRequest) bool { return other == request })
}

// StatusPath is where a page asks the port itself, not the server behind it. Only the first request of a
// connection is looked at, so it takes a websocket, which always has a connection of its own.
const StatusPath = "/nbferry/status"

// NoticePath is StatusPath as a page asks for it once after each cut, when none of its other requests is on its way.
const NoticePath = StatusPath + "?noticed"

// maxStatusHead leaves room for the cookies of every Jupyter that has ever been on 127.0.0.1.
const maxStatusHead = 256 << 10

func isStatus(r *http.Request) bool {
	return r.Method == http.MethodGet && (r.RequestURI == StatusPath || r.RequestURI == NoticePath)
}

// wantsStatus needs no whole head, which may be longer than the first read.
func (c *client) wantsStatus() bool {
	if c.request != nil {
		return isStatus(c.request)
	}
	return c.begins(StatusPath) || c.begins(NoticePath)
}

// begins reports whether the client's first line is a GET of that path.
func (c *client) begins(path string) bool {
	return bytes.HasPrefix(c.early.Bytes(), []byte(http.MethodGet+" "+path+" "))
}

// handle gives the connection's one request to a handler, which may hijack it until ctx ends.
func (c *client) handle(ctx context.Context, handler http.Handler) {
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()
	_ = c.SetReadDeadline(time.Now().Add(requestWait))
	head := &io.LimitedReader{R: io.MultiReader(&c.early, c.Conn), N: maxStatusHead}
	request, err := http.ReadRequest(bufio.NewReader(head))
	if err != nil {
		return
	}
	_ = c.SetReadDeadline(time.Time{})
	handler.ServeHTTP(&responder{Conn: c.Conn, header: http.Header{}}, request.WithContext(ctx))
}

// A responder writes one response, whose end is that of the connection. Its status must be set before a body is written.
type responder struct {
	net.Conn
	header http.Header
}

func (r *responder) Header() http.Header { return r.header }

func (r *responder) WriteHeader(status int) {
	head := bytes.NewBufferString(fmt.Sprintf("HTTP/1.1 %d %s\r\n", status, http.StatusText(status)))
	_ = r.header.Write(head)
	_, _ = r.Write(append(head.Bytes(), "\r\n"...)) // A client that has gone shows at the next read.
}

func (r *responder) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return r.Conn, bufio.NewReadWriter(bufio.NewReader(r.Conn), bufio.NewWriter(r.Conn)), nil
}
