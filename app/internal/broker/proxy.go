package broker

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/port"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/tunnel"
)

// proxies are those that are on. They are not stored: one that outlived a reboot would be forgotten, and open.
type proxies struct {
	// switching is held while one is switched on or off.
	switching sync.Mutex
	// on is guarded by the broker's mu.
	on []*proxy
}

type proxy struct {
	cluster string
	remote  *remote
	socks   *port.SOCKS
	end     context.CancelFunc
	// done closes once its port is free and it is off the list.
	done chan struct{}
}

func (p *proxies) view() (all []session.Proxy) {
	for _, one := range p.on {
		all = append(all, one.view())
	}
	slices.SortFunc(all, func(a, b session.Proxy) int { return cmp.Compare(a.Cluster, b.Cluster) })
	return all
}

func (p *proxy) view() session.Proxy {
	address := port.Address(p.socks.Number())
	status, _ := p.remote.Status()
	states := map[machine.ConnectionPhase]session.State{machine.Connected: session.Ready, machine.Disconnected: session.Reconnecting, machine.NeedsUser: session.NeedsSignIn}
	return session.Proxy{
		Cluster: p.cluster, LocalPort: p.socks.Number(), Address: address, URL: "socks5h://" + address,
		State: states[status.Phase],
	}
}

// Proxy implements session.Service.
func (b *Broker) Proxy(ctx context.Context, caller session.Caller, set settings.Cluster, localPort int) (session.Proxy, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	if err := checkPortNumber(cmp.Or(localPort, 1)); err != nil {
		return session.Proxy{}, err
	}
	on, err := c.remote(set)
	if err != nil {
		return session.Proxy{}, err
	}
	if err := c.withConn(on, func(conn *cluster.Conn) error { return conn.CheckForwarding(c.ctx) }); err != nil {
		return session.Proxy{}, err
	}
	b.proxies.switching.Lock()
	defer b.proxies.switching.Unlock()
	if p := b.proxyOf(set.Name); p != nil {
		current := p.view()
		switch {
		case localPort != 0 && localPort != current.LocalPort:
			return session.Proxy{}, session.ProxyElsewhere.About(current.Address, "")
		case p.remote == on:
			return current, nil
		}
		// The cluster has been given another address.
		p.stop()
		localPort = current.LocalPort
	}
	return b.beginProxy(on, localPort)
}

func (b *Broker) beginProxy(on *remote, localPort int) (session.Proxy, error) {
	socks, err := port.ListenSOCKS(b.loopback, localPort, func(ctx context.Context, address string) (net.Conn, error) { return b.dialForProxy(ctx, on, address) })
	switch {
	case err != nil && localPort != 0:
		return session.Proxy{}, session.PortTaken.About(strconv.Itoa(localPort), err.Error())
	case err != nil:
		return session.Proxy{}, session.NewProblem(session.NoLocalPort, nil, err.Error())
	}
	ctx, end := context.WithCancel(on.Life)
	p := &proxy{cluster: on.Settings().Name, remote: on, socks: socks, end: end, done: make(chan struct{})}
	b.listProxy(p, true)
	run := func() {
		defer on.KeepConnected()()
		for ctx.Err() == nil {
			_, changed := on.Status()
			b.publish()
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
		socks.Close()
		b.listProxy(p, false)
		close(p.done)
	}
	if !b.spawn(run) {
		run()
		return session.Proxy{}, session.BrokerQuit.Problem()
	}
	return p.view(), nil
}

// StopProxy implements session.Service.
func (b *Broker) StopProxy(_ context.Context, cluster string) error {
	b.stopProxy(cluster)
	return nil
}

func (b *Broker) stopProxy(cluster string) {
	b.proxies.switching.Lock()
	defer b.proxies.switching.Unlock()
	if p := b.proxyOf(cluster); p != nil {
		p.stop()
	}
}

func (p *proxy) stop() {
	p.end()
	<-p.done
}

func (b *Broker) proxyOf(cluster string) *proxy {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range b.proxies.on {
		if strings.EqualFold(p.cluster, cluster) {
			return p
		}
	}
	return nil
}

// listProxy puts a proxy into the snapshot, or takes it out.
func (b *Broker) listProxy(p *proxy, shown bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.proxies.on = slices.DeleteFunc(b.proxies.on, func(other *proxy) bool { return other == p }); shown {
		b.proxies.on = append(b.proxies.on, p)
	}
	b.publish()
}

// dialForProxy connects from the login node. It rides out a short outage, but not one that needs a person.
func (b *Broker) dialForProxy(ctx context.Context, on *remote, address string) (net.Conn, error) {
	for patience := time.After(b.timing.Probe); ; {
		status, changed := on.Status()
		if status.Conn != nil {
			conn, err := status.Conn.Dial(ctx, address)
			// sshd gives the cause only in words.
			if e, ok := errors.AsType[*tunnel.Error](err); ok && strings.HasSuffix(e.Detail, "Connection refused") {
				return nil, port.ErrRefused
			}
			if err == nil || !status.Conn.Lost() {
				return conn, err
			}
		}
		if status.Phase == machine.NeedsUser {
			return nil, port.ErrNoNetwork
		}
		select {
		case <-changed:
		case <-patience:
			return nil, port.ErrNoNetwork
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
