package session

import (
	"cmp"
	"context"
	"maps"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// scheduler is the one that new jobs go to: as it is set, or else as it is found.
func (l *link) scheduler(ctx context.Context, c *connection) (settings.Scheduler, error) {
	found, err := c.finding(ctx)
	if set := l.cluster.get().NamedScheduler(); set != "" || err != nil {
		return set, err
	}
	name := settings.Scheduler(found.Name)
	// A login node whose scheduler is away for maintenance must not be taken for a plain server.
	if before := l.lessons().Scheduler; name == "" || name.Kind().Local && before != "" && !before.Kind().Local {
		return "", problem(schedulerMissing)
	}
	if name != l.lessons().Scheduler {
		l.learn(func(known *lessons) { known.Scheduler = name })
	}
	return name, nil
}

// site is the cluster behind c for new work.
func (l *link) site(ctx context.Context, c *connection) (notebook.Site, error) {
	name, err := l.scheduler(ctx, c)
	return l.siteOf(ctx, c, name), err
}

// siteOf is the cluster behind c with one scheduler, and all that is set and learned of its ways.
func (l *link) siteOf(ctx context.Context, c *connection, name settings.Scheduler) notebook.Site {
	cluster, options := l.cluster.get(), scheduler.Options{}
	found, _ := c.finding(ctx) // If the connection is lost, so is whatever comes next.
	maps.Copy(options, found.Options)
	maps.Copy(options, cluster.Options())
	site := c.siteWith(name, options)
	site.Habits = cluster.Habits()
	site.OnScratch = l.lessons().OnScratch
	return site
}

// onLoginNode reports whether jobs would run on a host that has a scheduler.
func (c *connection) onLoginNode(name settings.Scheduler) bool {
	found := c.found.Load()
	return name.Kind().Local && found != nil && !settings.Scheduler(found.Name).Kind().Local
}

// withTime keeps a request with no time from getting a site's own default, which may be days.
func withTime(r notebook.Request, name settings.Scheduler) notebook.Request {
	if !name.Kind().Local {
		r.Time = cmp.Or(r.Time, settings.StarterRequest().Time)
	}
	return r
}

// History implements Service.
func (b *Broker) History(ctx context.Context, caller Caller, id ID) (history scheduler.History, err error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	r, err := b.runner(id)
	if err != nil {
		return scheduler.History{}, err
	}
	o := r.latest.get()
	if _, keeps := o.Scheduler.Kind().New(nil).(scheduler.Historian); !keeps || o.session.JobID == "" {
		return scheduler.History{}, nil
	}
	err = c.use(r.link(), func(conn *connection) (err error) {
		ctx, cancel := context.WithTimeout(c.ctx, b.timing.Survey)
		defer cancel()
		history, err = r.link().siteOf(ctx, conn, o.Scheduler).History(ctx, o.session.JobID)
		return err
	})
	return history, err
}
