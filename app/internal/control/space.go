package control

import (
	"context"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

type spaceArgs struct {
	Cluster settings.Cluster `json:"cluster"`
	Clean   bool             `json:"clean"`
}

var space = define("space", func(ctx context.Context, c call, a spaceArgs) ([]notebook.Space, error) {
	return c.service.Space(ctx, c.caller, a.Cluster, a.Clean)
})

// Space implements session.Service.
func (c *Client) Space(ctx context.Context, by session.Caller, cluster settings.Cluster, clean bool) ([]notebook.Space, error) {
	return space.call(ctx, c, by, spaceArgs{cluster, clean})
}
