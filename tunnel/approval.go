package tunnel

import (
	"time"

	"nbferry/tunnel/internal/dialogue"
	"nbferry/tunnel/internal/link"
	"nbferry/tunnel/internal/sshconfig"
)

// A replyClock times a server's replies, to notice a second factor that asks no question. Before
// OpenSSH 10.3 its messages come only afterwards, and one behind RADIUS or LDAP has none.
type replyClock struct {
	// asked is when the server was last given the turn.
	asked time.Time
	// link is the quicker of the key exchange and the first request. Each
	// takes at least the round trip that any later reply does, and no person.
	link time.Duration
	// first is how long the key exchange took, with whatever a ProxyCommand did before it.
	first   time.Duration
	replies int
}

// stop returns how much longer than the link explains the server has taken.
func (c *replyClock) stop() time.Duration {
	took := time.Since(c.asked)
	c.asked = time.Now()
	switch c.replies++; c.replies {
	case 1:
		c.link, c.first = took, took
	case 2:
		c.link = min(c.link, took)
	default:
		return took - c.link
	}
	return 0
}

// replied notes that the server has spoken. A slow verdict on a key alone is only a busy
// server: second factors run in PAM's auth stack, which keys do not go through.
func (a *attempt) replied() {
	if a.clock.stop() >= a.timing.Approval {
		a.waited = a.waited || a.step == sshconfig.Password || a.step == sshconfig.Interactive || dialogue.HasLink(a.saidInStep())
	}
}

func (a *attempt) saidInStep() string { return a.said[a.heardBefore:] }

// approved reports whether a step that has passed seems to have waited for a phone or a browser.
// The site's standing banner comes before any step that asks for something, so it has no say.
func (a *attempt) approved() bool { return a.waited || dialogue.Pushed(a.saidInStep()) }

// awaitsApproval is approved for a step in which the server has fallen silent.
func (a *attempt) awaitsApproval() bool {
	return dialogue.Pushed(a.saidInStep()) || dialogue.HasLink(a.saidInStep())
}

// proxyPushed reports whether a ProxyCommand, such as an ssh to a bastion, seems to have set off a second factor of its own.
func (a *attempt) proxyPushed() bool {
	command, proxied := a.stream.Conn.(*link.Command)
	if !proxied {
		return false
	}
	// An ssh waits for about this many such replies as it signs in and opens its channel.
	const replies = 5
	return dialogue.Pushed(command.Stderr.String()) || a.clock.first >= a.timing.Approval+replies*a.clock.link
}
