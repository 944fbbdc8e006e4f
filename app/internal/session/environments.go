package session

import (
	"context"
	"slices"
	"strings"

	"nbferry/app/internal/settings"
	"nbferry/app/internal/words"
	"nbferry/notebook"
)

// Environment is a set of packages that is kept on a cluster.
type Environment = notebook.Environment

// AddedEnvironment is the kind that holds what was installed from a notebook, and so cannot be built again.
const AddedEnvironment = notebook.Added

// An EnvironmentChange names environments by their ids, or by a profile that uses them.
type EnvironmentChange struct {
	Rebuild []string `json:"rebuild,omitempty"`
	Remove  []string `json:"remove,omitempty"`
}

// Environments implements Service.
func (b *Broker) Environments(ctx context.Context, caller Caller, cluster settings.Cluster, change EnvironmentChange) (all []Environment, err error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	l, err := c.linkTo(cluster)
	if err != nil {
		return nil, err
	}
	err = c.use(l, func(conn *connection) (err error) {
		if all, err = conn.files().Environments(c.ctx); err != nil || len(change.Rebuild)+len(change.Remove) == 0 {
			return err
		}
		rebuildable := slices.DeleteFunc(slices.Clone(all), func(e Environment) bool { return e.Kind == AddedEnvironment })
		if err := eachNamed(c.ctx, rebuildable, change.Rebuild, conn.files().Rebuild); err != nil {
			return err
		}
		if err := eachNamed(c.ctx, all, change.Remove, conn.files().Remove); err != nil {
			return err
		}
		all, err = conn.files().Environments(c.ctx)
		return err
	})
	return all, err
}

// eachNamed does nothing unless all the names are known.
func eachNamed(ctx context.Context, all []Environment, names []string, do func(context.Context, string) error) error {
	var ids []string
	for _, name := range names {
		before := len(ids)
		for _, e := range all {
			if strings.EqualFold(e.ID, name) || slices.ContainsFunc(e.Profiles, func(profile string) bool { return strings.EqualFold(profile, name) }) {
				ids = append(ids, e.ID)
			}
		}
		if len(ids) == before {
			return problemAbout(unknownEnvironment, name, "")
		}
	}
	for _, id := range ids {
		if err := do(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

// KindOf says in a word how an environment came to be.
func KindOf(e Environment) string { return words.Text(words.ID("environment." + e.Kind)) }

// StandingOf is empty for an environment that is whole and not in use.
func StandingOf(e Environment) string {
	switch {
	case e.InUse:
		return words.Text("environment.in-use")
	case !e.Whole:
		return words.Text("environment.unfinished")
	}
	return ""
}
