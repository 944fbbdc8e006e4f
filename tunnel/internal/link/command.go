package link

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"sync"
	"time"
)

// A Command is a connection to the standard input and output of a ProxyCommand.
type Command struct {
	// Stderr is complete once Close has returned.
	Stderr Tail

	cmd     *exec.Cmd
	in, out *os.File
	closing sync.Once
}

// Start runs a command line in the system's shell.
func Start(line string, environ []string) (*Command, error) {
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

	c := &Command{cmd: shellCommand(line), in: in, out: out}
	c.cmd.Env, c.cmd.WaitDelay = environ, time.Second
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr = stdin, stdout, &c.Stderr
	if err := c.cmd.Start(); err != nil {
		return nil, errors.Join(err, in.Close(), out.Close())
	}
	return c, nil
}

func (c *Command) Read(p []byte) (int, error)  { return c.out.Read(p) }
func (c *Command) Write(p []byte) (int, error) { return c.in.Write(p) }

// Close ends the command and waits for it.
func (c *Command) Close() error {
	c.closing.Do(func() {
		kill(c.cmd.Process)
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
