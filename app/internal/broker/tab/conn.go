package tab

import (
	"context"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/url"
	"time"

	"nbferry/app/internal/broker/machine"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

const (
	// maxMessage is far more than a key, or a request with all that a person would type.
	maxMessage = 8 << 10
	// patience is how long a tab may take to send its key, or to take a message.
	patience = 10 * time.Second
)

// A Conn is a tab that has sent a key, which may be the wrong one.
type Conn struct {
	socket  *websocket.Conn
	keyHash string
}

// Accept takes a websocket from a page of the address that it was sent to, and reads its key.
// It has answered the request if it fails.
func Accept(w http.ResponseWriter, r *http.Request) (*Conn, error) {
	// Another site can give its own name this address, and another port of this computer is another program.
	host := (&url.URL{Host: r.Host}).Hostname()
	if host != "127.0.0.1" && host != "localhost" || r.Header.Get("Origin") != "http://"+r.Host {
		w.WriteHeader(http.StatusForbidden)
		return nil, errors.New("the request is not from one of the session's pages")
	}
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return nil, err
	}
	socket.SetReadLimit(maxMessage)
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	_, key, err := socket.Read(ctx)
	if err != nil {
		return nil, errors.Join(err, socket.CloseNow())
	}
	return &Conn{socket, machine.KeyHash(string(key))}, nil
}

// Has reports whether the tab's key is the one with that hash.
func (c *Conn) Has(keyHash string) bool {
	return subtle.ConstantTimeCompare([]byte(c.keyHash), []byte(keyHash)) == 1
}

// Send may be called by several goroutines at once.
func (c *Conn) Send(ctx context.Context, m Message) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return wsjson.Write(ctx, c.socket, m)
}

// Receive waits for the next request.
func (c *Conn) Receive(ctx context.Context) (r Request, err error) {
	err = wsjson.Read(ctx, c.socket, &r)
	return r, err
}

// Close says goodbye first, as a browser drops what it has yet to hand on when a socket is merely cut.
func (c *Conn) Close() { _ = c.socket.Close(websocket.StatusNormalClosure, "") }
