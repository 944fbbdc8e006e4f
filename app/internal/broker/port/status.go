package port

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

// StatusPath is where a page asks the port itself, not the server behind it. Only the first request of a
// connection is looked at, so it takes a websocket, which always has a connection of its own.
const StatusPath = "/nbferry/status"

// maxStatusHead leaves room for the cookies of every Jupyter that has ever been on 127.0.0.1.
const maxStatusHead = 256 << 10

var statusLine = []byte(http.MethodGet + " " + StatusPath + " ")

func isStatus(r *http.Request) bool { return r.Method == http.MethodGet && r.RequestURI == StatusPath }

// wantsStatus needs no whole head, which may be longer than the first read.
func (c *client) wantsStatus() bool {
	if c.request != nil {
		return isStatus(c.request)
	}
	return bytes.HasPrefix(c.early.Bytes(), statusLine)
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
