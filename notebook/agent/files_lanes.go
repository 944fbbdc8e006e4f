package agent

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// SSH lets each channel have 2 MiB on its way, so a far cluster is only kept busy by several.
	mostLanes = 8
	// Lanes are closed after lanesIdle without a request, and the agent then ends by itself.
	lanesIdle = 2 * time.Minute
	openLimit = time.Minute
)

// Files are those of a login node, through an agent there. It is a tree.Tree, and any number of goroutines may use it.
type Files struct {
	// Width, if set before the first request, gives how many lanes the answers that hold files may take, or 0 for all.
	Width func() int
	// blocks counts the pieces of large files that have come.
	blocks atomic.Int64

	start func(context.Context) (Address, error)
	dial  func(ctx context.Context, address string) (net.Conn, error)
	// last holds the address of the agent that was started last, except while a lane looks at it or starts the next.
	last chan Address

	life context.Context
	end  context.CancelFunc
	busy sync.WaitGroup

	mu    sync.Mutex
	lanes []*lane
	idle  *time.Timer
}

// NewFiles starts an agent when it first needs one, and again whenever that has ended. dial connects from the login node.
func NewFiles(start func(context.Context) (Address, error), dial func(ctx context.Context, address string) (net.Conn, error)) *Files {
	f := &Files{start: start, dial: dial, last: make(chan Address, 1)}
	f.last <- Address{}
	f.life, f.end = context.WithCancel(context.Background())
	return f
}

// Close fails every request, now and later.
func (f *Files) Close() {
	f.mu.Lock()
	if f.end(); f.idle != nil {
		f.idle.Stop()
	}
	f.mu.Unlock()
	f.busy.Wait()
}

// A lane is one connection. Its requests are answered in order, and the next is sent without waiting.
type lane struct {
	// life ends, with the reason, once the lane is of no more use.
	life context.Context
	end  context.CancelCauseFunc
	// opened closes once stream is set, or life has ended.
	opened chan struct{}
	stream *stream
	// load counts its requests, under Files.mu.
	load int

	sending sync.Mutex
	// answered closes once the answer to the last request has been read.
	answered chan struct{}
}

// ask leaves a request that is given up to run its course, as others are queued behind it.
func (f *Files) ask(ctx context.Context, lanes int, request *message) (*answer, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	var got *answer
	done := make(chan error, 1)
	if !f.onLane(lanes, f.lanesFor(request), func(l *lane) {
		var err error
		got, err = l.exchange(request)
		if request.block {
			f.blocks.Add(1)
		}
		f.release(l)
		done <- err
	}) {
		return nil, ErrCutOff
	}
	select {
	case err := <-done:
		return got, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// onLane runs work on the lane with the fewest requests, among the first most, once there are that many lanes.
func (f *Files) onLane(lanes, most int, work func(*lane)) (begun bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.life.Err() != nil {
		return false
	}
	f.lanes = slices.DeleteFunc(f.lanes, func(l *lane) bool { return l.life.Err() != nil })
	for len(f.lanes) < lanes || len(f.lanes) < mostLanes && !slices.ContainsFunc(f.lanes, func(l *lane) bool { return l.load == 0 }) {
		f.openLane()
	}
	l := slices.MinFunc(f.lanes[:min(most, len(f.lanes))], func(a, b *lane) int { return a.load - b.load })
	l.load++
	f.busy.Go(func() { work(l) })
	return true
}

func (f *Files) openLane() {
	l := &lane{opened: make(chan struct{})}
	l.life, l.end = context.WithCancelCause(f.life)
	f.lanes = append(f.lanes, l)
	f.busy.Go(func() {
		var err error
		l.stream, err = f.connect(l.life)
		if err != nil {
			l.end(err)
		}
		if close(l.opened); err == nil {
			<-l.life.Done()
			_ = l.stream.Close()
		}
	})
}

func (f *Files) release(l *lane) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if l.load--; f.idle != nil {
		f.idle.Stop()
	}
	if l.life.Err() != nil {
		// The agent has most likely gone, and the next request would only find the same of an idle lane.
		f.closeIdleLanes()
	}
	if f.life.Err() == nil {
		f.idle = time.AfterFunc(lanesIdle, func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.closeIdleLanes()
		})
	}
}

func (f *Files) closeIdleLanes() {
	for _, l := range f.lanes {
		if l.load == 0 {
			l.end(ErrCutOff)
		}
	}
}

// connect tries the agent that there is, and then a new one.
func (f *Files) connect(ctx context.Context) (s *stream, err error) {
	var at Address
	for range 2 {
		if at, err = f.agentOtherThan(ctx, at); err != nil {
			break
		}
		if s, err = f.connectTo(ctx, at); err == nil {
			break
		}
	}
	return s, err
}

func (f *Files) agentOtherThan(ctx context.Context, failed Address) (at Address, err error) {
	at = <-f.last
	defer func() { f.last <- at }()
	if at.Port != 0 && at != failed {
		return at, nil
	}
	ctx, cancel := context.WithTimeout(ctx, openLimit)
	defer cancel()
	return f.start(ctx)
}

func (f *Files) connectTo(ctx context.Context, at Address) (*stream, error) {
	ctx, cancel := context.WithTimeout(ctx, openLimit)
	defer cancel()
	conn, err := f.dial(ctx, net.JoinHostPort("127.0.0.1", strconv.Itoa(at.Port)))
	if err != nil {
		return nil, err
	}
	link, _, err := open(ctx, conn, at, 0, frameFiles, nil)
	return &stream{Conn: conn, link: link}, err
}

func (l *lane) exchange(request *message) (*answer, error) {
	if <-l.opened; l.life.Err() != nil {
		return nil, l.failure()
	}
	l.sending.Lock()
	before, answered := l.answered, make(chan struct{})
	l.answered = answered
	defer close(answered)
	err := request.send(l.stream.link)
	l.sending.Unlock()
	var got *answer
	if err == nil {
		if before != nil {
			<-before
		}
		got, err = receiveAnswer(l.stream)
	}
	if err != nil || l.life.Err() != nil {
		l.end(ErrCutOff)
		return nil, ErrCutOff
	}
	return got, nil
}

// failure keeps the end of Files from passing for the caller's own cancel.
func (l *lane) failure() error {
	if why := context.Cause(l.life); !errors.Is(why, context.Canceled) {
		return why
	}
	return ErrCutOff
}
