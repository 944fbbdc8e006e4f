package broker

import (
	"context"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// Browse implements session.Service.
func (b *Broker) Browse(ctx context.Context, caller session.Caller, set settings.Cluster, at notebook.Path) (notebook.Listing, error) {
	return overConn(ctx, b, caller, set, func(ctx context.Context, conn *cluster.Conn) (notebook.Listing, error) {
		return conn.Files().Browse(ctx, at)
	})
}

// Notebooks implements session.Service.
func (b *Broker) Notebooks(ctx context.Context, caller session.Caller, set settings.Cluster, folder string) (notebook.Listing, error) {
	return overConn(ctx, b, caller, set, func(ctx context.Context, conn *cluster.Conn) (notebook.Listing, error) {
		return conn.Files().Notebooks(ctx, folder)
	})
}
