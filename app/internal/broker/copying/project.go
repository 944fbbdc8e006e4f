package copying

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/tracker"
	"nbferry/app/internal/files/move"
	"nbferry/app/internal/files/project"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook/tree"
)

// A Project is kept in step while a session uses it, and once more after the last has ended. Its rounds take turns.
type Project struct {
	*Config
	// view is what its sessions show. What it holds is never changed.
	view tracker.Value[*session.Project]
	// turn is held for each round, and guards folders.
	turn    chan struct{}
	folders project.Project
	// woken has the loop look again at what is wanted of it.
	woken chan struct{}

	mu     sync.Mutex
	stored storedProject
	on     *cluster.Cluster
	// users are the live sessions, each with whether its job runs. endings counts those that have ended.
	users   map[session.ID]bool
	endings int
	looping bool
	// caughtUp is how many had ended when the last round for an ending began, and inRound is set during any.
	caughtUp int
	inRound  bool
	// waiting counts the rounds that wait for their turn.
	waiting int
	// preempt ends the round that runs in the background, if one does.
	preempt context.CancelFunc
	// bulk is nil unless large files are being copied beside the rounds.
	bulk *bulk
	// relist asks the loop for a whole round, as files may have waited for a bulk, or been left by one.
	relist bool
	// starts are the sessions that have been introduced and have not ended, each with where its answer goes until its files are sent.
	starts map[session.ID]chan session.ProjectAnswer
}

func newProject(ps *Projects, stored storedProject) *Project {
	c := ps.Config
	p := &Project{Config: c, stored: stored, turn: make(chan struct{}, 1), woken: make(chan struct{}, 1), users: map[session.ID]bool{}}
	p.starts = map[session.ID]chan session.ProjectAnswer{}
	p.folders = project.Project{
		Folder: stored.Folder, Dir: stored.Dir, BaseFile: c.baseFile(stored.Pair), Choices: stored.Choices, Partials: stored.Partials,
		Claim:       func(root string, dryRun bool) error { return ps.claim(stored.Pair, root, dryRun) },
		ConflictTag: i18n.With("project.conflict-copy", i18n.Args{"Subject": stored.Cluster}),
	}
	p.stored.Outcome.Folder, p.stored.Outcome.Dir = stored.Folder, cmp.Or(stored.Outcome.Dir, stored.Dir)
	if stored.Due || stored.Outcome.State == "" {
		p.show(session.ProjectWaiting, i18n.Text("project.waiting"))
	} else {
		p.show("", "")
	}
	return p
}

// ViewFor is nil for a session that does not show the project. The channel closes at the next change.
func (p *Project) ViewFor(id session.ID) (*session.Project, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.Contains(p.stored.Sessions, id) {
		return nil, nil
	}
	return p.view.Watch()
}

// Follow tells of each change until ctx ends.
func (p *Project) Follow(ctx context.Context, changed func(*session.Project)) {
	p.view.Wait(ctx, func(view *session.Project) bool { changed(view); return false })
}

// show needs p.mu. With no state, it shows the last outcome.
func (p *Project) show(state session.ProjectState, status string) {
	view := p.stored.Outcome
	if state != "" {
		view.State, view.Status, view.Problem = state, status, nil
	}
	p.setView(view)
}

// showCopying needs p.mu.
func (p *Project) showCopying(doing i18n.ID, meter *move.Meter) {
	view := p.stored.Outcome
	view.State, view.Progress, view.Problem = session.ProjectCopying, progressOf(meter), nil
	view.Status = i18n.With(doing, i18n.Args{"Subject": view.Progress.Spell()})
	p.setView(view)
}

func (p *Project) setView(view session.Project) {
	if before := p.view.Get(); before == nil || !reflect.DeepEqual(*before, view) {
		p.view.Set(&view)
	}
}

// store needs p.mu. Where it fails, the base cannot be written either, and the round says so.
func (p *Project) store() {
	if err := save(p.projectFile(p.stored.Pair), p.stored); err != nil {
		p.Log.Error("store a project", "error", err)
	}
}

// change edits what is under p.mu, and has the loop act on it.
func (p *Project) change(on *cluster.Cluster, edit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.on = on
	if edit(); p.stored.Due && !p.looping {
		p.looping = p.Go(p.loop)
	}
	select {
	case p.woken <- struct{}{}:
	default:
	}
}

// showAtRest needs p.mu. It is for when no round is under way.
func (p *Project) showAtRest() {
	switch {
	case p.bulk != nil:
		p.showCopying("project.copying", p.bulk.Meter())
	case p.endings > p.caughtUp && p.on.Conn() != nil:
		p.show(session.ProjectComparing, i18n.Text("project.comparing"))
	case p.endings > p.caughtUp || p.stored.Outcome.State == "":
		p.show(session.ProjectWaiting, i18n.Text("project.waiting"))
	default:
		p.show("", "")
	}
}

func (p *Project) showOffline(bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.show(session.ProjectWaiting, i18n.Text("project.waiting"))
	return nil
}

// failed shows why a round could not be made, unless it was only given up.
func (p *Project) failed(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return err
	}
	problem := Explain(err)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stored.Outcome.State, p.stored.Outcome.Status, p.stored.Outcome.Problem = session.ProjectFailed, problem.Message, problem
	p.show("", "")
	return problem
}

var errSignInNeeded = errors.New("the connection was lost, and only the user can make another")

// Sync makes a whole round now. One that loses its connection for good is left due.
func (p *Project) Sync(ctx context.Context, on *cluster.Cluster, r session.SyncRequest) (outcome session.SyncReport, _ error) {
	offline := func(needsUser bool) error {
		if needsUser {
			return errSignInNeeded
		}
		return p.showOffline(needsUser)
	}
	p.change(on, func() {})
	err := p.persist(ctx, on, offline, func(remote tree.Tree) (err error) {
		outcome, err = p.roundWithBulk(ctx, remote, order{Options: project.Options{Restore: true, DryRun: r.DryRun}, answer: r.Answer})
		return err
	})
	switch {
	case err == nil:
		return outcome, nil
	case errors.Is(err, errSignInNeeded):
		p.change(on, func() {
			if !r.DryRun {
				p.stored.Due, p.endings = true, p.endings+1
				p.store()
			}
			p.showAtRest()
		})
		return outcome, session.ConnectionLost.Problem()
	case r.DryRun:
		return outcome, Explain(err)
	}
	return outcome, p.failed(ctx, err)
}
