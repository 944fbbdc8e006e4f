package session

import "context"

// PortService is the part of Service that reaches more of a cluster than Jupyter.
type PortService interface{}

// A Forward leads from a local port to one on a job's node.
type Forward struct{}

// A Proxy is a SOCKS proxy into a cluster.
type Proxy struct{}

type otherPorts struct{}

func (o *otherPorts) follow(context.Context, *runner, Session) {}

func (o *otherPorts) close() {}

type proxies struct{}
