package session

import (
	"context"
	"errors"
	"sync"
	"time"

	"nbferry/notebook"
	"nbferry/notebook/console"
	"nbferry/notebook/scheduler"
	"nbferry/tunnel"
)

const (
	shellAttached    Code = "shell-attached"
	shellTooEarly    Code = "shell-too-early"
	shellSuspended   Code = "shell-suspended"
	shellTooLate     Code = "shell-too-late"
	shellFailed      Code = "shell-failed"
	shellUnreachable Code = "shell-unreachable"
	shellCutOff      Code = "shell-cut-off"
)

// Shell implements Service.
func (b *Broker) Shell(ctx context.Context, caller Caller, id ID, t console.Terminal, user console.Console) (int, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	r, err := b.runner(id)
	if err != nil {
		return 0, err
	}
	o, err := c.findRunning(r)
	if err != nil {
		return 0, err
	}
	conn, j := r.link().status.get().connection, o.current()
	if conn == nil {
		return 0, problemAbout(shellCutOff, string(id), "")
	}
	ctx, end := context.WithCancelCause(c.ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer end(nil)
	watching.Go(func() { end(r.outlast(ctx, j.Number)) })

	code, err := r.link().siteOf(ctx, conn, o.Scheduler).Visit(ctx, notebook.Visit{
		Job: o.ref(j), ID: j.ID, Node: j.Node, Dir: j.Dir, Terminal: t, Silence: b.timing.ShellSilence, Dial: conn.Dial,
	}, user)
	switch {
	case err == nil:
		return code, nil
	case ctx.Err() != nil:
		return 0, context.Cause(ctx)
	}
	return 0, explainShell(err, id)
}

// findRunning signs in if need be, and goes by this connection's own news of the job.
func (c *call) findRunning(r *runner) (outcome, error) {
	o := r.latest.get()
	if o.Attached != nil {
		return o, problem(shellAttached)
	}
	if err := c.resume(r); err != nil {
		return o, err
	}
	o, err := c.await(r, time.After(c.broker.timing.SettleWait), func(o *outcome) bool {
		return !o.Cleared || !o.current().Launched || !o.lookedAt.IsZero() && !o.current().askedAt.IsZero()
	})
	switch j := o.current(); {
	case err != nil && !errors.Is(err, errTimeUp):
		return o, err
	case o.ended() || j.leaving():
		return o, o.tooLate()
	case j.Phase == scheduler.Suspended:
		return o, problemAbout(shellSuspended, string(o.ID), "")
	case j.Phase == scheduler.Pending || j.report.Status == nil:
		return o, problemAbout(shellTooEarly, string(o.ID), o.session.Status)
	}
	return o, nil
}

func (k *known) tooLate() *Problem {
	var why string
	if k.ended() {
		why = k.Ending.Message
	}
	return problemAbout(shellTooLate, string(k.ID), why)
}

// outlast returns once a job is on its way out, as not every scheduler ends the shell with it.
func (r *runner) outlast(ctx context.Context, number int) error {
	for {
		o, changed := r.latest.watch()
		if o.job(number).leaving() {
			return o.tooLate()
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
}

func explainShell(err error, id ID) *Problem {
	if e, ok := errors.AsType[*notebook.ShellError](err); ok {
		return NewProblem(shellFailed, nil, printable(e.Words))
	}
	switch p := explain(err); {
	case errors.Is(err, console.ErrCutOff) || p.Code == connectionLost:
		return problemAbout(shellCutOff, string(id), "")
	case p.Code == Code(tunnel.ForwardingOff) || p.Code == nodeUnreachable:
		return NewProblem(shellUnreachable, nil, p.Detail)
	default:
		return p
	}
}
