package cli

import (
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/session"
)

// progress returns a session.Caller's Progress, which prints each line when it first appears, unless it is among shown.
func (in *invocation) progress(shown ...string) func(session.Session) {
	return func(s session.Session) {
		now := format.Progress(s)
		for _, line := range now {
			if !slices.Contains(shown, line) {
				in.out.Note("[" + string(s.ID) + "] " + line)
			}
		}
		shown = now
	}
}

// ackTimeout is how long after Ctrl-C the command still waits for the broker to acknowledge a call.
const ackTimeout = 20 * time.Second

// untilInterrupted does not give up a call that begins a session before that one's id is known,
// since a job whose id never arrived could not be cancelled.
func (in *invocation) untilInterrupted(
	ctx context.Context, begin func(context.Context, session.Caller) (session.Session, error), progressed func(session.Session),
) (session.Session, error) {
	if err := ctx.Err(); err != nil {
		return session.Session{}, err
	}
	var last session.Session
	show := in.progress()
	call, acknowledge, release := onceAcknowledged(ctx)
	defer release()
	s, err := begin(call, in.caller(func(s session.Session) {
		last = s
		acknowledge()
		show(s)
		progressed(s)
	}))
	if s.ID == "" {
		s = last
	}
	return s, err
}

// cancelStart waits for the scheduler to confirm, or for another Ctrl-C.
func (in *invocation) cancelStart(interrupted context.Context, service *session.Service, started session.Session) error {
	in.out.Say("start.cancelling")
	ctx, release := in.untilSignal(context.WithoutCancel(interrupted))
	defer release()
	s, err := in.stopOne(ctx, service, started)
	if err == nil {
		in.out.Say("start.cancelled")
	}
	if s.ID != "" {
		_ = terminal.Result(in.out, s, "")
	}
	return errInterrupted
}

// onceAcknowledged returns a context that ends with ctx, but not before the broker has acknowledged the call.
func onceAcknowledged(ctx context.Context) (call context.Context, acknowledge, release func()) {
	call, cancel := context.WithCancel(context.WithoutCancel(ctx))
	acknowledged := make(chan struct{})
	unhook := context.AfterFunc(ctx, func() {
		select {
		case <-acknowledged:
		case <-call.Done():
		case <-time.After(ackTimeout):
		}
		cancel()
	})
	return call, sync.OnceFunc(func() { close(acknowledged) }), func() { unhook(); cancel() }
}

// untilSignal returns a context that the next signal ends, with errInterrupted or errTerminated as its cause.
func (in *invocation) untilSignal(parent context.Context) (ctx context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(parent)
	done := make(chan struct{})
	go func() {
		defer close(done)
		select {
		case signal := <-in.Signals:
			if signal == os.Interrupt {
				cancel(errInterrupted)
			} else {
				cancel(errTerminated)
			}
		case <-in.terminal.CtrlC:
			cancel(errInterrupted)
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil); <-done }
}
