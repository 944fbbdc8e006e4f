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
		if r.Latest().Kind() == machine.KindAttached {
			return 0, session.ShellAttached.Problem()
		}
		if r.Latest().Sweep() != nil {
			return 0, session.SweepNotOneJob.Problem()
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
		args, err := notebook.ShellCommand(o.Ref(j), o.Scheduler.Kind(), j.Dir, t.Type != "")
		if err != nil {
			return 0, explainShell(err, id)
		}
		ctx, end := context.WithCancelCause(c.ctx)
		var watching sync.WaitGroup
		defer watching.Wait()
		defer end(nil)
		watching.Go(func() {
			// The user is told why the shell ends.
			last := r.latest.Wait(ctx, func(o *machine.Snapshot) bool { return o.Job(j.Number).Leaving() })
			end(last.TooLateForShell())
		})

		dialer := conn.AgentDialer(node)
		defer dialer.Close()
		var code int
		bash, err := dialer.Start(ctx, agent.Command{Args: args, Terminal: t, Silence: b.timing.ShellSilence})
		if err == nil {
			code, err = bash.Attend(ctx, user)
		}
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
