package control

import (
	"context"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

type forwardArgs struct {
	ID   session.ID `json:"id"`
	Port int        `json:"port"`
}

type proxyArgs struct {
	Cluster   settings.Cluster `json:"cluster"`
	LocalPort int              `json:"local_port"`
}

var (
	forward = define("forward", func(ctx context.Context, c call, a forwardArgs) (session.Forward, error) {
		return c.service.Forward(ctx, c.caller, a.ID, a.Port)
	})
	stopForward = define("stop-forward", func(ctx context.Context, c call, a forwardArgs) (none, error) {
		return none{}, c.service.StopForward(ctx, a.ID, a.Port)
	})
	proxy = define("proxy", func(ctx context.Context, c call, a proxyArgs) (session.Proxy, error) {
		return c.service.Proxy(ctx, c.caller, a.Cluster, a.LocalPort)
	})
	stopProxy = define("stop-proxy", func(ctx context.Context, c call, cluster string) (none, error) {
		return none{}, c.service.StopProxy(ctx, cluster)
	})
)

// Forward implements session.Service.
func (c *Client) Forward(ctx context.Context, by session.Caller, id session.ID, port int) (session.Forward, error) {
	return forward.call(ctx, c, by, forwardArgs{id, port})
}

// StopForward implements session.Service.
func (c *Client) StopForward(ctx context.Context, id session.ID, port int) error {
	return errorOf(stopForward.call(ctx, c, session.Caller{}, forwardArgs{id, port}))
}

// Proxy implements session.Service.
func (c *Client) Proxy(ctx context.Context, by session.Caller, cluster settings.Cluster, localPort int) (session.Proxy, error) {
	return proxy.call(ctx, c, by, proxyArgs{cluster, localPort})
}

// StopProxy implements session.Service.
func (c *Client) StopProxy(ctx context.Context, cluster string) error {
	return errorOf(stopProxy.call(ctx, c, session.Caller{}, cluster))
}
