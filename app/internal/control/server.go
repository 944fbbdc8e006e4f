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
	"nbferry/notebook/console"
	"nbferry/tunnel"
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

// maxBacklog is how many frames may wait for a client before its progress skips ahead.
const maxBacklog = 64

// An exchange is the broker's side of one call. Frames go through a queue, so
// that a suspended client never holds up a session.
type exchange struct {
	wire  *wire
	wake  chan struct{}
	typed chan console.Input
	// left closes when the client can send no more.
	left    chan struct{}
	running sync.WaitGroup

	mu        sync.Mutex
	queue     []frame
	questions int
	waiting   map[int]chan answer
}

func newExchange(w *wire, cancel context.CancelFunc) *exchange {
	x := &exchange{
		wire: w, wake: make(chan struct{}, 1), left: make(chan struct{}), waiting: map[int]chan answer{},
		typed: make(chan console.Input, 1),
	}
	x.running.Go(func() { x.read(cancel) })
	x.running.Go(x.write)
	return x
}

func (x *exchange) finish(last reply) {
	x.post(frame{Reply: &last})
	x.running.Wait()
}

func (x *exchange) read(cancel context.CancelFunc) {
	defer cancel()
	defer close(x.left)
	for {
		f, err := x.wire.receive()
		switch {
		case err != nil:
			return
		case f.Cancel:
			cancel()
		case f.Typed != nil && len(x.typed) == 0:
			x.typed <- *f.Typed
		case f.Answer != nil:
			if asked := x.settle(f.Answer.Number); asked != nil {
				asked <- *f.Answer
			}
		}
	}
}

func (x *exchange) write() {
	defer x.wire.close()
	for range x.wake {
		x.mu.Lock()
		frames := x.queue
		x.queue = nil
		x.mu.Unlock()
		for _, f := range frames {
			err := x.wire.send(f)
			if errors.Is(err, errTooLarge) {
				_ = x.wire.send(frame{Reply: &reply{Failure: failureOf(err)}})
			}
			if err != nil || f.Reply != nil {
				return
			}
		}
	}
}

func (x *exchange) post(f frame) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if n := len(x.queue); n >= maxBacklog && f.Progress != nil && x.queue[n-1].Progress != nil {
		x.queue = x.queue[:n-1]
	}
	x.queue = append(x.queue, f)
	select {
	case x.wake <- struct{}{}:
	default:
	}
}

func (x *exchange) caller(sent body) session.Caller {
	c := session.Caller{Env: sent.Env, Clusters: sent.Clusters}
	if sent.Prompts {
		c.Prompter = x
	}
	if sent.Progress {
		c.Progress = func(s session.Session) { x.post(frame{Progress: &s}) }
	}
	return c
}

// Ask implements tunnel.Prompter.
func (x *exchange) Ask(ctx context.Context, p tunnel.Prompt) (tunnel.Answer, error) {
	answered := make(chan answer, 1)
	x.mu.Lock()
	x.questions++
	number := x.questions
	x.waiting[number] = answered
	x.mu.Unlock()
	defer x.settle(number)

	x.post(frame{Question: &question{Number: number, Prompt: p}})
	select {
	case a := <-answered:
		return a.Answer, a.Failure.err()
	case <-x.left:
		return tunnel.Answer{}, context.Canceled
	case <-ctx.Done():
		x.post(frame{Withdraw: number})
		return tunnel.Answer{}, ctx.Err()
	}
}

// settle closes a question, and returns where its answer goes if it was still open.
func (x *exchange) settle(number int) chan<- answer {
	x.mu.Lock()
	defer x.mu.Unlock()
	answered := x.waiting[number]
	delete(x.waiting, number)
	return answered
}
