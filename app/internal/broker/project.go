package broker

import (
	"context"
	"path/filepath"
	"sync"
	"time"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/copying"
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/files/project"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// A sessionProject joins a runner to its project.
type sessionProject struct {
	*copying.Project
	begin sync.Once
	// planned closes once no question holds the job back from the queue, and sent once its files are there.
	planned, sent chan struct{}
	// The rest is the runner's own: what the project was last told, and what closes when it changes.
	told    projectUse
	changed <-chan struct{}
}

type projectUse struct {
	on                   *cluster.Cluster
	live, running, ended bool
}

func pairOf(set settings.Cluster, p machine.Project) copying.Pair {
	return copying.Pair{Cluster: set.Name, Folder: p.Folder, Dir: p.Dir}
}

// projectOf is nil for a request that has none. The request must have been through WithProjectDir.
func (c *call) projectOf(set settings.Cluster, r notebook.Request) (*machine.Project, error) {
	if r.Project == "" {
		return nil, nil
	}
	p := &machine.Project{Folder: r.Project, Dir: r.Dir}
	return p, c.broker.projects.Check(c.ctx, pairOf(set, *p))
}

// inProject has a file that was read from the project's folder run from there, beside what it imports.
func inProject(work notebook.Work, source, folder string) notebook.Work {
	within, err := filepath.Rel(folder, source)
	if folder == "" || source == "" || err != nil || !project.GoesUp(folder, filepath.ToSlash(within)) {
		return work
	}
	// A script runs as it was read, with the line ends that bash needs.
	if work.File, work.OnCluster = filepath.ToSlash(within), work.Kind == notebook.WorkScript; !work.OnCluster {
		work.Text = ""
	}
	return work
}

// followProject tells the project how the session stands, and puts how the project stands into o.
func (r *runner) followProject(ctx context.Context, o *machine.Snapshot) {
	p := r.project
	if p == nil {
		return
	}
	use := projectUse{on: r.remote().Cluster, live: o.PreflightDone && !o.Ended(), ended: o.Ended()}
	use.running = use.live && o.Session.State != session.Queued && o.Session.State != session.Submitting
	switch {
	case use == p.told:
	case use.live:
		p.Use(r.id, use.on, use.running)
	case use.ended && !p.told.ended && p.told.on != nil:
		p.Release(r.id, use.on)
	}
	if p.told = use; use.live && !o.Project.Sent {
		r.sendProject(ctx)
	}
	r.showProject(o)
}

func (r *runner) showProject(o *machine.Snapshot) {
	if r.project != nil {
		o.Session.Project, r.project.changed = r.project.ViewFor(r.id)
		o.Session.Alerts = append(o.Session.Alerts, o.Session.Project.Alerts()...)
	}
}

// projectChanged is nil for a session that shows none.
func (r *runner) projectChanged() <-chan struct{} {
	if r.project == nil {
		return nil
	}
	return r.project.changed
}

// awaitProject holds a start back while there is a question about its files. It then gives them a head start, so that the checks see a small project whole.
func (r *runner) awaitProject(ctx context.Context, conn *cluster.Conn) error {
	r.sendProject(r.broker.life)
	select {
	case <-r.project.planned:
	case <-r.project.sent:
	case <-conn.Done():
		return conn.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case <-r.project.sent:
	case <-time.After(r.broker.timing.ProjectHeadStart):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// sendProject sends the files that the job waits for, unless that has begun. It ends with the session.
func (r *runner) sendProject(ctx context.Context) {
	r.project.begin.Do(func() {
		r.broker.spawn(func() {
			ctx, cancel := context.WithCancel(ctx)
			var helpers sync.WaitGroup
			defer helpers.Wait()
			defer cancel()
			helpers.Go(func() {
				defer cancel()
				r.latest.Wait(ctx, func(o *machine.Snapshot) bool { return o.Ended() || o.Stop || o.Project.Sent })
			})
			helpers.Go(func() { r.tellJobOfProject(ctx) })
			if err := r.project.Prepare(ctx, r.id, r.remote().Cluster, sync.OnceFunc(func() { close(r.project.planned) })); err == nil {
				close(r.project.sent)
				<-ctx.Done()
			} else if ctx.Err() == nil {
				r.Send(machine.ProjectFailed{Why: session.Explain(err)})
			}
		})
	})
}

// tellJobOfProject keeps a job waiting while its files are on their way, and then lets it go on.
func (r *runner) tellJobOfProject(ctx context.Context) {
	t, arrived := &r.broker.timing, false
	r.latest.Wait(ctx, func(o *machine.Snapshot) bool { return o.Jobs[0].Launched })
	for sent := r.project.sent; ctx.Err() == nil; {
		pause := t.RetryMax
		if arrived {
			if conn := r.remote().Conn(); conn != nil && conn.Files().MarkProject(ctx, string(r.id), true) == nil {
				r.Send(machine.ProjectSent{})
				return
			}
			pause = t.Retry
		}
		select {
		case <-ctx.Done():
		case <-sent:
			arrived, sent = true, nil
		case <-time.After(pause):
			if conn := r.remote().Conn(); conn != nil && !arrived {
				_ = conn.Files().MarkProject(ctx, string(r.id), false) // The job allows for many that fail.
			}
		}
	}
}

// awaitResults waits for the round that follows a session's end, for as long as that is under way.
func (c *call) awaitResults(r *runner) session.Session {
	return r.latest.Wait(c.ctx, func(o *machine.Snapshot) bool {
		c.progress(o.Session)
		return o.Session.Project == nil || !o.Session.Project.State.Busy()
	}).Session
}

// Sync implements session.Service.
func (b *Broker) Sync(ctx context.Context, caller session.Caller, request session.SyncRequest) (session.SyncReport, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	on, pair, err := c.projectNamed(request)
	if err != nil {
		return session.SyncReport{}, err
	}
	p := b.projects.Of(pair)
	if !request.DryRun {
		if report, taken := p.Answer(request.Answer); taken {
			return report, nil
		}
	}
	if _, err := on.SignIn(c.ctx, c.Caller); err != nil {
		return session.SyncReport{}, c.failure(err)
	}
	watching, stop := context.WithCancel(c.ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop()
	watcher.Go(func() { p.Follow(watching, func(view *session.Project) { c.progress(session.Session{Project: view}) }) })
	report, err := p.Sync(c.ctx, on.Cluster, request)
	return report, c.failure(err)
}

func (c *call) projectNamed(request session.SyncRequest) (on *remote, pair copying.Pair, err error) {
	if request.ID != "" {
		r, err := c.broker.runner(request.ID)
		if err != nil {
			return nil, pair, err
		}
		if o := r.Latest(); o.Project != nil {
			return r.remote(), pairOf(o.Cluster, *o.Project), c.applyClusterEdits(r)
		}
		return nil, pair, session.NoProject.About(string(request.ID), "")
	}
	if err := request.Request.Check(); err != nil {
		return nil, pair, session.BadRequest.About(err.Error(), "")
	}
	p, err := c.projectOf(request.Cluster, session.StartRequest{Cluster: request.Cluster, Request: request.Request}.WithProjectDir().Request)
	switch {
	case err != nil:
		return nil, pair, err
	case p == nil:
		return nil, pair, session.NoProject.About(request.Cluster.Name, "")
	}
	on, err = c.remote(request.Cluster)
	return on, pairOf(request.Cluster, *p), err
}
