package session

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

	"nbferry/app/internal/session/port"
	"nbferry/app/internal/settings"
	"nbferry/tunnel"
)

// A Proxy is a SOCKS proxy into a cluster.
type Proxy struct {
	Cluster   string `json:"cluster"`
	LocalPort int    `json:"local_port"`
	// Address is the local one, as HOST:PORT. URL has the scheme that leaves names to the proxy.
	Address string `json:"address"`
	URL     string `json:"url"`
	// State is ready, reconnecting or needs-sign-in.
	State State `json:"state"`
}

// proxies are those that are on. They are not stored: one that outlived a reboot would be forgotten, and open.
type proxies struct {
	// switching is held while one is switched on or off.
	switching sync.Mutex
	// on is guarded by the broker's mu.
	on []*proxy
}

type proxy struct {
	cluster string
	link    *link
	socks   *port.SOCKS
	end     context.CancelFunc
	// done closes once its port is free and it is off the list.
	done chan struct{}
}

func (p *proxies) view() (all []Proxy) {
	for _, one := range p.on {
		all = append(all, one.view())
	}
	slices.SortFunc(all, func(a, b Proxy) int { return cmp.Compare(a.Cluster, b.Cluster) })
	return all
}

func (p *proxy) view() Proxy {
	address := localAddress(p.socks.Number())
	states := map[linkPhase]State{linkUp: Ready, linkDown: Reconnecting, linkNeedsPerson: NeedsSignIn}
	return Proxy{
		Cluster: p.cluster, LocalPort: p.socks.Number(), Address: address, URL: "socks5h://" + address,
		State: states[p.link.status.get().phase],
	}
}

// Proxy implements Service.
func (b *Broker) Proxy(ctx context.Context, caller Caller, cluster settings.Cluster, localPort int) (Proxy, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	if err := checkPortNumber(cmp.Or(localPort, 1)); err != nil {
		return Proxy{}, err
	}
	l, err := c.linkTo(cluster)
	if err != nil {
		return Proxy{}, err
	}
	if err := c.use(l, func(conn *connection) error { return conn.CheckForwarding(c.ctx) }); err != nil {
		return Proxy{}, err
	}
	b.proxies.switching.Lock()
	defer b.proxies.switching.Unlock()
	if p := b.proxyOf(cluster.Name); p != nil {
		on := p.view()
		switch {
		case localPort != 0 && localPort != on.LocalPort:
			return Proxy{}, problemAbout(proxyElsewhere, on.Address, "")
		case p.link == l:
			return on, nil
		}
		// The cluster has been given another address.
		p.stop()
		localPort = on.LocalPort
	}
	return b.beginProxy(l, localPort)
}

func (b *Broker) beginProxy(l *link, localPort int) (Proxy, error) {
	socks, err := port.ListenSOCKS(localPort, l.reach)
	switch {
	case err != nil && localPort != 0:
		return Proxy{}, problemAbout(portTaken, strconv.Itoa(localPort), err.Error())
	case err != nil:
		return Proxy{}, NewProblem(noLocalPort, nil, err.Error())
	}
	ctx, end := context.WithCancel(l.life)
	p := &proxy{cluster: l.cluster.get().Name, link: l, socks: socks, end: end, done: make(chan struct{})}
	b.listProxy(p, true)
	run := func() {
		p.follow(ctx)
		socks.Close()
		b.listProxy(p, false)
		close(p.done)
	}
	if !b.spawn(run) {
		run()
		return Proxy{}, problem(brokerQuit)
	}
	b.spawn(func() { l.keepUp(ctx) })
	return p.view(), nil
}

// StopProxy implements Service.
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

// listProxy puts a proxy into the snapshot as it stands now, or takes it out.
func (b *Broker) listProxy(p *proxy, shown bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.proxies.on = slices.DeleteFunc(b.proxies.on, func(other *proxy) bool { return other == p }); shown {
		b.proxies.on = append(b.proxies.on, p)
	}
	b.publish()
}

// follow shows each change of the link, until ctx ends.
func (p *proxy) follow(ctx context.Context) {
	for ctx.Err() == nil {
		_, changed := p.link.status.watch()
		p.link.broker.listProxy(p, true)
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// keepUp connects again, by the link's own rules and at its pace, while no session has the link do so.
func (l *link) keepUp(ctx context.Context) {
	var pace redialPace
	var last *connection
	for t := &l.broker.timing; ctx.Err() == nil; {
		status, changed := l.status.watch()
		now := l.broker.clock.now()
		if pace.observe(now, t); last != nil && status.connection != last {
			pace.lost(last.since, now, t)
		}
		if last = status.connection; status.phase == linkDown && !l.wanted() && !now.Before(pace.next) {
			pace.tried(l.redial(), l.broker.clock.now(), t)
			continue
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(t.Tick):
		}
	}
}

// reach connects from the login node. It rides out a short outage, but not one that needs a person.
func (l *link) reach(ctx context.Context, address string) (net.Conn, error) {
	for patience := time.After(l.broker.timing.Probe); ; {
		status, changed := l.status.watch()
		if c := status.connection; c != nil {
			conn, err := c.Dial(ctx, address)
			// sshd gives the cause only in words.
			if e, ok := errors.AsType[*tunnel.Error](err); ok && strings.HasSuffix(e.Detail, "Connection refused") {
				return nil, port.ErrRefused
			}
			if err == nil || !c.lost() {
				return conn, err
			}
		}
		if status.phase == linkNeedsPerson {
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
