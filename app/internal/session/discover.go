package session

import (
	"context"
	"maps"
	"slices"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// discover takes up the sessions that were begun elsewhere, or that this computer has forgotten,
// and those that are cut off at their cluster's old address.
func (l *link) discover(ctx context.Context, c *connection) error {
	b := l.broker
	manifests, moved, err := c.files().Discover(ctx, b.timing.KeepFolder)
	if err == nil {
		l.noticeMoved(moved)
	}
	manifests = slices.DeleteFunc(manifests, func(m notebook.Manifest) bool {
		// A later release may know more schedulers.
		_, known := scheduler.KindNamed(m.Scheduler)
		return !known || b.has(ID(m.ID)) && l.stranded(m) == nil
	})
	if err != nil || len(manifests) == 0 {
		return err
	}
	brief := map[string]bool{}
	for _, m := range manifests {
		brief[m.ID] = false
	}
	folders, err := c.files().Look(ctx, brief)
	if err != nil {
		return err
	}
	here := c.Identity().Host
	// Without the scheduler's answer, the sessions that need none are still taken up.
	live, unanswered := l.liveElsewhere(ctx, c, manifests, folders)
	for _, m := range manifests {
		r := l.foundRecord(m, folders[m.ID])
		switch stranded := l.stranded(m); {
		case stranded != nil:
			if m.Host == here || live[m.ID] || haveAllBegun(folders[m.ID]) {
				stranded.follow(l)
			}
		case r.Attached == nil && len(r.Jobs) == 0:
			// Its launch failed, or is under way on another computer.
			if b.clock.now().Sub(m.CreatedAt) > b.timing.KeepEnded {
				_ = c.files().Close(ctx, m.ID) // The next search tries again.
			}
		case m.Host == here || live[m.ID]:
			if _, err := b.add(r, nil); err != nil {
				return err
			}
		}
	}
	return unanswered
}

// stranded returns m's session if it is live on a link that is down and has this one's name.
func (l *link) stranded(m notebook.Manifest) *runner {
	r, err := l.broker.runner(ID(m.ID))
	if err != nil {
		return nil
	}
	old, o := r.link(), r.latest.get()
	if old == l || o.ended() || o.Cluster.Name != l.cluster.get().Name || old.status.get().phase == linkUp {
		return nil
	}
	return r
}

// haveAllBegun holds where no job waits in a queue, so that the folder alone tells whether each is alive.
func haveAllBegun(folder notebook.Folder) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Values(folder.Jobs)), func(r notebook.Report) bool {
		return r.Launched && r.Status == nil
	})
}

func (l *link) foundRecord(m notebook.Manifest, folder notebook.Folder) record {
	r := record{
		ID: ID(m.ID), Cluster: l.cluster.get(), Profile: m.Profile, Request: m.Request, Overridden: m.Overridden,
		CreatedAt: m.CreatedAt, LocalPort: m.LocalPort, Cleared: true, Scheduler: settings.Scheduler(m.Scheduler),
	}
	if m.Work != nil {
		r.Batch = &batch{Work: *m.Work}
	}
	if m.Attached != nil {
		r.Attached = m.Attached
		return r
	}
	for _, number := range slices.Sorted(maps.Keys(folder.Jobs)) {
		if folder.Jobs[number].Launched {
			r.Jobs = append(r.Jobs, foundJob(number, l.broker.clock.now()))
		}
	}
	return r
}

// liveElsewhere finds those sessions, begun through another host name, that this scheduler runs.
// The rest may belong to another cluster that shares the home folder, where they would look ended.
func (l *link) liveElsewhere(ctx context.Context, c *connection, manifests []notebook.Manifest, folders map[string]notebook.Folder) (map[string]bool, error) {
	sessionOf := map[string]string{}
	for _, m := range manifests {
		for number := range folders[m.ID].Jobs {
			if m.Host != c.Identity().Host {
				sessionOf[notebook.Job{Session: m.ID, Number: number}.Name()] = m.ID
			}
		}
	}
	live := map[string]bool{}
	if len(sessionOf) == 0 {
		return live, nil
	}
	kind, err := l.scheduler(ctx, c)
	if err != nil {
		return live, err
	}
	site := l.siteOf(ctx, c, kind)
	jobs, err := site.Scheduler.Query(ctx, site.Shell, slices.Collect(maps.Keys(sessionOf)))
	for name, status := range jobs {
		// With no scheduler, a job of unknown phase is on another server that shares the home folder.
		if status.Phase != scheduler.Finished && (status.Phase != scheduler.Unknown || !kind.Kind().Local) {
			live[sessionOf[name]] = true
		}
	}
	return live, err
}
