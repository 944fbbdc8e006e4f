package tunnel

import (
	"errors"

	"nbferry/tunnel/internal/dialogue"
	"nbferry/tunnel/internal/link"
	"nbferry/tunnel/internal/shell"
	"nbferry/tunnel/internal/sshconfig"
)

// noteReply notes that the server has replied. A slow reply to a key alone is only a busy
// server: second factors run in PAM's auth stack, which keys do not go through.
func (a *attempt) noteReply() {
	if a.clock.Stop() >= a.timing.Approval {
		a.waited = a.waited || a.step == sshconfig.Password || a.step == sshconfig.Interactive || dialogue.HasLink(a.stepMessages())
	}
}

func (a *attempt) stepMessages() string { return a.messages[a.stepStart:] }

// approved reports whether a step that has passed seems to have waited for a phone or a browser.
// The site's usual banner comes before any step that asks for something, so it does not count.
func (a *attempt) approved() bool { return a.waited || dialogue.Pushed(a.stepMessages()) }

// awaitsApproval is approved for a step in which the server has fallen silent.
func (a *attempt) awaitsApproval() bool {
	return dialogue.Pushed(a.stepMessages()) || dialogue.HasLink(a.stepMessages())
}

// proxyPushed reports whether a ProxyCommand, such as an ssh to a bastion, seems to have set off a second factor of its own.
func (a *attempt) proxyPushed() bool {
	command, proxied := a.stream.Conn.(*link.Command)
	if !proxied {
		return false
	}
	// An ssh waits for about this many such replies as it signs in and opens its channel.
	const replies = 5
	return dialogue.Pushed(command.Stderr.String()) || a.clock.KeyExchange >= a.timing.Approval+replies*a.clock.RoundTrip
}

var (
	errSessionPushes = errors.New("the shell has ended, and a new one would need a second factor")
	errPushMissed    = errors.New("the server gave no shell, as when a push is not approved")
)

// detectSessionPush looks for a second factor in front of a shell whose start has just succeeded or failed.
// With "ForceCommand login_duo" each session sends a push, and says nothing of it.
func (c *Conn) detectSessionPush(sh *shell.Shell, printed string, err error) {
	start := sh.StartInfo()
	looksLikePush := start.Took >= c.timing.Approval+c.roundTrip || dialogue.Pushed(printed)
	switch {
	case err == nil:
		// With no forced command, what is slow is the user's own start-up files.
		if start.Forced && (looksLikePush || start.HasLoginDuo) {
			c.sessionPushes.Store(true)
		}
	case c.Err() != nil:
		return
	case start.Reached || c.shellStarted.Load():
	case dialogue.Pushed(printed), looksLikePush && errors.Is(err, shell.ErrEnded) && !dialogue.CannotFork(printed):
		c.sessionPushes.Store(true)
		defer c.login.end(&Error{Kind: NoShell, Hop: c.login.hop, Detail: printed, Err: errPushMissed})
	case !errors.Is(err, shell.ErrEnded):
		// A start that hangs, as on a stalled home folder, shows nothing either way.
		return
	}
	c.shellStarted.Store(c.shellStarted.Load() || err == nil)
	c.sessionPushChecked.Store(true)
}

// SessionPushChecked reports whether the server has been seen to give or refuse a shell. Until then Unattended may yet turn false.
func (c *Conn) SessionPushChecked() bool { return c.sessionPushChecked.Load() }

// SessionPushErr is an Error of kind NoShell if the connection has ended because a session's second factor failed, and otherwise nil.
func (c *Conn) SessionPushErr() error {
	if cause := errors.Unwrap(c.Err()); errors.Is(cause, errPushMissed) {
		return cause
	}
	return nil
}
