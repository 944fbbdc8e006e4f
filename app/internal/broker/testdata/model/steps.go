package model

import (
	"context"
	"errors"
	"io"
	"net"
	"strconv"
	"strings"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/console"
	"nbferry/notebook/scheduler"
)

// This file has what runs beside a job's work.

// RunShell prints the job's id, and then what is typed. Like a plain server's shell, it outlives the job.
func (s site) RunShell(ctx context.Context, v notebook.ShellRequest, user console.Console) (int, error) {
	if err := do(ctx, s.conn, Shell, func() error { return nil }); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	for in, err := (console.Input{Keys: []byte(v.ID + "$ ")}), error(nil); err == nil; in, err = user.Read(ctx) {
		if err := user.Write(console.Output{Data: in.Keys}); in.End || err != nil {
			return ShellExit, err
		}
	}
	return 0, console.ErrCutOff
}

// ShellExit is the code of a shell whose input has ended.
const ShellExit = 7

const firstRelayPort = 50000

// OpenRelay gets the real client's end from package notebook, by answering its three scripts: open, which ends
// with the secret, state and close.
func (s site) OpenRelay(ctx context.Context, id, node string, port int) (*notebook.Relay, error) {
	if s.local {
		return nil, errors.ErrUnsupported
	}
	var scripts int
	var stop func()
	at := address{node, firstRelayPort}
	shell := func(ctx context.Context, script string) (scheduler.Output, error) {
		return ask(ctx, s.conn, other, func() (scheduler.Output, error) {
			if scripts++; scripts == 1 {
				for s.servers[at] != nil {
					at.port++
				}
				stop = s.listen(at, notebook.BindAll, s.relay(script[strings.LastIndexByte(script, ' ')+1:], address{node, port}))
			} else if scripts > 2 {
				stop()
			}
			return scheduler.Output{Stdout: strconv.Itoa(at.port)}, nil
		})
	}
	return notebook.Site{Shell: shell, Scheduler: settings.Scheduler("slurm").Kind().New(nil)}.OpenRelay(ctx, id, node, port)
}

func (s site) relay(secret string, to address) func(net.Conn) {
	return func(client net.Conn) {
		given := make([]byte, len(secret))
		if _, err := io.ReadFull(client, given); err != nil || string(given) != secret {
			return
		}
		unlock := s.lock()
		behind := s.servers[to]
		unlock()
		if behind == nil {
			_, _ = io.WriteString(client, "-")
		} else if _, err := io.WriteString(client, "+"); err == nil {
			behind.serve(client)
		}
	}
}

// Relays counts the job steps that lead to a node's loopback.
func (c *Cluster) Relays() (n int) {
	defer c.lock()()
	for at := range c.servers {
		if at.port >= firstRelayPort {
			n++
		}
	}
	return n
}

// CancelRelays is the user's scancel of those steps.
func (c *Cluster) CancelRelays() {
	defer c.lock()()
	for at, s := range c.servers {
		if at.port >= firstRelayPort {
			s.end()
			delete(c.servers, at)
		}
	}
}
