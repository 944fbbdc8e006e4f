package tunnel

import (
	"errors"

	"nbferry/tunnel/internal/dialogue"
	"nbferry/tunnel/internal/shell"
)

var (
	errSessionPushes = errors.New("the shell has ended, and a new one would need a second factor")
	errPushMissed    = errors.New("the server gave no shell, as when a push is not approved")
)

// judgeShell looks for a second factor in front of a shell whose start has just succeeded or failed.
// With "ForceCommand login_duo" each session sends a push, and says nothing of it.
func (c *Conn) judgeShell(sh *shell.Shell, printed string, err error) {
	arrival := sh.Arrival()
	signs := arrival.Took >= c.timing.Approval+c.linkTime || dialogue.Pushed(printed)
	switch {
	case err == nil:
		// With no forced command, what is slow is the user's own start-up files.
		if arrival.Forced && (signs || arrival.HasLoginDuo) {
			c.sessionPushes.Store(true)
		}
	case c.Err() != nil:
		return
	case arrival.Reached || c.hadShell.Load():
	case dialogue.Pushed(printed), signs && errors.Is(err, shell.ErrEnded) && !dialogue.CannotFork(printed):
		c.sessionPushes.Store(true)
		defer c.login.end(&Error{Kind: NoShell, Hop: c.login.hop, Detail: printed, Err: errPushMissed})
	case !errors.Is(err, shell.ErrEnded):
		// A start that hangs, as on a stalled home folder, shows nothing either way.
		return
	}
	c.hadShell.Store(c.hadShell.Load() || err == nil)
	c.shellTried.Store(true)
}

// ShellTried reports whether the server has been seen to give or refuse a shell. Until then Unattended may yet turn false.
func (c *Conn) ShellTried() bool { return c.shellTried.Load() }

// MissedPush is an Error of kind NoShell if the connection has ended because a session's second factor failed, and otherwise nil.
func (c *Conn) MissedPush() error {
	if cause := errors.Unwrap(c.Err()); errors.Is(cause, errPushMissed) {
		return cause
	}
	return nil
}
