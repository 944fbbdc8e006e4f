package copying

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/files/project"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook/tree"
)

// mostSessions is how many sessions that have ended still show their project.
const mostSessions = 20

// Introduce has a session that is about to start show the project, in the place of those whose results are all back.
func (p *Project) Introduce(id session.ID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	keep := len(p.stored.Sessions) - mostSessions
	p.stored.Sessions = append(slices.DeleteFunc(p.stored.Sessions, func(old session.ID) bool {
		_, live := p.users[old]
		_, starting := p.starts[old]
		keep--
		return !live && !starting && (keep >= 0 || !p.stored.Due)
	}), id)
	p.starts[id] = make(chan session.ProjectAnswer, 1)
	// Those that are no longer listed look again.
	p.stored.Outcome.Question = nil
	p.show(session.ProjectComparing, i18n.Text("project.comparing"))
	p.view.Set(p.view.Get())
}

// Use keeps the project in step for a live session's sake.
func (p *Project) Use(id session.ID, on *cluster.Cluster, running bool) {
	p.change(on, func() {
		if p.users[id] = running; !p.stored.Due || !slices.Contains(p.stored.Sessions, id) {
			p.stored.Due, p.stored.Sessions = true, append(slices.DeleteFunc(p.stored.Sessions, func(other session.ID) bool { return other == id }), id)
			p.store()
		}
	})
}

// Release follows a session's end. If that was a user, the project shows at once that it has a round to make.
func (p *Project) Release(id session.ID, on *cluster.Cluster) {
	p.change(on, func() {
		delete(p.starts, id)
		if _, used := p.users[id]; !used {
			// It had no job, and so has no results to wait for.
			p.stored.Sessions = slices.DeleteFunc(p.stored.Sessions, func(other session.ID) bool { return other == id })
			if !p.inRound {
				p.showAtRest()
			}
			return
		}
		delete(p.users, id)
		if p.endings++; p.preempt != nil {
			p.preempt()
		}
		if on.Conn() == nil {
			p.show(session.ProjectWaiting, i18n.Text("project.waiting"))
		} else if !p.view.Get().State.Busy() {
			p.show(session.ProjectComparing, i18n.Text("project.comparing"))
		}
	})
}

// Prepare sends what a job needs, and returns once that is there. It calls planned when no question is left that could stop it.
func (p *Project) Prepare(ctx context.Context, id session.ID, on *cluster.Cluster, planned func()) error {
	var answers chan session.ProjectAnswer
	p.change(on, func() {
		answers = cmp.Or(p.starts[id], make(chan session.ProjectAnswer, 1))
		p.starts[id] = answers
	})
	for answer := session.ProjectAnswer(""); ; {
		var outcome session.SyncReport
		err := p.persist(ctx, on, p.showOffline, func(remote tree.Tree) (err error) {
			outcome, err = p.roundWithBulk(ctx, remote, order{Options: project.Options{Restore: true, SendOnly: true}, answer: answer, planned: planned})
			return err
		})
		switch {
		case err != nil:
			return p.failed(ctx, err)
		case outcome.Problem != nil && outcome.Problem.Code == session.CopyClusterFull:
			return outcome.Problem
		case !outcome.Question.HoldsStart():
			p.change(on, func() { p.starts[id] = nil })
			return nil
		}
		if answer = p.awaitAnswer(ctx, answers); answer == session.AnswerNotNow {
			return outcome.Question.Problem()
		}
	}
}

// awaitAnswer gives none where the question has gone by itself, as when the user removes the large file.
func (p *Project) awaitAnswer(ctx context.Context, answers <-chan session.ProjectAnswer) session.ProjectAnswer {
	for {
		// An answer is sent before the question is taken away.
		view, changed := p.view.Watch()
		if len(answers) == 0 && !view.Question.HoldsStart() {
			return ""
		}
		select {
		case answer := <-answers:
			return answer
		case <-changed:
		case <-ctx.Done():
			return ""
		}
	}
}

// Answer passes an answer to the starts that wait for one, and takes those that need no round. It reports whether that is all.
func (p *Project) Answer(answer session.ProjectAnswer) (_ session.SyncReport, taken bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch taken = answer == session.AnswerSeen || answer == session.AnswerNotNow; {
	case answer == session.AnswerSeen:
		p.stored.Outcome.Conflicts = nil
		p.store()
		view := *p.view.Get()
		view.Conflicts = nil
		p.setView(view)
	case answer != "" && p.stored.Outcome.Question.HoldsStart() && slices.ContainsFunc(slices.Collect(maps.Values(p.starts)), isWaiting):
		// One start's round settles it for the others.
		for _, start := range p.starts {
			select {
			case start <- answer:
			default:
			}
		}
		if taken = true; answer != session.AnswerNotNow {
			p.stored.Outcome.Question = nil
			p.show(session.ProjectComparing, i18n.Text("project.comparing"))
		}
	}
	return session.SyncReport{Project: *p.view.Get()}, taken
}

func isWaiting(start chan session.ProjectAnswer) bool { return start != nil }
