package model

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"time"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/notebook/scheduler/kinds"
	"nbferry/tunnel"
)

// Fingerprint is that of the login node's host key.
const Fingerprint = "SHA256:uNiVztksCsDhcc0u9e8BujQXVUpKZIDTMczCvj3tD2s"

// A conn is one sign-in. The cluster's lock guards what changes.
type conn struct {
	*Cluster
	life                   context.Context
	end                    context.CancelFunc
	identity               tunnel.Identity
	unattended, viaMaster  bool
	shellTried, missedPush bool
	// nodes has the connections that DialNode has made to each node.
	nodes map[string][]net.Conn
}

// Connect is a cluster.Connector.
func (c *Cluster) Connect(ctx context.Context, target tunnel.Target, options tunnel.Options) (cluster.Host, error) {
	unlock := c.lock()
	rules, refusal := c.rules, cmp.Or(c.rules.Refusals[target.Host], c.rules.Refusals[""])
	unlock()
	made := &conn{Cluster: c, unattended: true, viaMaster: rules.Master, nodes: map[string][]net.Conn{}, identity: tunnel.Identity{
		User: User, Host: target.Host, Port: 22, KeyType: "ssh-ed25519", Fingerprint: Fingerprint, Methods: []string{"publickey"},
	}}
	made.life, made.end = context.WithCancel(context.Background())
	if !rules.Master {
		if err := made.signIn(ctx, rules, refusal, options); err != nil {
			err.Hop = User + "@" + target.Host
			return nil, err
		}
	}
	defer c.lock()()
	c.counts[SignIn]++
	c.conns = append(c.conns, made)
	return made, nil
}

func (c *conn) count(call Call) {
	defer c.lock()()
	c.counts[call]++
}

func (c *conn) signIn(ctx context.Context, rules Rules, refusal *tunnel.Error, options tunnel.Options) *tunnel.Error {
	if options.NeedMaster {
		return &tunnel.Error{Kind: tunnel.NeedsPerson}
	}
	c.count(Dial)
	if err := c.wait(ctx, 5*roundTrip); err != nil {
		return &tunnel.Error{Kind: tunnel.Cancelled, Err: err}
	}
	if refusal != nil {
		return new(*refusal)
	}
	if rules.Password != "" {
		if err := c.sendPassword(ctx, rules.Password, options); err != nil {
			return err
		}
	}
	if rules.SecondFactor {
		if _, err := prompt(ctx, options, tunnel.Prompt{Kind: tunnel.AskChallenge, Text: "Code:"}); err != nil {
			return err
		}
		c.unattended = false
	}
	if rules.Push {
		c.count(Push)
		c.unattended = false
	}
	return nil
}

// sendPassword tries a saved one first, and deletes it if it is rejected.
func (c *conn) sendPassword(ctx context.Context, right string, options tunnel.Options) *tunnel.Error {
	c.identity.Methods = []string{"password"}
	name := tunnel.SecretName(fmt.Sprintf("password:%s@%s:22", User, c.identity.Host))
	if options.Secrets != nil {
		switch saved, _ := options.Secrets.Get(ctx, name); saved {
		case right:
			return nil
		case "":
		default:
			c.count(Rejected)
			_ = options.Secrets.Delete(ctx, name)
		}
	}
	answer, err := prompt(ctx, options, tunnel.Prompt{Kind: tunnel.AskPassword})
	switch {
	case err != nil:
		return err
	case answer.Text != right:
		c.count(Rejected)
		return &tunnel.Error{Kind: tunnel.Denied}
	}
	c.unattended = answer.Remember && options.Secrets != nil && options.Secrets.Set(ctx, name, right) == nil
	return nil
}

func prompt(ctx context.Context, options tunnel.Options, p tunnel.Prompt) (tunnel.Answer, *tunnel.Error) {
	if options.Prompter == nil {
		return tunnel.Answer{}, &tunnel.Error{Kind: tunnel.NeedsPerson}
	}
	answer, err := options.Prompter.Ask(ctx, p)
	if err != nil {
		return answer, &tunnel.Error{Kind: tunnel.Cancelled, Err: err}
	}
	return answer, nil
}

// Reset ends every connection.
func (c *Cluster) Reset() {
	defer c.lock()()
	for _, conn := range c.conns {
		conn.end()
	}
	c.conns = nil
}

// Outage ends every connection, and lets no new one through until restore.
func (c *Cluster) Outage() (restore func()) {
	c.Set(func(r *Rules) { r.Refusals[""] = &tunnel.Error{Kind: tunnel.Unreachable} })
	c.Reset()
	return func() { c.Set(func(r *Rules) { delete(r.Refusals, "") }) }
}

// Connections counts the sign-ins that have not ended.
func (c *Cluster) Connections() (n int) {
	defer c.lock()()
	for _, conn := range c.conns {
		if conn.Err() == nil {
			n++
		}
	}
	return n
}

func (c *conn) wait(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-c.Done():
		return c.Err()
	}
}

func (c *conn) startShell() {
	if !c.shellTried && c.rules.PushForShell {
		c.counts[Push]++
		if c.unattended, c.missedPush = false, c.rules.PushMissed; c.missedPush {
			c.end()
		}
	}
	c.shellTried = true
}

func (c *conn) StartShell(ctx context.Context) error { return c.Ping(ctx) }

func (c *conn) Ping(ctx context.Context) error { return do(ctx, c, other, func() error { return nil }) }

func (c *conn) Detect(ctx context.Context) (kinds.Detection, error) {
	return ask(ctx, c, Detect, func() (kinds.Detection, error) { return kinds.Detection{Name: c.rules.Scheduler, HostName: Login}, nil })
}

func (c *conn) Site(name settings.Scheduler, _ scheduler.Options, options notebook.SiteOptions) cluster.Site {
	return site{c, name.Kind().Local, options}
}

func (c *conn) SessionPushChecked() bool {
	defer c.lock()()
	return c.shellTried
}

func (c *conn) Unattended() bool {
	defer c.lock()()
	return c.unattended
}

func (c *conn) SessionPushErr() error {
	defer c.lock()()
	if c.missedPush {
		return &tunnel.Error{Kind: tunnel.NoShell}
	}
	return nil
}

func (c *conn) Identity() tunnel.Identity { return c.identity }
func (c *conn) ViaMaster() bool           { return c.viaMaster }
func (c *conn) Done() <-chan struct{}     { return c.life.Done() }

func (c *conn) Err() error {
	if c.life.Err() != nil {
		return &tunnel.Error{Kind: tunnel.Lost}
	}
	return nil
}

func (c *conn) Close() error {
	c.end()
	return nil
}
