package tab

import (
	"context"
	"net/http"
	"reflect"
	"sync"
	"time"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/tracker"
)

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
	conn, err := Accept(w, r)
	if err != nil {
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	var reading sync.WaitGroup
	defer reading.Wait()
	defer cancel()
	defer conn.Close()
	if conn.Has(t.Shown.Get().KeyHash) {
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
func (t *Server) sendViews(ctx context.Context, conn *Conn) {
	for sent := (View{}); ; {
		shown, stepped := t.Shown.Watch()
		work, worked := t.tasks.Watch()
		if !conn.Has(shown.KeyHash) {
			_ = conn.Send(ctx, Message{Refused: new(refusal())})
			return
		}
		if view := viewOf(shown, work); !reflect.DeepEqual(view, sent) {
			if sent = view; conn.Send(ctx, Message{View: &view}) != nil {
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

func (t *Server) takeRequests(ctx context.Context, conn *Conn) {
	for {
		request, err := conn.Receive(ctx)
		shown := t.Shown.Get()
		if err != nil || !conn.Has(shown.KeyHash) {
			return
		}
		if dialog := t.handle(shown, request); dialog != nil && conn.Send(ctx, Message{Dialog: dialog}) != nil {
			return
		}
	}
}
