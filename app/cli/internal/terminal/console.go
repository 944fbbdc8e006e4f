package terminal

import (
	"cmp"
	"context"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"nbferry/app/internal/session"
	"nbferry/notebook/console"
)

// sizeInterval is how often the window's size is checked, as Windows has no signal for a change.
const sizeInterval = 200 * time.Millisecond

// A Console connects the command's streams to a remote shell. It leaves them alone until
// the shell is there, since a sign-in may have questions to ask first.
type Console struct {
	tty     *Terminal
	session session.Session
	// keyboard is nil unless stdin is a terminal.
	keyboard *os.File
	// Remote describes the terminal that the shell is to get.
	Remote console.Terminal

	begin   sync.Once
	restore func()
	typed   chan []byte
	closed  chan struct{}
}

// NewConsole returns a Console for a shell in s. It must be closed.
func (t *Terminal) NewConsole(s session.Session) *Console {
	c := &Console{tty: t, session: s, typed: make(chan []byte), closed: make(chan struct{}), restore: func() {}}
	if stdin, ok := t.stdin.(*os.File); ok && term.IsTerminal(int(stdin.Fd())) {
		c.keyboard = stdin
		c.Remote = console.Terminal{Type: cmp.Or(os.Getenv("TERM"), "xterm-256color"), Size: c.size()}
	}
	return c
}

// size asks each stream in turn: any may be redirected, and Windows tells it only of an output.
func (c *Console) size() console.Size {
	for _, stream := range []io.Writer{c.keyboard, c.tty.out.Stdout, c.tty.out.Stderr} {
		if file, ok := stream.(*os.File); ok {
			if columns, rows, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
				return console.Size{Rows: uint16(rows), Columns: uint16(columns)}
			}
		}
	}
	return console.Size{Rows: 24, Columns: 80}
}

func (c *Console) open() {
	if c.session.Request.InContainer() {
		c.tty.out.Say("shell.outside-container")
	}
	if c.keyboard != nil {
		c.tty.out.Say("shell.welcome", "ID", string(c.session.ID))
		fd := int(c.keyboard.Fd())
		if before, err := term.MakeRaw(fd); err == nil {
			plain := obeyEscapes(c.tty.out.Stdout)
			c.restore = func() { plain(); _ = term.Restore(fd, before) }
		}
	}
	// A read cannot be interrupted on every system, so the last one ends with the process.
	typed := c.typed
	go func() {
		defer close(typed)
		for {
			keys := make([]byte, 32<<10)
			n, err := c.tty.stdin.Read(keys)
			select {
			case typed <- keys[:n]:
			case <-c.closed:
				return
			}
			if err != nil {
				return
			}
		}
	}()
}

// Close restores the terminal.
func (c *Console) Close() {
	close(c.closed)
	c.restore()
}

// Read implements console.Console.
func (c *Console) Read(ctx context.Context) (in console.Input, _ error) {
	c.begin.Do(c.open)
	for len(in.Keys) == 0 && !in.End && in.Size == (console.Size{}) {
		select {
		case keys, more := <-c.typed:
			if in.Keys, in.End = keys, !more; in.End {
				c.typed = nil
			}
		case in.Keys = <-c.tty.typed: // the read of a prompt that was cancelled
		case <-time.After(sizeInterval):
		case <-ctx.Done():
			return in, ctx.Err()
		}
		if c.keyboard == nil {
			continue
		}
		if size := c.size(); size != c.Remote.Size {
			c.Remote.Size, in.Size = size, size
		}
	}
	return in, nil
}

// Write implements console.Console.
func (c *Console) Write(out console.Output) (err error) {
	if c.begin.Do(c.open); out.Errors {
		_, err = c.tty.out.Stderr.Write(out.Data)
	} else {
		_, err = c.tty.out.Stdout.Write(out.Data)
	}
	return err
}
