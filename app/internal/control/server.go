package control

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

const (
	// requestTimeout is how long a new connection may say nothing.
	requestTimeout = time.Minute
	// closeGrace is how long a closing server waits for clients to take their replies.
	closeGrace  = 2 * time.Second
	acceptPause = 100 * time.Millisecond
)

// A Server offers a session.Service to the user's other processes.
type Server struct {
	service  *session.Service
	identity Identity
	listener net.Listener
	log      *slog.Logger
	cancel   context.CancelFunc
	running  sync.WaitGroup
	// quitting is set once a client has asked the broker to quit.
	quitting atomic.Bool

	mu       sync.Mutex
	clients  int
	lastLeft time.Time
}

// Serve serves the folder dir until Close. It takes over from a broker that was
// killed, so the caller must hold a lock that proves that no other is alive.
func Serve(dir string, service *session.Service, log *slog.Logger) (*Server, error) {
	listener, err := listen(dir)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{
		service: service, listener: listener, log: log, cancel: cancel,
		identity: Identity{Version: version, Release: settings.Product().Version, Instance: rand.Text()}, lastLeft: time.Now(),
	}
	s.running.Go(func() { s.accept(ctx) })
	return s, nil
}

// Idle is how long there has been no client.
func (s *Server) Idle() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.clients > 0 {
		return 0
	}
	return time.Since(s.lastLeft)
}

// Close cancels the calls that are under way, and waits for them.
func (s *Server) Close() {
	s.cancel()
	_ = s.listener.Close()
	s.running.Wait()
}

func (s *Server) accept(ctx context.Context) {
	for ctx.Err() == nil {
		conn, err := s.listener.Accept()
		if err != nil {
			if ctx.Err() == nil {
				// Running out of descriptors passes, and the sessions still need their broker.
				s.log.Warn("accept on the control socket", "error", err)
				time.Sleep(acceptPause)
			}
			continue
		}
		if err := checkPeer(conn); err != nil {
			s.log.Warn("refused a client", "error", err)
			_ = conn.Close()
			continue
		}
		s.count(+1)
		s.running.Go(func() {
			defer s.count(-1)
			s.serve(ctx, newWire(conn))
		})
	}
}

func (s *Server) count(change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clients += change
	s.lastLeft = time.Now()
}

func (s *Server) serve(ctx context.Context, w *wire) {
	defer w.close()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(closeGrace, w.close) })()

	silent := time.AfterFunc(requestTimeout, w.close)
	first, err := w.receive()
	silent.Stop()
	if err != nil || first.Request == nil || ctx.Err() != nil {
		return
	}
	r := first.Request
	if r.Method != hello && r.Method != quit && r.Version != s.identity.Version {
		_ = w.send(frame{Reply: &reply{Refused: &s.identity}})
		return
	}

	callCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	x := newExchange(w, cancel)
	var result json.RawMessage
	switch r.Method {
	case hello:
		result, err = json.Marshal(s.identity)
	case quit:
		s.quitting.Store(true)
		err = s.service.Quit(callCtx)
	case watch:
		err = s.sendUpdates(callCtx, w)
	default:
		result, err = s.dispatch(callCtx, x, r)
	}
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		err = gone()
	}
	x.finish(reply{Result: result, Failure: failureOf(err)})
}
