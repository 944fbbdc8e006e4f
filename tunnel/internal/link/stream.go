// Package link provides the byte streams that SSH runs over: TCP, a
// ProxyCommand, and a wrapper that notices what a stream does. It knows nothing of hosts or sign-ins.
package link

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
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

const maxGreeting = 4096

// Watched is a connection that remembers what the SSH library does not pass on:
// what came before the version line, how many bytes have come and gone, and how the stream ended.
type Watched struct {
	net.Conn
	onEnd func()
	sent  atomic.Int64

	mu       sync.Mutex
	greeting []byte
	received int64
	err      error
}

// Watch wraps conn, for SSH to run over. onEnd is called when a read fails.
func Watch(conn net.Conn, onEnd func()) *Watched {
	// That SSH paces its own transfers. To hold all of it back would delay its answers and its keepalive too.
	if outer, nested := conn.(*Channel); nested {
		outer.pacer.Store(nil)
	}
	return &Watched{Conn: conn, onEnd: onEnd}
}

func (w *Watched) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	w.mu.Lock()
	w.received += int64(n)
	w.greeting = append(w.greeting, p[:min(n, maxGreeting-len(w.greeting))]...)
	if w.err == nil {
		w.err = err
	}
	w.mu.Unlock()
	if err != nil {
		w.onEnd()
	}
	return n, err
}

func (w *Watched) Write(p []byte) (int, error) {
	w.sent.Add(int64(len(p)))
	return w.Conn.Write(p)
}

// Sent counts the bytes written so far, with those of a write that is still waiting.
func (w *Watched) Sent() int64 { return w.sent.Load() }

// Received counts the bytes read so far.
func (w *Watched) Received() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.received
}

// Err is the first error from a read.
func (w *Watched) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// Greeting is the text that came before the SSH version line, or in place of it.
func (w *Watched) Greeting() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	text, _, _ := bytes.Cut(append([]byte("\n"), w.greeting...), []byte("\nSSH-"))
	return string(bytes.TrimSpace(text))
}

// A Tail keeps the last few kilobytes written to it, for an error message.
type Tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	const keep = 8192
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p[max(0, len(p)-keep):]...)
	t.text = t.text[max(0, len(t.text)-keep):]
	return len(p), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(bytes.TrimSpace(t.text))
}

// Broken reports whether err is the end of a stream, rather than a protocol error.
func Broken(err error) bool {
	_, network := errors.AsType[*net.OpError](err)
	_, pipe := errors.AsType[*fs.PathError](err)
	return network || pipe || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.ErrClosedPipe)
}

// A Command is a connection to the standard input and output of a ProxyCommand.
type Command struct {
	// Stderr is complete once Close has returned.
	Stderr Tail

	cmd     *exec.Cmd
	kill    func()
	in, out *os.File
	closing sync.Once
}

// Start runs a command line as the system's OpenSSH would.
func Start(line string, environ []string) (*Command, error) {
	cmd, err := commandOf(line, environ)
	if err != nil {
		return nil, err
	}
	stdin, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	out, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	defer stdout.Close()

	c := &Command{cmd: cmd, in: in, out: out}
	c.cmd.Env, c.cmd.WaitDelay = environ, time.Second
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr = stdin, stdout, &c.Stderr
	if c.kill, err = startTree(cmd); err != nil {
		return nil, errors.Join(err, in.Close(), out.Close())
	}
	return c, nil
}

func (c *Command) Read(p []byte) (int, error)  { return c.out.Read(p) }
func (c *Command) Write(p []byte) (int, error) { return c.in.Write(p) }

// Close ends the command and waits for it.
func (c *Command) Close() error {
	c.closing.Do(func() {
		c.kill()
		c.in.Close()
		c.out.Close()
		_ = c.cmd.Wait() // it was killed
	})
	return nil
}

func (c *Command) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (c *Command) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (c *Command) SetDeadline(time.Time) error      { return os.ErrNoDeadline }
func (c *Command) SetReadDeadline(time.Time) error  { return os.ErrNoDeadline }
func (c *Command) SetWriteDeadline(time.Time) error { return os.ErrNoDeadline }
