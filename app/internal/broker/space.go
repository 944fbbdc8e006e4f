package broker

import (
	"context"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// Space implements session.Service.
func (b *Broker) Space(ctx context.Context, caller session.Caller, set settings.Cluster, clean bool) (all []notebook.Space, err error) {
	err = b.onCluster(ctx, caller, set, func(ctx context.Context, conn *cluster.Conn) (err error) {
		if clean {
			if err := conn.Files().ClearEnded(ctx); err != nil {
				return err
			}
		}
		b.findMoved(ctx, conn)
		all, err = conn.Files().Space(ctx)
		return err
	})
	return all, err
}

// findMoved follows a change that may have moved files. If it fails, the next sign-in finds them.
func (b *Broker) findMoved(ctx context.Context, conn *cluster.Conn) {
	if folders, err := conn.Files().MovedFiles(ctx); err == nil {
		b.noticeMoved(conn.Cluster.Settings().Name, folders)
	}
}

func (b *Broker) noticeMoved(cluster string, folders []string) {
	var notices []session.Problem
	for _, folder := range folders {
		notices = append(notices, *session.NewProblem(session.FilesMoved, i18n.Args{"Subject": folder, "Name": cluster}, ""))
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(notices)+len(b.moved[cluster]) > 0 {
		b.moved[cluster] = notices
		b.publish()
	}
}
