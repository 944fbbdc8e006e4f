package tunnel

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"nbferry/tunnel/internal/dialogue"
	"nbferry/tunnel/internal/shell"
)

// A Result is what a script printed, and its exit status.
type Result struct {
	Stdout, Stderr []byte
	Exit           int
}

// shells holds the connection's one session, and replaces it when it ends.
type shells struct {
	mu sync.Mutex
	// newest may be open before bash is started in it.
	newest  *shell.Shell
	current *shellStart
}

// A shellStart is shared by all who wait for it, and goes on when one of them gives up.
type shellStart struct {
	done  chan struct{}
	shell *shell.Shell
	err   error
}

func (s *shellStart) ended() bool {
	return isClosed(s.done) && (s.err != nil || isClosed(s.shell.Ended()))
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Run runs a bash script on the login node, in a subshell of one long-lived login
// shell, with no stdin. Scripts take turns. The text, at most 1.5 MB, is in no
// process's arguments and no file. A non-zero exit is not an error.
//
// A script is killed, with all that it has not detached by setsid, when ctx ends,
// when Timing.Run is up if ctx has no deadline, or when it has printed 4 MB to one
// stream. The Result then holds the output so far, and Exit is -1.
//
// Stderr may also hold what a background job of the start-up files prints meanwhile.
// Over a ControlMaster, NUL bytes are missing from it.
func (c *Conn) Run(ctx context.Context, script string) (Result, error) {
	sh, err := c.shell(ctx)
	if err != nil {
		return Result{Exit: -1}, err
	}
	result, err := sh.Run(ctx, script, c.timing.Run)
	if err == nil {
		return Result(result), nil
	}
	result.Exit = -1
	return Result(result), c.shellError(ctx, err, "")
}

// StartShell starts the login shell ahead of the first Run, and returns when that has succeeded or failed.
func (c *Conn) StartShell(ctx context.Context) error {
	_, err := c.shell(ctx)
	return err
}

func (c *Conn) shellError(ctx context.Context, err error, detail string) error {
	if errors.Is(err, shell.ErrEnded) {
		// Any server refuses this channel. Only a live connection brings the refusal.
		_, _, _ = c.login.open(ctx, "probe@nbferry", nil)
	}
	kind := NoShell
	switch {
	case dialogue.Expired(detail):
		kind = PasswordExpired
	case c.Err() != nil:
		return c.Err()
	case errors.Is(err, context.Canceled):
		kind = Cancelled
	case errors.Is(err, shell.ErrOverflow):
		kind = OutputTooLarge
	case errors.Is(err, shell.ErrScript):
		kind = ScriptRefused
	}
	return &Error{Kind: kind, Hop: c.login.hop, Err: err, Detail: detail}
}

func (c *Conn) shell(ctx context.Context) (*shell.Shell, error) {
	c.shells.mu.Lock()
	start := c.shells.current
	if start == nil || start.ended() {
		start = &shellStart{done: make(chan struct{})}
		c.shells.current = start
		c.login.spawn(func() {
			defer close(start.done)
			start.shell, start.err = c.startShell()
		})
	}
	c.shells.mu.Unlock()
	select {
	case <-start.done:
		return start.shell, start.err
	case <-c.Done():
		return nil, c.Err()
	case <-ctx.Done():
		return nil, c.shellError(ctx, ctx.Err(), "")
	}
}

func (c *Conn) startShell() (*shell.Shell, error) {
	ctx, cancel := context.WithTimeout(c.login.lifetime, c.timing.Connect+c.timing.Shell)
	defer cancel()
	c.shells.mu.Lock()
	sh := c.shells.newest
	c.shells.mu.Unlock()
	if c.sessionPushes.Load() {
		c.login.end(errSessionPushes)
		return nil, c.Err()
	}
	// Under MaxSessions 1 the server refuses until the last shell has left.
	for began := time.Now(); sh == nil || isClosed(sh.Ended()); {
		var err error
		sh, err = c.session(ctx)
		_, refused := errors.AsType[*ssh.OpenChannelError](err)
		if err != nil && (!refused || time.Since(began) > c.timing.Connect || pause(ctx, c.timing.Redial) != nil) {
			return nil, c.shellError(ctx, fmt.Errorf("the server gave no session: %w", err), "")
		}
	}
	ctx, cancelStart := context.WithTimeout(ctx, c.timing.Shell)
	defer cancelStart()
	printed, err := sh.Start(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("the start-up files did not finish within %v: %w", c.timing.Shell, err)
	}
	if err == nil {
		c.detectSessionPush(sh, printed, nil)
		return sh, nil
	}
	sh.Abandon()
	// This comes first, as it finds out whether it was the connection that ended.
	failure := c.shellError(ctx, err, printed)
	c.detectSessionPush(sh, printed, err)
	return nil, failure
}

// session opens a session, and makes it the newest.
func (c *Conn) session(ctx context.Context) (*shell.Shell, error) {
	channel, requests, err := c.login.open(ctx, "session", nil)
	if err != nil {
		return nil, err
	}
	sh := shell.New(channel, requests, c.overMaster())
	if !c.login.spawn(func() {
		<-sh.Ended()
		sh.Close()
	}) {
		sh.Close()
		return nil, c.Err()
	}
	c.shells.mu.Lock()
	defer c.shells.mu.Unlock()
	c.shells.newest = sh
	return sh, nil
}
