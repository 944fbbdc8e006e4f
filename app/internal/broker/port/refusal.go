package port

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"time"
)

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
