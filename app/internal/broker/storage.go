package broker

import (
	"context"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// Environments implements session.Service.
func (b *Broker) Environments(ctx context.Context, caller session.Caller, set settings.Cluster, change session.EnvironmentChange) ([]notebook.Environment, error) {
	return overConn(ctx, b, caller, set, func(ctx context.Context, conn *cluster.Conn) ([]notebook.Environment, error) {
		site, jobs := conn.Files(), b.knownJobs()
		all, err := site.Environments(ctx, jobs)
		if err != nil || len(change.Rebuild)+len(change.Remove) == 0 {
			return all, err
		}
		rebuild, remove, err := change.Pick(all)
		if err != nil {
			return all, err
		}
		defer b.findMoved(ctx, conn)
		for _, e := range rebuild {
			if err := site.RebuildEnvironment(ctx, jobs, e.ID); err != nil {
				return all, err
			}
		}
		for _, e := range remove {
			if err := site.RemoveEnvironment(ctx, jobs, e.ID); err != nil {
				return all, err
			}
		}
		return site.Environments(ctx, jobs)
	})
}

// knownJobs are those of all clusters, since clusters can share a home folder.
func (b *Broker) knownJobs() (jobs notebook.KnownJobs) {
	for _, r := range b.allRunners() {
		o := r.Latest()
		for _, j := range o.Jobs {
			if j.Gone() {
				jobs.Over = append(jobs.Over, o.Ref(&j))
			} else {
				jobs.Live = append(jobs.Live, o.Ref(&j))
			}
		}
	}
	return jobs
}

// Space implements session.Service.
func (b *Broker) Space(ctx context.Context, caller session.Caller, set settings.Cluster, clean bool) ([]notebook.Space, error) {
	return overConn(ctx, b, caller, set, func(ctx context.Context, conn *cluster.Conn) ([]notebook.Space, error) {
		if clean {
			if err := conn.Files().ClearEnded(ctx); err != nil {
				return nil, err
			}
		}
		b.findMoved(ctx, conn)
		return conn.Files().Space(ctx)
	})
}

// ClearPipCache implements session.Service.
func (b *Broker) ClearPipCache(ctx context.Context, caller session.Caller, set settings.Cluster) ([]notebook.Space, error) {
	return overConn(ctx, b, caller, set, func(ctx context.Context, conn *cluster.Conn) ([]notebook.Space, error) {
		if err := conn.Files().ClearPipCache(ctx); err != nil {
			return nil, err
		}
		return conn.Files().Space(ctx)
	})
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
