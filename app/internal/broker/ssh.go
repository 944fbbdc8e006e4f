package broker

import (
	"context"
	"net"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/sshd"
	"nbferry/app/internal/session"
	"nbferry/notebook"
	"nbferry/notebook/agent"
	"nbferry/notebook/console"
)

// Enter implements session.Service.
func (b *Broker) Enter(ctx context.Context, caller session.Caller, id session.ID) (session.Session, error) {
	return onSession(ctx, b, caller, id, func(c *call, r *runner) (session.Session, error) {
		if p := r.Latest().NeverEntered(); p != nil {
			return r.Latest().Session, p
		}
		if err := c.reconnect(r); err != nil {
			return r.Latest().Session, err
		}
		o, err := c.await(r, nil, func(o *machine.Snapshot) bool {
			p := o.SSHProblem(&b.timing)
			return p == nil || p.Code != session.SSHNotReady && p.Code != session.SSHOffline
		})
		if err != nil {
			return o.Session, err
		}
		if p := o.SSHProblem(&b.timing); p != nil {
			return o.Session, p
		}
		return o.Session, nil
	})
}

// SSH implements session.Service.
func (b *Broker) SSH(ctx context.Context, alias session.SSHAlias, client console.Console) error {
	s, found := b.snapshot().SessionAt(alias)
	if !found {
		return session.SSHNoJob.About(string(alias), "")
	}
	_, err := onSession(ctx, b, session.Caller{Unattended: true}, s.ID, func(c *call, r *runner) (none struct{}, _ error) {
		o, err := awaitEntry(c.ctx, r)
		if err != nil {
			return none, err
		}
		key, err := sshd.HostKey(b.stateDir)
		if err != nil {
			return none, session.LocalDisk.OrInUse(b.stateDir, err)
		}
		number := o.Current().Number
		ctx, end := untilJobLeaves(c.ctx, r, number)
		defer end()
		return none, sshd.Serve(ctx, client, key, sshJob{r, number})
	})
	return err
}

// awaitEntry waits a little for a connection that is coming back by itself, and for nothing else.
func awaitEntry(ctx context.Context, r *runner) (*machine.Snapshot, error) {
	t := &r.broker.timing
	ctx, cancel := context.WithTimeout(ctx, t.SettleWait)
	defer cancel()
	o := r.latest.Wait(ctx, func(o *machine.Snapshot) bool {
		p := o.SSHProblem(t)
		return p == nil || p.Code != session.SSHOffline || o.Session.State == session.NeedsSignIn
	})
	if p := o.SSHProblem(t); p != nil {
		return o, p
	}
	return o, nil
}

// An sshJob is one job of a session. It outlasts a lost connection, so a client that only forwards ports does too.
type sshJob struct {
	runner *runner
	number int
}

func (j sshJob) dialer(ctx context.Context) (*cluster.AgentDialer, *machine.Snapshot, error) {
	o, err := awaitEntry(ctx, j.runner)
	if err != nil {
		return nil, nil, err
	}
	if now := j.runner.sshDialer.Get(); now.AgentDialer != nil && now.node.Job == j.number && o.Current().Number == j.number {
		return now.AgentDialer, o, nil
	}
	return nil, nil, session.SSHOffline.About(string(o.ID), "")
}

// Run implements sshd.Job.
func (j sshJob) Run(ctx context.Context, c sshd.Command, user console.Console) (int, error) {
	dialer, o, err := j.dialer(ctx)
	if err != nil {
		return 0, err
	}
	command := agent.Command{Terminal: c.Terminal, Silence: j.runner.broker.timing.ShellSilence, ForSSH: true, InContainer: o.RequestOf(o.Current()).InContainer()}
	return runInJob(ctx, dialer, o, notebook.ShellRequest{Line: c.Line, SFTP: c.SFTP}, command, user)
}

// Dial implements sshd.Job.
func (j sshJob) Dial(ctx context.Context, to agent.Target) (net.Conn, error) {
	dialer, o, err := j.dialer(ctx)
	if err != nil {
		return nil, err
	}
	// A container shares the node's network, but may have a /tmp of its own.
	to.InContainer = to.Port == 0 && o.RequestOf(o.Current()).InContainer()
	return dialer.Open(ctx, to)
}
