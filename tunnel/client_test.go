package tunnel

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// A countingTransport has a server that speaks only when a test says so.
type countingTransport struct {
	transport
	received atomic.Int64
	closed   chan struct{}
	closing  atomic.Bool
}

func (c *countingTransport) Received() int64 { return c.received.Load() }

func (c *countingTransport) Wait() error {
	<-c.closed
	return nil
}

func (c *countingTransport) Close() error {
	if !c.closing.Swap(true) {
		close(c.closed)
	}
	return nil
}

func TestAProbeThatIsSlowToReturnAfterItsAnswerCostsNoConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, timing := &countingTransport{closed: make(chan struct{})}, DefaultTiming()
		c := newClient("login", server)
		defer c.close()
		c.keepAlive(timing, func() {
			server.received.Add(1)
			time.Sleep(2 * timing.Keepalive)
		})
		time.Sleep(time.Hour)
		require.NoError(t, c.err())
	})
}
