package broker

import (
	"context"
	"errors"
	"sync"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/notebook/agent"
	"nbferry/notebook/console"
)

// Shell implements session.Service.
func (b *Broker) Shell(ctx context.Context, caller session.Caller, id session.ID, t console.Terminal, user console.Console) (int, error) {
	return onSession(ctx, b, caller, id, func(c *call, r *runner) (int, error) {
		if p := r.Latest().NotOneJob(); p != nil {
			return 0, p
		}
		o, err := c.catchUp(r, (*machine.Snapshot).Polled)
		if err == nil && o.ShellProblem() == nil {
			o, err = c.catchUp(r, func(o *machine.Snapshot) bool { return o.Node(&b.timing).Certainty != machine.Unconfirmed })
		}
		if err != nil {
			return 0, err
		}
		conn, j, node := r.remote().Conn(), o.Current(), o.Node(&b.timing)
		if p := o.ShellProblem(); p != nil {
			return 0, p
		}
		if conn == nil || node.Certainty != machine.Confirmed {
			return 0, session.ShellCutOff.About(string(id), "")
		}
		ctx, end := untilJobLeaves(c.ctx, r, j.Number)
		defer end()
		dialer := conn.AgentDialer(node)
		defer dialer.Close()
		return runInJob(ctx, dialer, o, notebook.ShellRequest{}, agent.Command{Terminal: t, Silence: b.timing.ShellSilence}, user)
	})
}

// untilJobLeaves returns a context that ends with that job, and whose cause then tells the user why.
func untilJobLeaves(ctx context.Context, r *runner, number int) (_ context.Context, release func()) {
	ctx, end := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		last := r.latest.Wait(ctx, func(o *machine.Snapshot) bool { return o.Job(number).Leaving() })
		end(last.TooLateForShell())
	})
	return ctx, func() {
		end(nil)
		watching.Wait()
	}
}

// runInJob runs r in the current job. r need say only what to run, and c has no Args yet.
func runInJob(ctx context.Context, dialer *cluster.AgentDialer, o *machine.Snapshot, r notebook.ShellRequest, c agent.Command, user console.Console) (code int, err error) {
	r.Dir, r.OnTerminal, r.InContainer = o.Current().Dir, c.Terminal.Type != "", c.InContainer
	var process cluster.Process
	if c.Args, err = notebook.ShellCommand(o.Ref(o.Current()), o.Scheduler.Kind(), r); err == nil {
		process, err = dialer.Start(ctx, c)
	}
	if err == nil {
		code, err = process.Attend(ctx, user)
	}
	switch {
	case err == nil:
		return code, nil
	case ctx.Err() != nil:
		return 0, context.Cause(ctx)
	}
	return 0, explainShell(err, o.ID)
}

func explainShell(err error, id session.ID) *session.Problem {
	if e, ok := errors.AsType[*agent.StartError](err); ok {
		return session.NewProblem(session.ShellFailed, nil, session.CleanDetail(e.Detail))
	}
	switch p := session.Explain(err); {
	case errors.Is(err, agent.ErrCutOff) || p.Code == session.ConnectionLost:
		return session.ShellCutOff.About(string(id), "")
	case errors.Is(err, cluster.ErrNoAgent):
		return session.NewProblem(session.ShellUnreachable, nil, session.CleanDetail(err.Error()))
	default:
		return p
	}
}
