package session

import (
	"context"
	"time"

	"nbferry/notebook"
)

// A preflight is what is left to do before a renewal with a changed request is submitted.
type preflight string

const (
	preflightCheck    preflight = "check"
	preflightDownload preflight = "download"
)

// renewWished adds a successor, unless there is one. A nil request is the current job's.
type renewWished struct {
	switchWhenReady bool
	request         *notebook.Request
}

func (e renewWished) apply(k *known, now time.Time, _ *Timing) {
	if !k.renewable() || k.renewsOtherwise(e.request) {
		return
	}
	if k.successor() == nil {
		k.addJob(k.renewalOf(k.current(), e.request), now)
	}
	k.Switch = k.Switch || e.switchWhenReady
}

// renewable holds once the current job has had a Jupyter, until the session is on its way out.
func (k *known) renewable() bool {
	return k.Attached == nil && k.Batch == nil && !k.ended() && !k.Stop && k.current().WasReady && !k.current().leaving()
}

// renewalOf keeps what was learned about submitting j, as far as the new request leaves that alone.
func (k *known) renewalOf(j *job, request *notebook.Request) job {
	next, before := j.repeated(), k.requestOf(j)
	next.Unreserved = next.Unreserved || j.cutShort()
	if request != nil && !sameRequest(*request, before) {
		next.Request, next.Preflight = request, preflightCheck
		next.Batch = next.Batch && request.Submit == before.Submit
		next.Unreserved = next.Unreserved && (request.Reservation == before.Reservation || request.Reservation == "")
	}
	return next
}

// repeated is a new job that asks for the same as j.
func (j *job) repeated() job {
	return job{Request: j.Request, Batch: j.Batch, Unreserved: j.Unreserved}
}

// renewalDropped cancels a job if it is still the successor.
type renewalDropped struct{ job int }

func (e renewalDropped) apply(k *known, now time.Time, _ *Timing) {
	if next := k.successor(); next != nil && next.Number == e.job {
		next.release(problem(RenewalCancelled))
		k.newsAt = now
	}
}

// jobDropped is the cancelling, from the list of jobs, of one of the two that a session has.
type jobDropped struct{ name string }

func (e jobDropped) apply(k *known, now time.Time, t *Timing) {
	if j := k.jobNamed(e.name); j == k.successor() {
		renewalDropped{j.Number}.apply(k, now, t)
	} else {
		j.Dropped, k.newsAt = true, now
	}
}

// followsApart reports whether the named job is the current one or the renewal, in a session that has both.
func (k *known) followsApart(name string) bool {
	j, next := k.jobNamed(name), k.successor()
	return next != nil && (j == next || j == k.current())
}

func (k *known) jobNamed(name string) *job {
	for i := range k.Jobs {
		if j := &k.Jobs[i]; k.ref(j).Name() == name {
			return j
		}
	}
	return nil
}

// takenBack holds for a renewal that the user cancelled, on whichever computer.
func (j *job) takenBack() bool { return j.stopCause() == string(RenewalCancelled) }

// preflightDone answers opPreflight.
type preflightDone struct {
	job int
	// partition is the one that the check found for the request's GPUs, or the request's own.
	partition string
	failure   *Problem
}

func (e preflightDone) apply(k *known, now time.Time, t *Timing) {
	j := k.job(e.job)
	j.preparing, k.newsAt = task{}, now
	switch {
	case j.Launched:
		// Another computer's renewal has taken this number.
	case e.failure != nil && e.failure.Code == connectionLost:
		j.preparing.fail(now, t.Retry, t.RetryMax)
	case e.failure != nil:
		j.release(e.failure)
	default:
		request := k.requestOf(j)
		request.Partition = e.partition
		download := j.Preflight == preflightCheck && request.Download
		if j.Request, j.Preflight, j.PlannedAt = &request, "", now; download {
			j.Preflight = preflightDownload
		}
	}
}

// preflight takes a renewal through the next step that a start has before the queue.
func (r *runner) preflight(ctx context.Context, c *connection, k *known, j *job) event {
	request := k.submitted(j)
	requirements, err := checkRequirements(ctx, c, request)
	switch {
	case err != nil:
	case j.Preflight == preflightDownload:
		err = r.link().siteOf(ctx, c, k.Scheduler).Download(ctx, k.Profile, request, requirements)
	default:
		var preview Preview
		request, preview = r.link().try(ctx, c, request)
		if preview.Problem != nil {
			err = preview.Problem
		} else if early := preview.tooEarly(&r.broker.timing); early != nil {
			err = early
		}
	}
	if c.lost() || ctx.Err() != nil {
		// A check that was cut short finds no fault, and must not count as passed.
		err = problem(connectionLost)
	}
	return preflightDone{job: j.Number, partition: request.Partition, failure: explain(err)}
}
