package cluster

import (
	"context"
	"net"
	"strconv"
	"sync"
	"time"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/settings"
)

// earlyProbes are those of apps that are still starting. The agent holds their requests until the app listens, so
// the answers come as soon as the news that it does, and not three round trips after that.
type earlyProbes struct {
	mu sync.Mutex
	// Each channel gives one item if its probe has just passed, and is then closed.
	passed  map[probeTarget]chan struct{}
	workers sync.WaitGroup
}

// A probeTarget is all that a probe's result depends on.
type probeTarget struct {
	agentPath
	port        int
	base, token string
}

func targetOf(s machine.Server) probeTarget {
	return probeTarget{agentPath{s.Path, s.Agent}, s.At.Port, s.At.Base, s.Token}
}

// probeEarly does nothing if it has begun the same within Timing.Probe. It takes only the direct route, as the other is a sign-in.
func (c *Conn) probeEarly(life context.Context, server machine.Server, name settings.Scheduler) {
	server.Path = c.paths(life, server, name)[0]
	early, target, t := &c.early, targetOf(server), c.Cluster.config.Timing
	early.mu.Lock()
	defer early.mu.Unlock()
	if server.Path.Route != settings.RouteDirect || early.passed[target] != nil {
		return
	}
	if early.passed == nil {
		early.passed = map[probeTarget]chan struct{}{}
	}
	passed := make(chan struct{})
	early.passed[target] = passed
	early.workers.Go(func() {
		ctx, cancel := context.WithTimeout(life, t.Probe)
		defer cancel()
		if c.probeOnceListening(ctx, server) == nil {
			select {
			case passed <- struct{}{}:
			case <-time.After(t.SlowPoll):
			case <-life.Done():
			}
		}
		close(passed)
		<-ctx.Done()
		early.mu.Lock()
		defer early.mu.Unlock()
		delete(early.passed, target)
	})
}

func (c *Conn) probeOnceListening(ctx context.Context, server machine.Server) error {
	at := *server.At
	at.OwnPort = true
	return server.App.Probe(ctx, func(ctx context.Context) (net.Conn, error) {
		raw, err := c.dialDirect(ctx, net.JoinHostPort(server.Path.Host, strconv.Itoa(server.Agent.Port)), true)
		if err != nil {
			return nil, err
		}
		return c.AgentAwait(ctx, raw, server.Agent, at.Port)
	}, at, server.Token)
}

// passedEarly reports whether this very probe has just passed, or does in a moment. A failure says nothing: the app may not have been up.
func (c *Conn) passedEarly(server machine.Server) bool {
	c.early.mu.Lock()
	passed := c.early.passed[targetOf(server)]
	c.early.mu.Unlock()
	if passed == nil {
		return false
	}
	select {
	case _, ok := <-passed:
		return ok
	case <-time.After(c.Cluster.config.Timing.FastPoll):
		return false
	}
}
