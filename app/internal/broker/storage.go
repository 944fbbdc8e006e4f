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
func (b *Broker) Environments(ctx context.Context, caller session.Caller, set settings.Cluster, change session.EnvironmentChange) (all []notebook.Environment, err error) {
	err = b.onCluster(ctx, caller, set, func(ctx context.Context, conn *cluster.Conn) (err error) {
		site, jobs := conn.Files(), b.knownJobs()
		if all, err = site.Environments(ctx, jobs); err != nil || len(change.Rebuild)+len(change.Remove) == 0 {
			return err
		}
		rebuild, remove, err := change.Pick(all)
		if err != nil {
			return err
		}
		defer b.findMoved(ctx, conn)
		for _, e := range rebuild {
			if err := site.RebuildEnvironment(ctx, jobs, e.ID); err != nil {
				return err
			}
		}
		for _, e := range remove {
			if err := site.RemoveEnvironment(ctx, jobs, e.ID); err != nil {
				return err
			}
		}
		all, err = site.Environments(ctx, jobs)
		return err
	})
	return all, err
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
