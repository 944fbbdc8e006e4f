package session

import (
	"cmp"
	"context"
	"errors"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// perform carries out one effect over a connection, and returns its answer.
func (r *runner) perform(ctx context.Context, c *connection, k *known, e effect) event {
	j, site := k.job(e.job), r.link().siteOf(ctx, c, k.Scheduler)
	switch e.op {
	case opPreflight:
		return r.preflight(ctx, c, k, j)
	case opLaunch:
		m := k.manifest(c)
		m.Request = k.submitted(j)
		return r.launch(ctx, site, m, j)
	case opAbort:
		if err := site.AbortSubmit(ctx, k.ref(j)); err != nil {
			return cancelled{job: e.job, failure: explain(err)}
		}
		fallthrough
	case opCancel:
		wasLaunched, err := site.StopTracked(ctx, k.tracked(j), j.stopCause())
		return cancelled{job: e.job, unlaunched: !wasLaunched, failure: explain(err)}
	case opProbe:
		way, failure := r.link().findWay(ctx, c, k.reachOf(e.job).server, k.token, j, k.Scheduler)
		return probed{job: e.job, since: c.since, way: way, failure: failure}
	case opSave:
		return r.saveTabs(ctx, c, k.token, j)
	case opInspect:
		empty, err := site.Empty(ctx, j.ID)
		return inspected{job: e.job, empty: empty && err == nil}
	case opAdopt:
		return adopted{job: e.job, done: site.Enter(ctx, k.ref(j), j.ID) == nil}
	case opWindow:
		ctx, cancel := context.WithTimeout(ctx, r.broker.timing.Survey)
		defer cancel()
		window, err := site.Window(ctx, k.tracked(j), j.status.Reservation)
		return windowRead{job: e.job, reservation: j.status.Reservation, window: window, failed: err != nil}
	case opOutcome:
		outcome, err := site.Outcome(ctx, k.tracked(j))
		return outcomeRead{job: e.job, outcome: outcome, unkept: errors.Is(err, errors.ErrUnsupported)}
	default:
		return closed{done: site.Close(ctx, string(k.ID)) == nil}
	}
}

func (r *runner) launch(ctx context.Context, site notebook.Site, m notebook.Manifest, j *job) event {
	site.OnScratch = site.OnScratch || j.OnScratch
	err := site.Launch(ctx, m, j.Number, r.link().bind(settings.Scheduler(m.Scheduler)))
	answer := launched{job: j.Number, done: err == nil}
	if _, refused := errors.AsType[*notebook.FolderError](err); refused {
		answer.refused = explain(err)
	}
	return answer
}

func (r *record) manifest(c *connection) notebook.Manifest {
	m := notebook.Manifest{
		ID: string(r.ID), Host: c.Identity().Host, Scheduler: string(r.Scheduler), Profile: r.Profile, CreatedAt: r.CreatedAt,
		LocalPort: r.LocalPort, Request: r.Request, Overridden: r.Overridden, Attached: r.Attached,
	}
	m.TokenFrom = string(r.TokenFrom)
	if r.Batch != nil {
		m.Work = &r.Batch.Work
	}
	return m
}

// stopCause is left in the job's folder, so that any computer can name the ending.
func (j *job) stopCause() string {
	if j.Release != nil {
		return string(j.Release.Code)
	}
	return cmp.Or(j.report.StopCause, string(jobEnded))
}
