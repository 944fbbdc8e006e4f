package gui

import (
	"context"
	"fmt"
	"strings"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

func (w *world) ChangeFiles(ctx context.Context, _ session.Caller, cluster settings.Cluster, change session.FileChange) error {
	_, err := w.await(ctx, &call{name: strings.TrimSpace(fmt.Sprint(change.Kind, " ", change.Path, " ", change.Name)), cluster: cluster})
	return err
}

func (w *world) Copy(ctx context.Context, _ session.Caller, r session.CopyRequest) (session.Transfer, error) {
	_, err := w.await(ctx, &call{name: string(r.Direction), copy: r})
	return session.Transfer{}, err
}

func (w *world) ResumeTransfer(ctx context.Context, _ session.Caller, id session.TransferID, existing session.OnExisting) (session.Transfer, error) {
	return session.Transfer{}, w.simple(ctx, "resume %s", strings.TrimSpace(string(id)+" "+string(existing)))
}

func (w *world) CancelTransfer(ctx context.Context, id session.TransferID) (session.Transfer, error) {
	return session.Transfer{}, w.simple(ctx, "cancel %s", string(id))
}

func (w *world) Sync(ctx context.Context, caller session.Caller, r session.SyncRequest) (session.SyncReport, error) {
	c, err := w.await(ctx, &call{name: strings.Join(strings.Fields(fmt.Sprint("sync ", r.ID, " ", r.Answer)), " "), caller: caller, sync: r})
	return c.synced, err
}
