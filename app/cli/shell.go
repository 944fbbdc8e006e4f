package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"nbferry/app/internal/session"
	"nbferry/notebook/console"
)

// sizeInterval is how often the window's size is looked at, as Windows has no signal for a change.
const sizeInterval = 200 * time.Millisecond

func (in *invocation) shell() *cobra.Command {
	return in.sessionCommand("shell", func(ctx context.Context, service *session.Service, s session.Session) error {
		c := newConsole(in, s)
		defer c.close()
		code, err := service.Shell(ctx, in.caller(nil), s.ID, c.terminal, c)
		if err == nil && code != 0 {
			return exitCode(code)
		}
		return err
	})
}

// A userConsole is the command's own streams, as a shell's. It leaves them alone until
// the shell is there, since a sign-in may have questions to ask first.
type userConsole struct {
	in      *invocation
	session session.Session
	// keyboard is nil unless stdin is a terminal.
	keyboard *os.File
	terminal console.Terminal

	begin   sync.Once
	restore func()
	typed   chan []byte
	closed  chan struct{}
}

func newConsole(in *invocation, s session.Session) *userConsole {
	c := &userConsole{in: in, session: s, typed: make(chan []byte), closed: make(chan struct{}), restore: func() {}}
	if stdin, ok := in.Stdin.(*os.File); ok && term.IsTerminal(int(stdin.Fd())) {
		c.keyboard = stdin
		c.terminal = console.Terminal{Type: cmp.Or(os.Getenv("TERM"), "xterm-256color"), Size: c.size()}
	}
	return c
}

// size asks each stream in turn: any may be redirected, and Windows tells it only of an output.
func (c *userConsole) size() console.Size {
	for _, stream := range []io.Writer{c.keyboard, c.in.Stdout, c.in.Stderr} {
		if file, ok := stream.(*os.File); ok {
			if columns, rows, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
				return console.Size{Rows: uint16(rows), Columns: uint16(columns)}
			}
		}
	}
	return console.Size{Rows: 24, Columns: 80}
}

func (c *userConsole) open() {
	if c.session.Request.Container+c.session.Request.Dockerfile != "" {
		c.in.out.note(say("shell.outside-container"))
	}
	if c.keyboard != nil {
		c.in.out.note(say("shell.welcome", "ID", string(c.session.ID)))
		fd := int(c.keyboard.Fd())
		if before, err := term.MakeRaw(fd); err == nil {
			plain := obeyEscapes(c.in.Stdout)
			c.restore = func() { plain(); _ = term.Restore(fd, before) }
		}
	}
	// A read cannot be interrupted on every system, so the last one ends with the process.
	go func() {
		defer close(c.typed)
		for {
			keys := make([]byte, 32<<10)
			n, err := c.in.Stdin.Read(keys)
			select {
			case c.typed <- keys[:n]:
			case <-c.closed:
				return
			}
			if err != nil {
				return
			}
		}
	}()
}

func (c *userConsole) close() {
	close(c.closed)
	c.restore()
}

// Read implements console.Console.
func (c *userConsole) Read(ctx context.Context) (in console.Input, _ error) {
	c.begin.Do(c.open)
	for len(in.Keys) == 0 && !in.End && in.Size == (console.Size{}) {
		select {
		case keys, more := <-c.typed:
			in.Keys, in.End = keys, !more
		case in.Keys = <-c.in.terminal.typed: // the read of a question that was withdrawn
		case <-time.After(sizeInterval):
		case <-ctx.Done():
			return in, ctx.Err()
		}
		if c.keyboard == nil {
			continue
		}
		if size := c.size(); size != c.terminal.Size {
			c.terminal.Size, in.Size = size, size
		}
	}
	return in, nil
}

// Write implements console.Console.
func (c *userConsole) Write(out console.Output) (err error) {
	if c.begin.Do(c.open); out.Errors {
		_, err = c.in.Stderr.Write(out.Data)
	} else {
		_, err = c.in.Stdout.Write(out.Data)
	}
	return err
}
