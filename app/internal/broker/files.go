package broker

import (
	"context"
	"slices"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/copying"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// ChangeFiles implements session.Service.
func (b *Broker) ChangeFiles(ctx context.Context, caller session.Caller, set settings.Cluster, change session.FileChange) error {
	_, err := overConn(ctx, b, caller, set, func(ctx context.Context, conn *cluster.Conn) (none struct{}, err error) {
		if err = conn.EnsureForwarding(ctx); err != nil {
			return none, copying.Explain(err)
		}
		return none, copying.Change(ctx, conn.Tree(), change)
	})
	return err
}

// Copy implements session.Service.
func (b *Broker) Copy(ctx context.Context, caller session.Caller, r session.CopyRequest) (session.Transfer, error) {
	return overConn(ctx, b, caller, r.Cluster, func(ctx context.Context, conn *cluster.Conn) (session.Transfer, error) {
		return b.transfers.Begin(ctx, conn, r)
	})
}

// ResumeTransfer implements session.Service.
func (b *Broker) ResumeTransfer(ctx context.Context, caller session.Caller, id session.TransferID, existing session.OnExisting) (session.Transfer, error) {
	return b.transfers.Continue(id, existing, func(set settings.Cluster) error {
		_, err := onCluster(ctx, b, caller, set, (*call).ping)
		return err
	})
}

// CancelTransfer implements session.Service.
func (b *Broker) CancelTransfer(ctx context.Context, id session.TransferID) (session.Transfer, error) {
	return b.transfers.Cancel(ctx, id)
}

// Copying reports whether files are on their way. A process that ends now would leave that to the next.
func (b *Broker) Copying() bool {
	return b.projects.Busy() || slices.ContainsFunc(b.transfers.View(), func(t session.Transfer) bool {
		return t.State == session.TransferPreparing || t.State == session.TransferCopying || t.State == session.TransferReconnecting
	})
}
