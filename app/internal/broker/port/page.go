package port

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"io"
	"net"
	"net/http"
	"time"

	"nbferry/app/internal/broker/port/peer"
	"nbferry/app/internal/i18n"
)

// A Page explains why there is no Jupyter to show. It is shown without the token, so it holds no secret.
type Page struct {
	Title, Status, Hint string
	// Final means that the server is gone: the page does not reload, and other requests are not held.
	Final bool
	// Revivable means that a server may yet come, so a browser's requests are held all the same, and its tab shows no error.
	Revivable bool
	// Script, if there is one, runs in the page and reloads it. It may connect to StatusPath.
	Script string
}

// Language tells the browser how to read the page out, and whether to offer a translation.
func (Page) Language() i18n.Language { return i18n.Current() }

// TrustedScript is the program's own text, so it is not escaped.
func (p Page) TrustedScript() template.JS { return template.JS(p.Script) } //nolint:gosec // no user's text is in it

// policy lets only the page's own script run, and no other site frame its buttons.
func (p Page) policy() string {
	sum := sha256.Sum256([]byte(p.Script))
	// Safari does not count a websocket as 'self'.
	return "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'; " +
		"connect-src ws://127.0.0.1:* ws://localhost:*; script-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New("page").Parse(pageSource))

func (p Page) response() *http.Response {
	var body bytes.Buffer
	_ = pageTemplate.Execute(&body, p) // Strings into a buffer cannot fail.
	return &http.Response{
		StatusCode: http.StatusServiceUnavailable,
		Header: http.Header{
			"Content-Type":            {"text/html; charset=utf-8"},
			"Cache-Control":           {"no-store"},
			"Content-Security-Policy": {p.policy()},
		},
		ContentLength: int64(body.Len()),
		Body:          io.NopCloser(&body),
	}
}

// forbidden is all that another account gets from any port. It is for a user whose browser runs under one.
func forbidden(reason error) []byte {
	text := i18n.Text("tab.unknown-user")
	if errors.Is(reason, peer.ErrOtherUser) {
		text = i18n.Text("tab.other-user")
	}
	return fmt.Appendf(nil, "HTTP/1.1 403 Forbidden\r\nContent-Type: text/plain; charset=utf-8\r\nCache-Control: no-store\r\n"+
		"Connection: close\r\nContent-Length: %d\r\n\r\n%s\n", len(text)+1, text)
}

// requestWait is how long a client that is being refused has to say what it wants.
const requestWait = 2 * time.Second

// Refusal is what a Dialer returns where there is no server, and the client is not to wait for one.
// It answers a page load with the page, and hangs up on all else.
func Refusal(page Page) net.Conn {
	ours, theirs := net.Pipe()
	// This ends when the port closes its side, if not by the deadline.
	go func() {
		defer ours.Close()
		_ = ours.SetReadDeadline(time.Now().Add(requestWait))
		if request, err := http.ReadRequest(bufio.NewReader(io.LimitReader(ours, maxEarly))); err == nil && loadsPage(request) {
			(&client{Conn: ours}).reply(page.response()) //nolint:bodyclose // it is ours, and Write closes it
		}
	}()
	return theirs
}
