package link

import "time"

// A ReplyClock times a server's replies, to notice a second factor that asks no question. Before
// OpenSSH 10.3 its messages come only afterwards, and one behind RADIUS or LDAP has none.
type ReplyClock struct {
	// Asked is when the last request was sent.
	Asked time.Time
	// RoundTrip is the quicker of the key exchange and the first request. Each
	// takes at least the round trip that any later reply does, and no person.
	RoundTrip time.Duration
	// KeyExchange is how long the key exchange took, with whatever a ProxyCommand did before it.
	KeyExchange time.Duration
	replies     int
}

// Stop returns how much longer than a round trip the server has taken.
func (c *ReplyClock) Stop() time.Duration {
	took := time.Since(c.Asked)
	c.Asked = time.Now()
	switch c.replies++; c.replies {
	case 1:
		c.RoundTrip, c.KeyExchange = took, took
	case 2:
		c.RoundTrip = min(c.RoundTrip, took)
	default:
		return took - c.RoundTrip
	}
	return 0
}
