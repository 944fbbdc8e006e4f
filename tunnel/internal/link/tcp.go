// Package link provides the byte streams that SSH runs over: TCP, a
// ProxyCommand, and a wrapper that notices what a stream does. It knows nothing of hosts or sign-ins.
package link

import (
	"context"
	"net"
	"sync"
	"time"
)

// An attempt other than the first is dropped after this many intervals.
const overlap = 6

// TCP connects to addr. While nothing answers it starts afresh at every interval,
// because the kernel and the resolver soon wait many seconds between their own retries.
func TCP(ctx context.Context, addr string, interval time.Duration) (net.Conn, error) {
	type outcome struct {
		conn net.Conn
		err  error
	}
	outcomes := make(chan outcome)
	var attempts sync.WaitGroup
	defer attempts.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	tick := time.NewTicker(interval)
	defer tick.Stop()
	for round := 0; ; round++ {
		attempts.Go(func() {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			if round > 0 {
				defer time.AfterFunc(overlap*interval, cancel).Stop()
			}
			conn, err := attempt(ctx, addr, round)
			if ctx.Err() == nil {
				select {
				case outcomes <- outcome{conn, err}:
					return
				case <-ctx.Done():
				}
			}
			if conn != nil {
				conn.Close()
			}
		})
		select {
		case o := <-outcomes:
			return o.conn, o.err
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-tick.C:
		}
	}
}

// attempt begins with another of the name's addresses at each round, so that a dead one costs a single interval.
func attempt(ctx context.Context, addr string, round int) (net.Conn, error) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, err
	}
	// A shared resolver would join this lookup to the one that is stuck.
	ips, err := new(net.Resolver).LookupIPAddr(ctx, host)
	for i := range ips {
		var conn net.Conn
		ip := ips[(round+i)%len(ips)]
		if conn, err = new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(ip.String(), port)); err == nil {
			return conn, nil
		}
	}
	return nil, err
}
