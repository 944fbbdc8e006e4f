// Package shell runs scripts, one at a time, in a login shell that lasts as long as its SSH session.
// It knows nothing of what they do.
package shell

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"nbferry/tunnel/internal/link"
)

var (
	//go:embed login.sh
	loginScript string
	//go:embed serve.sh
	serveScript string
)

const (
	// MaxScript and MaxOutput are in bytes. MaxOutput holds for stdout and for stderr.
	MaxScript = 3 << 19
	MaxOutput = 4 << 20

	// Command is what the session runs. It means the same to sh, zsh, tcsh and fish, having no "!",
	// backslash or line break. It announces itself, skips blank lines and runs the first other line.
	Command       = `exec bash --norc -c 'echo "<$0>"; p=; until [ -n "$p" ]; do IFS= read -r p || exit; done; eval "$p"' ` + hello
	hello         = "nbferry-is-listening"
	enterInterval = 200 * time.Millisecond
)

var (
	ErrEnded    = errors.New("the shell ended")
	ErrOverflow = fmt.Errorf("the command printed more than %d MB", MaxOutput>>20)
	ErrScript   = errors.New("the script has a NUL byte or is larger than 1.5 MB")
)

// A Result is a script's answer, or as much of it as came before an error.
type Result struct {
	Stdout, Stderr []byte
	Exit           int
}

// A StartInfo says what ran before the shell, and how long that took.
type StartInfo struct {
	// Reached is set if Command ran. Took is the time until then, or until the session failed.
	Reached bool
	Took    time.Duration
	// Forced is set if the server runs a command of its own first, and HasLoginDuo if it then also
	// has Duo's program for that. Both are known only of a shell that has started.
	Forced, HasLoginDuo bool
}

// A Shell is bash on the far side of a session channel.
type Shell struct {
	channel       ssh.Channel
	turn          chan struct{}
	ended         chan struct{}
	end           func()
	workers       sync.WaitGroup
	startupOutput link.Tail
	pinged        bool
	sending       sync.Mutex
	opened        time.Time
	start         StartInfo

	mu       sync.Mutex
	out, err frame
	ready    bool
	changed  chan struct{}
}

// New takes over a session channel. Start comes next, and Close in the end. A shell
// that is to be pinged drops NUL bytes from stderr, as they are the replies.
func New(channel ssh.Channel, requests <-chan *ssh.Request, pinged bool) *Shell {
	s := &Shell{channel: channel, pinged: pinged, opened: time.Now(), turn: make(chan struct{}, 1), ended: make(chan struct{}), changed: make(chan struct{}, 1)}
	s.end = sync.OnceFunc(func() { close(s.ended) })
	s.expect(hello)
	var streams sync.WaitGroup
	streams.Go(func() { s.pump(channel, &s.out) })
	streams.Go(func() { s.pump(channel.Stderr(), &s.err) })
	s.workers.Go(func() {
		exited := false
		for r := range requests {
			_ = r.Reply(false, nil) // fails only once the channel has closed
			if exited = r.Type == "exit-status" || r.Type == "exit-signal"; exited {
				break
			}
		}
		if exited {
			// Output may still come, but a daemon from a start-up file could hold the channel for ever.
			defer time.AfterFunc(time.Second, s.Abandon).Stop()
			ssh.DiscardRequests(requests)
		}
		streams.Wait()
		s.end()
	})
	return s
}

func (s *Shell) pump(stream io.Reader, f *frame) {
	buf := make([]byte, 32<<10)
	for {
		n, err := stream.Read(buf)
		data := buf[:n]
		if s.pinged && f == &s.err {
			data = bytes.ReplaceAll(data, []byte{0}, nil)
		}
		s.mu.Lock()
		f.feed(data)
		if !s.ready {
			_, _ = s.startupOutput.Write(data)
		}
		s.mu.Unlock()
		select {
		case s.changed <- struct{}{}:
		default:
		}
		if err != nil {
			return
		}
	}
}

func (s *Shell) expect(mark string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.out, s.err = newFrame(mark, MaxOutput), newFrame(mark, MaxOutput)
}

// await returns once the frames satisfy done.
func (s *Shell) await(ctx context.Context, done func() bool) error {
	for {
		s.mu.Lock()
		ok := done()
		s.mu.Unlock()
		if ok {
			return nil
		}
		select {
		case <-s.changed:
		case <-s.ended:
			return ErrEnded
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Start returns once the start-up files have run or failed, with what they printed.
func (s *Shell) Start(ctx context.Context) (string, error) {
	defer context.AfterFunc(ctx, s.Abandon)()
	ready := "nbferry-" + rand.Text()
	err := s.runCommand(ctx)
	s.start = StartInfo{Reached: err == nil, Took: time.Since(s.opened)}
	if err == nil {
		s.expect(ready)
		s.send(fmt.Appendf(nil, "export NBFERRY_READY='%s' NBFERRY_SERVE=$'%s'; eval $'%s'\n", ready, escape(serveScript), escape(loginScript)))
		err = s.await(ctx, func() bool { return s.out.ended })
	}
	printed := strings.TrimSpace(strings.ReplaceAll(s.startupOutput.String(), "<"+hello+">", ""))
	if err != nil {
		return printed, cmp.Or(ctx.Err(), err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ready = true
	s.start.Forced = bytes.Contains(s.out.output(), []byte("forced"))
	s.start.HasLoginDuo = bytes.Contains(s.out.output(), []byte("login_duo"))
	return printed, nil
}

// StartInfo may be called once Start has returned.
func (s *Shell) StartInfo() StartInfo { return s.start }

// runCommand gets past the account's own shell. Its start-up files share our stdin, so it presses Enter for them.
func (s *Shell) runCommand(ctx context.Context) error {
	ok, err := s.channel.SendRequest("exec", true, ssh.Marshal(struct{ Command string }{Command}))
	if err == nil && !ok {
		return errors.New("the server does not run commands")
	}
	for ctx.Err() == nil {
		s.send([]byte("\n"))
		pause, cancel := context.WithTimeout(ctx, enterInterval)
		err := s.await(pause, func() bool { return s.out.begun })
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
	return ctx.Err()
}

// send fails only on a closed channel, which ends the shell and so every wait.
func (s *Shell) send(p []byte) {
	s.sending.Lock()
	defer s.sending.Unlock()
	_, _ = s.channel.Write(p)
}

// Run waits for its turn and runs a script, for at most limit if ctx has no
// deadline. A script that is given up is killed, with all that it has not detached.
func (s *Shell) Run(ctx context.Context, script string, limit time.Duration) (Result, error) {
	if len(script) > MaxScript || strings.ContainsRune(script, 0) {
		return Result{}, ErrScript
	}
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	select {
	case s.turn <- struct{}{}:
	case <-s.ended:
		return Result{}, ErrEnded
	case <-ctx.Done():
		return Result{}, ctx.Err()
	}
	began := time.Now()
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}

	mark, body := rand.Text(), escape(script)
	s.expect(mark)
	lastVerb := make(chan string, 1)
	// A request is always sent whole, even after its caller has left. Close waits for this by taking the turn.
	go func() {
		s.send(append(fmt.Appendf(nil, "run %s %d\n", mark, len(body)), body...))
		s.send([]byte(<-lastVerb))
		<-s.turn
	}()
	err := s.await(ctx, func() bool { return s.out.ended && s.err.ended || s.out.overflowed || s.err.overflowed })

	s.mu.Lock()
	out, errs := s.out, s.err
	s.mu.Unlock()
	s.expect(rand.Text())
	if out.overflowed || errs.overflowed {
		err = ErrOverflow
	}
	if err == nil {
		lastVerb <- "done\n"
		return Result{out.output(), errs.output(), out.status}, nil
	}
	lastVerb <- "kill\n"
	if !out.begun && time.Since(began) >= limit {
		s.end() // bash itself is stuck, not the script
	}
	return Result{out.output(), errs.output(), -1}, err
}

// Ping has a started shell send a byte, even while a script runs. It does not wait for that.
func (s *Shell) Ping() { s.send([]byte("ping\n")) }

// Ended is closed once the shell is of no more use.
func (s *Shell) Ended() <-chan struct{} { return s.ended }

// Abandon ends the shell without waiting for the server.
func (s *Shell) Abandon() {
	s.end()
	s.channel.Close()
}

// Close returns when the server has closed the session, or the connection is gone.
func (s *Shell) Close() {
	s.Abandon()
	s.workers.Wait()
	s.turn <- struct{}{}
}
