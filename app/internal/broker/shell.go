package broker

import (
	"context"
	"errors"
	"sync"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/notebook/console"
	"nbferry/tunnel"
)

// Shell implements session.Service.
func (b *Broker) Shell(ctx context.Context, caller session.Caller, id session.ID, t console.Terminal, user console.Console) (int, error) {
	return onSession(ctx, b, caller, id, func(c *call, r *runner) (int, error) {
		if r.Latest().Kind() == machine.KindAttached {
			return 0, session.ShellAttached.Problem()
		}
		o, err := c.catchUp(r, (*machine.Snapshot).Polled)
		if err != nil {
			return 0, err
		}
		if p := o.ShellProblem(); p != nil {
			return 0, p
		}
		conn, j := r.remote().Conn(), o.Current()
		if conn == nil {
			return 0, session.ShellCutOff.About(string(id), "")
		}
		ctx, end := context.WithCancelCause(c.ctx)
		var watching sync.WaitGroup
		defer watching.Wait()
		defer end(nil)
		watching.Go(func() {
			// Not every scheduler ends the shell with its job.
			last := r.latest.Wait(ctx, func(o *machine.Snapshot) bool { return o.Job(j.Number).Leaving() })
			end(last.TooLateForShell())
		})

		code, err := conn.Site(ctx, o.Scheduler).RunShell(ctx, notebook.ShellRequest{
			Job: o.Ref(j), ID: j.ID, Node: j.Node, Dir: j.Dir, Terminal: t, Silence: b.timing.ShellSilence, Dial: conn.Dial,
		}, user)
		switch {
		case err == nil:
			return code, nil
		case ctx.Err() != nil:
			return 0, context.Cause(ctx)
		}
		return 0, explainShell(err, id)
	})
}

func explainShell(err error, id session.ID) *session.Problem {
	if e, ok := errors.AsType[*notebook.ShellError](err); ok {
		return session.NewProblem(session.ShellFailed, nil, session.CleanDetail(e.Detail))
	}
	switch p := session.Explain(err); {
	case errors.Is(err, console.ErrCutOff) || p.Code == session.ConnectionLost:
		return session.ShellCutOff.About(string(id), "")
	case p.Code == session.Code(tunnel.ForwardingOff) || p.Code == session.NodeUnreachable:
		return session.NewProblem(session.ShellUnreachable, nil, p.Detail)
	default:
		return p
	}
}
