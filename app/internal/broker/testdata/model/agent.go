package model

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"time"

	"nbferry/app/internal/broker/cluster"
	"nbferry/notebook"
	"nbferry/notebook/agent"
	"nbferry/notebook/console"
)

// This file has the agents. In the place of TLS, a connection begins with a line that has the key and the port.

const firstAgentPort = 50000

// An agentProcess is one that listens.
type agentProcess struct {
	at   agent.Address
	stop func()
	// beside is set if it was started beside the work, and not by the job.
	beside bool
}

// The agent's answers.
const accepted, noListener, notOwn = 'y', 'n', 'o'

// startAgent needs the lock. Every agent has a new port.
func (c *Cluster) startAgent(node, jobID string, bind notebook.Bind, key agent.Key) *agentProcess {
	a := &agentProcess{at: agent.Address{Port: firstAgentPort + len(c.agents), Loopback: bind == notebook.BindLoopback, Key: key}}
	c.agents = append(c.agents, a)
	a.stop = c.listen(address{node, a.at.Port}, bind, func(client net.Conn) {
		var given agent.Key
		var port int
		if _, err := fmt.Fscanln(client, &given, &port); err != nil || given != key {
			return
		}
		unlock := c.lock()
		behind, answer := c.servers[address{node, port}], accepted
		switch {
		case port == 0:
		case behind == nil:
			answer = noListener
		case behind.foreign:
			answer = notOwn
		default:
			behind.conns = append(behind.conns, client)
		}
		unlock()
		switch _, err := fmt.Fprintf(client, "%c", answer); {
		case err != nil || answer != accepted:
		case port == 0:
			_, _ = io.WriteString(client, jobID+"\n")
			_, _ = io.Copy(io.Discard, client)
		default:
			behind.serve(client)
		}
	})
	return a
}

func (j *Job) startAgent() {
	j.agent = j.cluster.startAgent(j.status.Node, j.status.ID, j.Bind, j.folder.key)
	j.report.Agent = j.agent.at
}

// KillAgent has the job's agent come back on another port.
func (j *Job) KillAgent() {
	defer j.cluster.lock()()
	j.agent.stop()
	j.then(stepTakes/10, func() bool {
		j.startAgent()
		return true
	})
}

func (s site) StartAgent(ctx context.Context, r notebook.AgentRequest) (agent.Address, error) {
	return ask(ctx, s.conn, StartAgent, func() (agent.Address, error) {
		if net.ParseIP(r.Node).IsLoopback() {
			r.Node = Login
		}
		a := s.startAgent(r.Node, r.JobID, r.Bind, s.folderOf(r.Session).key)
		a.beside = true
		return a.at, nil
	})
}

// EndIdleAgents ends those that were started beside the work.
func (c *Cluster) EndIdleAgents() {
	defer c.lock()()
	for _, a := range c.agents {
		if a.beside {
			a.stop()
		}
	}
}

func (c *conn) AgentConnect(ctx context.Context, raw net.Conn, at agent.Address, port int) (net.Conn, error) {
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	answer := make([]byte, 1)
	_, err := fmt.Fprintln(raw, string(at.Key), port)
	if err == nil {
		_, err = io.ReadFull(raw, answer)
	}
	if answer[0] == accepted {
		return raw, nil
	}
	_ = raw.Close()
	return nil, cmp.Or(err, map[byte]error{noListener: agent.ErrNoListener, notOwn: agent.ErrNotOwn}[answer[0]], agent.ErrImpostor)
}

func (c *conn) AgentOpen(ctx context.Context, raw net.Conn, at agent.Address, to agent.Target) (net.Conn, error) {
	return c.AgentConnect(ctx, raw, at, int(to.Port))
}

func (c *conn) AgentAwait(ctx context.Context, raw net.Conn, at agent.Address, port int) (net.Conn, error) {
	for ctx.Err() == nil && !c.anyListensOn(port) {
		time.Sleep(stepTakes / 100)
	}
	return c.AgentConnect(ctx, raw, at, port)
}

func (c *Cluster) anyListensOn(port int) bool {
	defer c.lock()()
	for at := range c.servers {
		if at.port == port {
			return true
		}
	}
	return false
}

func (c *conn) AgentStart(ctx context.Context, raw net.Conn, at agent.Address, _ agent.Command) (cluster.Process, error) {
	if err := do(ctx, c, Shell, func() error { return nil }); err != nil {
		_ = raw.Close()
		return nil, err
	}
	conn, err := c.AgentConnect(ctx, raw, at, 0)
	return shell{conn}, err
}

// A shell prints the job's id, and then what is typed.
type shell struct{ conn net.Conn }

// ShellExit is the code of a shell whose input has ended.
const ShellExit = 7

func (s shell) Attend(ctx context.Context, user console.Console) (int, error) {
	defer s.conn.Close()
	var id string
	_, _ = fmt.Fscanln(s.conn, &id)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, s.conn)
		cancel()
	}()
	for in, err := (console.Input{Keys: []byte(id + "$ ")}), error(nil); err == nil; in, err = user.Read(ctx) {
		if err := user.Write(console.Output{Data: in.Keys}); in.End || err != nil {
			return ShellExit, err
		}
	}
	return 0, agent.ErrCutOff
}
