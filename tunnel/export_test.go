package tunnel

import (
	"context"
	"net"
	"time"
)

// DialWith has a sign-in use dial in the place of TCP.
func (o *Options) DialWith(dial func() net.Conn) {
	o.dialTCP = func(context.Context, string, time.Duration) (net.Conn, error) { return dial(), nil }
}
