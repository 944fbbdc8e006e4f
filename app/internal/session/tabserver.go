package session

import (
	"context"
	"net/http"
	"reflect"
	"sync"

	"nbferry/app/internal/session/tab"
)

// A tabServer keeps the tabs at one address up to date, whichever session has that.
type tabServer struct {
	broker  *Broker
	address *address
}

func (t tabServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	conn, err := tab.Accept(w, r)
	if err != nil {
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	var reading sync.WaitGroup
	defer reading.Wait()
	defer cancel()
	defer conn.Close()
	if conn.Has(t.address.shown.get().KeyHash) {
		t.count(+1)
		defer t.count(-1)
		reading.Go(func() {
			defer cancel()
			t.takeRequests(ctx, conn)
		})
	}
	t.sendViews(ctx, conn)
}

func (t tabServer) count(change int) {
	t.address.tabs.update(func(c *tabCount) { c.add(change) })
	t.broker.tabs.update(func(c *tabCount) { c.add(change) })
}

// sendViews returns once the tab has gone, or does not have the session's key. That changes with the token.
func (t tabServer) sendViews(ctx context.Context, conn *tab.Conn) {
	for sent := (tab.View{}); ; {
		shown, stepped := t.address.shown.watch()
		work, worked := t.address.work.watch()
		if !conn.Has(shown.KeyHash) {
			_ = conn.Send(ctx, tab.Message{Refused: new(tabRefusal())})
			return
		}
		if view := tabView(&shown.outcome, work); !reflect.DeepEqual(view, sent) {
			if sent = view; conn.Send(ctx, tab.Message{View: &view}) != nil {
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

func (t tabServer) takeRequests(ctx context.Context, conn *tab.Conn) {
	for {
		request, err := conn.Receive(ctx)
		shown := t.address.shown.get()
		if err != nil || !conn.Has(shown.KeyHash) {
			return
		}
		if dialog := t.obey(shown, request); dialog != nil && conn.Send(ctx, tab.Message{Dialog: dialog}) != nil {
			return
		}
	}
}
