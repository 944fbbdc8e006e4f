package session

import (
	"context"
	"maps"
	"slices"
	"strings"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// An EnvironmentChange names environments by their ids, or by a profile that uses them.
type EnvironmentChange struct {
	Rebuild []string `json:"rebuild,omitempty"`
	Remove  []string `json:"remove,omitempty"`
	// Agreed is the user's yes to removing what they installed or edited. Without it, that fails with HoldsOwnWork.
	Agreed bool `json:"agreed,omitempty"`
}

// HoldsOwnWork means that nothing was removed, as the user has to agree first. The detail names what is at stake.
const HoldsOwnWork Code = "environment-holds-work"

// Environments implements Service.
func (b *Broker) Environments(ctx context.Context, caller Caller, cluster settings.Cluster, change EnvironmentChange) (all []notebook.Environment, err error) {
	err = b.onCluster(ctx, caller, cluster, func(ctx context.Context, l *link, conn *connection) (err error) {
		site, jobs := conn.files(), b.knownJobs()
		if all, err = site.Environments(ctx, jobs); err != nil || len(change.Rebuild)+len(change.Remove) == 0 {
			return err
		}
		rebuild, remove, err := change.pick(all)
		if err != nil {
			return err
		}
		defer l.findMoved(ctx, conn)
		for _, e := range rebuild {
			if err := site.Rebuild(ctx, jobs, e.ID); err != nil {
				return err
			}
		}
		for _, e := range remove {
			if err := site.Remove(ctx, jobs, e.ID); err != nil {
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
	b.mu.Lock()
	runners := slices.Collect(maps.Values(b.runners))
	b.mu.Unlock()
	for _, r := range runners {
		o := r.latest.get()
		for _, j := range o.Jobs {
			if j.gone() {
				jobs.Over = append(jobs.Over, o.ref(&j))
			} else {
				jobs.Live = append(jobs.Live, o.ref(&j))
			}
		}
	}
	return jobs
}

// pick fails unless the whole change can be made.
func (change EnvironmentChange) pick(all []notebook.Environment) (rebuild, remove []notebook.Environment, err error) {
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
		stakes = append(stakes, AtStake(e)...)
	}
	if stakes != nil && !change.Agreed {
		return nil, nil, NewProblem(HoldsOwnWork, nil, printable(strings.Join(stakes, "\n")))
	}
	return rebuild, remove, nil
}

func namedEnvironments(all []notebook.Environment, names []string) ([]notebook.Environment, error) {
	has := func(e notebook.Environment, name string) bool {
		return strings.EqualFold(e.ID, name) || slices.ContainsFunc(e.Profiles, func(profile string) bool { return strings.EqualFold(profile, name) })
	}
	for _, name := range names {
		if !slices.ContainsFunc(all, func(e notebook.Environment) bool { return has(e, name) }) {
			return nil, problemAbout(unknownEnvironment, name, "")
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(e notebook.Environment) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return has(e, name) })
	}), nil
}

// AtStake says what removing an environment does to the user's own work, in a sentence for each kind of that.
func AtStake(e notebook.Environment) (sentences []string) {
	if e.Kind == notebook.Added && e.Holds != "" {
		sentences = append(sentences, i18n.With("space.stake-added", i18n.Args{"Subject": strings.Join(strings.Fields(e.Holds), ", ")}))
	}
	if e.Edited != nil {
		const most = 5
		names := strings.Join(e.Edited[:min(len(e.Edited), most)], ", ")
		if len(e.Edited) > most {
			names += ", …"
		}
		sentences = append(sentences, i18n.With("space.stake-edited", i18n.Args{"Subject": names}))
	}
	return sentences
}

// KindOf says in a word how an environment came to be.
func KindOf(e notebook.Environment) string { return i18n.Text(i18n.ID("environment." + e.Kind)) }

// StandingOf is empty for an environment that is whole and not in use.
func StandingOf(e notebook.Environment) string {
	switch {
	case e.InUse:
		return i18n.Text("environment.in-use")
	case !e.Whole:
		return i18n.Text("environment.unfinished")
	}
	return ""
}
