package control

import (
	"context"
	"errors"
	"sync"

	"nbferry/app/internal/session"
	"nbferry/notebook/console"
	"nbferry/tunnel"
)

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
	c := session.Caller{Env: sent.Env, Clusters: sent.Clusters, Unattended: sent.Unattended}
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
