package copying

import (
	"context"

	"nbferry/app/internal/files/project"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook/tree"
)

// A bulk is a project.Bulk that is under way.
type bulk struct {
	*project.Bulk
	cancel context.CancelFunc
	// adopted closes once its files are in the project's base, and report and err are set.
	adopted chan struct{}
	report  project.Report
	err     error
}

// beginBulk needs p.mu and the turn. It does nothing for nil.
func (p *Project) beginBulk(deferred *project.Bulk, remote tree.Tree) {
	if deferred == nil {
		return
	}
	ctx, cancel := context.WithCancel(p.on.Life)
	b := &bulk{Bulk: deferred, cancel: cancel, adopted: make(chan struct{})}
	if !p.Go(func() { p.runBulk(ctx, b, remote) }) {
		cancel()
		return
	}
	p.bulk = b
	p.folders.Begin(deferred)
}

// runBulk leaves what was cut off to the next round, which finds the partial files.
func (p *Project) runBulk(ctx context.Context, b *bulk, remote tree.Tree) {
	defer close(b.adopted)
	defer b.cancel()
	b.err = p.whileShowing(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.showAtRest()
	}, func() error { return b.Run(ctx, remote) })
	p.turn <- struct{}{}
	defer func() { <-p.turn }()
	b.report, _ = p.folders.Adopt(b.Bulk) // The next round that has something to store reports it.

	p.mu.Lock()
	defer p.mu.Unlock()
	p.bulk, p.relist = nil, true
	p.note(b.report, order{Options: project.Options{Quick: true}}, b.err == nil)
	if p.showAtRest(); b.err != nil && p.endings == p.caughtUp {
		p.show(session.ProjectComparing, i18n.Text("project.comparing"))
	}
}

// takeTurnAlone is takeTurn, after ending the bulk for a round that copies everything itself.
func (p *Project) takeTurnAlone(ctx context.Context, o order) error {
	for {
		if err := p.takeTurn(ctx, o); err != nil {
			return err
		}
		p.mu.Lock()
		b := p.bulk
		p.mu.Unlock()
		if b == nil || o.Defer || o.DryRun {
			return nil
		}
		<-p.turn
		b.cancel()
		<-b.adopted
	}
}

// roundWithBulk is a whole round that lets a live session's edits through while its large files are copied.
func (p *Project) roundWithBulk(ctx context.Context, remote tree.Tree, o order) (all session.SyncReport, _ error) {
	for tries := 3; ; tries-- {
		p.mu.Lock()
		o.Defer = len(p.users) > 0 && tries > 1
		p.mu.Unlock()
		outcome, report, err := p.round(ctx, remote, o)
		all = session.SyncReport{Project: outcome.Project, DryRun: o.DryRun, Sent: all.Sent.And(outcome.Sent), Fetched: all.Fetched.And(outcome.Fetched), Trashed: all.Trashed.And(outcome.Trashed)}
		p.mu.Lock()
		b := p.bulk
		p.mu.Unlock()
		// A start waits for nothing that comes down.
		if o.SendOnly && b != nil && !b.Sends() && !report.Unfinished {
			b = nil
		}
		if err != nil || !o.Defer || o.DryRun || o.SendOnly && outcome.Question.HoldsStart() || b == nil && report.Bulk == nil && !report.Unfinished {
			return all, err
		}
		if o.answer = ""; b == nil {
			continue
		}
		select {
		case <-ctx.Done():
			return all, ctx.Err()
		case <-b.adopted:
		}
		all.Sent, all.Fetched = all.Sent.And(pathsOf(b.report.Sent)), all.Fetched.And(pathsOf(b.report.Fetched))
		// Another try would only fill the disk again.
		if b.err == nil && b.report.NoRoomHere+b.report.NoRoomThere != "" {
			all.Project = *p.view.Get()
			return all, nil
		}
	}
}
