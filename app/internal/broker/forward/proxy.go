package forward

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
	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/tunnel"
)

// Proxies are the SOCKS proxies that are on, one at most for each cluster's name.
// They are not stored: one that outlived a reboot would be forgotten.
type Proxies struct {
	Loopback port.Loopback
	Timing   *timing.Timing
	// Changed is called when View may have changed. Go runs a proxy, and is false once the broker has quit.
	Changed func()
	Go      func(func()) bool

	// switching is held while one is switched on or off.
	switching sync.Mutex
	// on has each *proxy by its cluster's name in lower case.
	on sync.Map
}

type proxy struct {
	cluster *cluster.Cluster
	socks   *port.SOCKS
	end     context.CancelFunc
	// done closes once its port is free and it is off the list.
	done chan struct{}
}

// View lists them by cluster.
func (p *Proxies) View() (all []session.Proxy) {
	for _, one := range p.on.Range {
		all = append(all, one.(*proxy).view())
	}
	slices.SortFunc(all, func(a, b session.Proxy) int { return cmp.Compare(a.Cluster, b.Cluster) })
	return all
}

func (p *proxy) view() session.Proxy {
	address := port.Address(p.socks.Number())
	status, _ := p.cluster.Status()
	states := map[machine.ConnectionPhase]session.State{machine.Connected: session.Ready, machine.Disconnected: session.Reconnecting, machine.NeedsUser: session.NeedsSignIn}
	return session.Proxy{
		Cluster: p.cluster.Settings().Name, LocalPort: p.socks.Number(), Address: address, URL: "socks5h://" + address, State: states[status.Phase],
	}
}

// Start switches a cluster's proxy on, at localPort unless that is 0. It lasts until Stop, or the end of the cluster's life.
func (p *Proxies) Start(on *cluster.Cluster, localPort int) (session.Proxy, error) {
	p.switching.Lock()
	defer p.switching.Unlock()
	name := strings.ToLower(on.Settings().Name)
	if found, exists := p.on.Load(name); exists {
		old := found.(*proxy)
		switch current := old.view(); {
		case localPort != 0 && localPort != current.LocalPort:
			return session.Proxy{}, session.ProxyElsewhere.About(current.Address, "")
		case old.cluster == on:
			return current, nil
		}
		// The cluster has been given another address.
		localPort = old.socks.Number()
		old.stop()
	}
	socks, err := port.ListenSOCKS(p.Loopback, localPort, func(ctx context.Context, address string) (net.Conn, error) { return p.dial(ctx, on, address) })
	switch {
	case err != nil && localPort != 0:
		return session.Proxy{}, session.PortTaken.About(strconv.Itoa(localPort), err.Error())
	case err != nil:
		return session.Proxy{}, session.NewProblem(session.NoLocalPort, nil, err.Error())
	}
	ctx, end := context.WithCancel(on.Life)
	started := &proxy{cluster: on, socks: socks, end: end, done: make(chan struct{})}
	p.on.Store(name, started)
	if !p.Go(func() { p.run(ctx, name, started) }) {
		p.run(ctx, name, started)
		return session.Proxy{}, session.BrokerQuit.Problem()
	}
	return started.view(), nil
}

// run keeps the cluster connected and shows each change of that, until ctx ends.
func (p *Proxies) run(ctx context.Context, name string, one *proxy) {
	defer close(one.done)
	defer one.cluster.KeepConnected()()
	for ctx.Err() == nil {
		_, changed := one.cluster.Status()
		p.Changed()
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	one.socks.Close()
	p.on.Delete(name)
	p.Changed()
}

// Stop does nothing unless the cluster of that name has a proxy.
func (p *Proxies) Stop(name string) {
	p.switching.Lock()
	defer p.switching.Unlock()
	if found, exists := p.on.Load(strings.ToLower(name)); exists {
		found.(*proxy).stop()
	}
}

func (p *proxy) stop() {
	p.end()
	<-p.done
}

// dial connects from the login node. It rides out a short outage, but not one that needs a person.
func (p *Proxies) dial(ctx context.Context, on *cluster.Cluster, address string) (net.Conn, error) {
	for patience := time.After(p.Timing.Probe); ; {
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
