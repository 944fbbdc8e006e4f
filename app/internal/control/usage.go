package control

import (
	"context"

	"nbferry/app/internal/session"
	"nbferry/app/internal/session/usage"
)

type usageArgs struct {
	ID     session.ID     `json:"id"`
	Effort session.Effort `json:"effort"`
}

var usageOf = define("usage", func(ctx context.Context, c call, a usageArgs) (usage.Report, error) {
	return c.service.Usage(ctx, c.caller, a.ID, a.Effort)
})

// Usage implements session.Service.
func (c *Client) Usage(ctx context.Context, by session.Caller, id session.ID, effort session.Effort) (usage.Report, error) {
	return usageOf.call(ctx, c, by, usageArgs{id, effort})
}
