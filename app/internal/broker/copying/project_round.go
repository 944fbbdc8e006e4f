package copying

import (
	"context"
	"os"
	"path/filepath"

	"nbferry/app/internal/files/project"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook/tree"
)

// An order is for one round.
type order struct {
	project.Options
	answer session.ProjectAnswer
	// planned, if set, is called once no question can hold a start back.
	planned func()
	// preempt is set for a round that gives way, and endings for one that follows that many.
	preempt context.CancelFunc
	endings int
}

// round waits for its turn. Its errors are left to the caller to show, as most only call for another try.
func (p *Project) round(ctx context.Context, remote tree.Tree, o order) (session.SyncReport, project.Report, error) {
	if err := p.takeTurnAlone(ctx, o); err != nil {
		return session.SyncReport{}, project.Report{}, err
	}
	defer func() { <-p.turn }()
	o.Agree, o.LeaveOut = o.answer == session.AnswerCopy || o.answer == session.AnswerCopyAll, o.answer == session.AnswerLeaveOut
	o.Refill, o.Emptied, o.TakeIn = o.answer == session.AnswerRestore, o.answer == session.AnswerTrash, o.answer == session.AnswerCopyAll
	var doing i18n.ID
	o.Reached = func(stage project.Stage, report *project.Report) {
		p.mu.Lock()
		defer p.mu.Unlock()
		doing = map[project.Stage]i18n.ID{project.Sending: "project.sending", project.Fetching: "project.fetching"}[stage]
		if stage == project.Planned {
			// A question need not wait until the small files have been copied.
			p.note(*report, o, false)
			if o.planned != nil {
				o.planned()
			}
		}
	}
	showProgress := func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if doing != "" && p.bulk == nil {
			p.showCopying(doing, &p.folders.Meter)
		}
	}
	var report project.Report
	err := p.whileShowing(showProgress, func() (err error) {
		report, err = p.folders.Round(ctx, remote, o.Options)
		return err
	})

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.inRound, p.preempt = false, nil; len(p.users)+len(p.starts) == 0 {
		p.folders.Rest()
	}
	outcome := p.outcomeOf(report, o)
	if !o.DryRun {
		p.note(report, o, err == nil)
	}
	if err == nil {
		p.caughtUp = max(p.caughtUp, o.endings)
		p.beginBulk(report.Bulk, remote)
	}
	if err == nil || ctx.Err() != nil {
		p.showAtRest()
	}
	return session.SyncReport{Project: outcome, DryRun: o.DryRun, Sent: pathsOf(report.Sent), Fetched: pathsOf(report.Fetched), Trashed: pathsOf(report.Trashed)}, report, err
}

func (p *Project) takeTurn(ctx context.Context, o order) error {
	p.mu.Lock()
	if p.waiting++; p.preempt != nil && o.preempt == nil {
		p.preempt()
	}
	p.mu.Unlock()
	var err error
	select {
	case p.turn <- struct{}{}:
	case <-ctx.Done():
		err = ctx.Err()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting--; err != nil {
		return err
	}
	if p.inRound, p.preempt = true, o.preempt; o.preempt != nil && (p.waiting > 0 || p.endings > p.caughtUp) {
		o.preempt()
	}
	if o.answer != "" && !o.DryRun {
		p.stored.Outcome.Question = nil
	}
	if !o.Background && !o.DryRun && p.bulk == nil {
		p.show(session.ProjectComparing, i18n.Text("project.comparing"))
	}
	_ = os.MkdirAll(filepath.Dir(p.folders.BaseFile), 0o700) // Writing the base reports it.
	return nil
}
