// Package tab is the front end inside Jupyter's pages. It owns what the broker and its script in a tab say to
// each other, who may say it, and all that a tab shows of a session. It acts through the calls in its Hub.
package tab

import (
	"context"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/tracker"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/tunnel"
)

// A Hub is what the tabs of all sessions share.
type Hub struct {
	Service *session.Service
	// Reconnect signs in for a session, and Connect to a cluster, if need be.
	Reconnect func(context.Context, session.Caller, session.ID) (session.Session, error)
	Connect   func(context.Context, session.Caller, settings.Cluster) error
	// LastEnv is the environment for a sign-in while no window is open.
	LastEnv func(settings.Cluster) tunnel.Env
	// Go runs work that outlasts the tab which asked for it.
	Go func(work func(context.Context))
	// Settings may be nil.
	Settings *settings.File
	// Proof tells a tab that it has reached this user's broker. It sends nothing more to a port that answers without it.
	Proof string

	open tracker.Value[openCount]
	// windows are those that take the sign-ins that a tab asks for, newest last.
	windows tracker.Value[[]*session.Caller]
}

// AddWindow has a window take the sign-ins that tabs ask for, until remove.
func (h *Hub) AddWindow(window *session.Caller) (remove func()) {
	h.windows.Update(func(all *[]*session.Caller) { *all = append(slices.Clone(*all), window) })
	return func() {
		h.windows.Update(func(all *[]*session.Caller) {
			*all = slices.DeleteFunc(slices.Clone(*all), func(other *session.Caller) bool { return other == window })
		})
	}
}

// HasWindow reports whether a tab's sign-in could ask the user.
func (h *Hub) HasWindow() bool { return len(h.windows.Get()) > 0 }

// Idle is how long no session has had a signed-in tab.
func (h *Hub) Idle() time.Duration { return h.open.Get().idle() }

// An openCount is how many signed-in pages are connected.
type openCount struct {
	open   int
	leftAt time.Time
}

func (c *openCount) add(n int) { c.open, c.leftAt = c.open+n, time.Now() }

func (c openCount) idle() time.Duration {
	if c.open > 0 {
		return 0
	}
	return max(time.Since(c.leftAt), 1)
}

// A Server keeps the tabs at one local port up to date, whichever session has that.
type Server struct {
	// Shown is that session. It has no ID until there is one, and once the port is closed.
	Shown tracker.Value[*machine.Snapshot]

	hub   *Hub
	open  tracker.Value[openCount]
	tasks tracker.Value[tasks]
}

// NewServer shows no session yet.
func (h *Hub) NewServer() *Server {
	t := &Server{hub: h}
	t.Shown.Set(new(machine.Snapshot))
	return t
}

// Idle is how long the port has had no signed-in tab. It is 0 while there is one.
func (t *Server) Idle() time.Duration { return t.open.Get().idle() }

func (t *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	conn, err := accept(w, r)
	if err != nil {
		return
	}
	conn.proof = t.hub.Proof
	ctx, cancel := context.WithCancel(r.Context())
	var reading sync.WaitGroup
	defer reading.Wait()
	defer cancel()
	// A browser drops what it has yet to hand on when a socket is merely cut.
	defer func() { _ = conn.socket.Close(websocket.StatusNormalClosure, "") }()
	if conn.has(t.Shown.Get().KeyHash) {
		t.count(+1)
		defer t.count(-1)
		reading.Go(func() {
			defer cancel()
			t.takeRequests(ctx, conn)
		})
	}
	t.sendViews(ctx, conn)
}

func (t *Server) count(change int) {
	t.open.Update(func(c *openCount) { c.add(change) })
	t.hub.open.Update(func(c *openCount) { c.add(change) })
}

// sendViews returns once the tab has gone, or does not have the session's key. That changes with the token.
func (t *Server) sendViews(ctx context.Context, conn *tabConn) {
	for sent := (View{}); ; {
		shown, stepped := t.Shown.Watch()
		work, worked := t.tasks.Watch()
		if !conn.has(shown.KeyHash) {
			_ = conn.send(ctx, Message{Refused: new(refusal())})
			return
		}
		if view := viewOf(shown, work); !reflect.DeepEqual(view, sent) {
			if sent = view; conn.send(ctx, Message{View: &view}) != nil {
				return
			}
		}
		select {
		case <-stepped:
		case <-worked:
		case <-ctx.Done():
			return
		}
	}
}

func (t *Server) takeRequests(ctx context.Context, conn *tabConn) {
	for {
		var request Request
		err := wsjson.Read(ctx, conn.socket, &request)
		shown := t.Shown.Get()
		if err != nil || !conn.has(shown.KeyHash) {
			return
		}
		if dialog := t.handle(shown, request); dialog != nil && conn.send(ctx, Message{Dialog: dialog}) != nil {
			return
		}
	}
}

const (
	// maxMessage is far more than a key, or a request with all that a person would type.
	maxMessage = 8 << 10
	// patience is how long a tab may take to send its key, or to take a message.
	patience = 10 * time.Second
)

// A tabConn is a tab that has sent a key, which may be the wrong one.
type tabConn struct {
	socket         *websocket.Conn
	keyHash, proof string
}

// accept takes a websocket from a page of the address that it was sent to, and reads its key.
// It has answered the request if it fails.
func accept(w http.ResponseWriter, r *http.Request) (*tabConn, error) {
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
	return &tabConn{socket: socket, keyHash: machine.KeyHash(string(key))}, nil
}

// has reports whether the tab's key is the one with that hash.
func (c *tabConn) has(keyHash string) bool {
	return subtle.ConstantTimeCompare([]byte(c.keyHash), []byte(keyHash)) == 1
}

// send may be called by several goroutines at once.
func (c *tabConn) send(ctx context.Context, m Message) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	m.Proof = c.proof
	return wsjson.Write(ctx, c.socket, m)
}
