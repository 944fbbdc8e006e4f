package broker

import (
	"context"
	"slices"
	"strings"

	"nbferry/app/internal/broker/cluster"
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
		rebuild, remove, err := pickEnvironments(change, all)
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

// pickEnvironments fails unless the whole change can be made.
func pickEnvironments(change session.EnvironmentChange, all []notebook.Environment) (rebuild, remove []notebook.Environment, err error) {
	rebuildable := slices.DeleteFunc(slices.Clone(all), func(e notebook.Environment) bool { return e.Kind == notebook.Added })
	if rebuild, err = namedEnvironments(rebuildable, change.Rebuild); err != nil {
		return nil, nil, err
	}
	if remove, err = namedEnvironments(all, change.Remove); err != nil {
		return nil, nil, err
	}
	var stakes []string
	for _, e := range remove {
		if e.InUse {
			return nil, nil, notebook.ErrInUse
		}
		stakes = append(stakes, session.AtStake(e)...)
	}
	if stakes != nil && !change.Agreed {
		return nil, nil, session.NewProblem(session.HoldsOwnWork, nil, session.CleanDetail(strings.Join(stakes, "\n")))
	}
	return rebuild, remove, nil
}

func namedEnvironments(all []notebook.Environment, names []string) ([]notebook.Environment, error) {
	has := func(e notebook.Environment, name string) bool {
		return strings.EqualFold(e.ID, name) || slices.ContainsFunc(e.Profiles, func(profile string) bool { return strings.EqualFold(profile, name) })
	}
	for _, name := range names {
		if !slices.ContainsFunc(all, func(e notebook.Environment) bool { return has(e, name) }) {
			return nil, session.UnknownEnvironment.About(name, "")
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(e notebook.Environment) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return has(e, name) })
	}), nil
}
