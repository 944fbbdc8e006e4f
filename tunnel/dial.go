package tunnel

import (
	"context"
	"errors"
	"net"
	"slices"

	"nbferry/tunnel/internal/link"
	"nbferry/tunnel/internal/sshconfig"
)

// Dial signs in to t, through its jump hosts. ctx bounds only the sign-in. Every
// error of this package is an *Error.
func Dial(ctx context.Context, t Target, opts Options) (*Conn, error) {
	route, err := t.route(ctx, opts.Env)
	if err != nil {
		return nil, err
	}
	opts.Timing = opts.Timing.orDefault()
	last := len(route) - 1
	c := &Conn{host: route[last], timing: opts.Timing, nodes: map[string]*nodeRoute{}}
	next, noMaster := 0, &Error{Kind: NeedsPerson, Hop: c.host.String(), Err: errors.New("the ControlMaster has ended")}
	for i, host := range slices.Backward(route) {
		joined, silent := c.joinMaster(ctx, host, i == last)
		if joined {
			next, c.borrowed = i+1, true
			break
		}
		if silent {
			noMaster.Kind, noMaster.Err = Unreachable, errors.New("the ControlMaster gets no answer")
		}
	}
	if opts.NeedMaster && !c.borrowed {
		return nil, noMaster
	}
	if next > last {
		c.login.keepAlive(c.timing, c.pingMaster)
		return c, nil
	}
	person := &person{prompter: opts.Prompter, secrets: opts.Secrets}
	for i := next; i <= last; i++ {
		pin := ""
		if i == last {
			pin = t.HostKey
		}
		if err := c.extend(ctx, route[i], pin, person, opts.Env); err != nil {
			c.Close()
			return nil, person.explain(err)
		}
	}
	c.attended = person.needed
	c.login.keepAlive(c.timing, c.login.ping)
	return c, nil
}

// extend signs in to the next hop, through those before it.
func (c *Conn) extend(ctx context.Context, host sshconfig.Host, pin string, p *person, env Env) error {
	trust, err := loadTrust(host, pin)
	if err != nil {
		return err
	}
	s := &signIn{host: host, timing: c.timing, person: p, trust: trust}
	s.reach = func(ctx context.Context) (net.Conn, error) { return c.reach(ctx, host, env) }
	next, err := s.run(ctx)
	if err != nil {
		return err
	}
	if c.login != nil {
		c.jumps = append(c.jumps, c.login)
	}
	c.login, c.identity, c.accepted, c.linkTime = next, s.identity, s.keys.accepted, s.linkTime
	return nil
}

// reach opens the stream that a hop's SSH will run over.
func (c *Conn) reach(ctx context.Context, host sshconfig.Host, env Env) (net.Conn, error) {
	hop := host.String()
	switch {
	case c.login != nil:
		conn, err := c.login.dial(ctx, host.Name, host.Port, c.timing.Connect)
		if e, ok := errors.AsType[*Error](err); ok && e.Kind == NodeUnreachable {
			return nil, &Error{Kind: Unreachable, Hop: hop, Err: e.Err, Detail: e.Detail}
		}
		return conn, err
	case host.ProxyCommand != "":
		conn, err := link.Start(host.ProxyCommand, env.filled().Environ())
		if err != nil {
			return nil, &Error{Kind: BadConfig, Hop: hop, Err: err}
		}
		return conn, nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.timing.Connect)
	defer cancel()
	conn, err := link.TCP(ctx, host.Addr(), c.timing.Redial)
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return nil, &Error{Kind: HostUnknown, Hop: hop, Err: err}
	}
	if err != nil {
		return nil, &Error{Kind: Unreachable, Hop: hop, Err: err}
	}
	return conn, nil
}
