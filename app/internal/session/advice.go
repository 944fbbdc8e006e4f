package session

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"nbferry/app/internal/i18n"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

var sizeRefusals = []scheduler.Refusal{
	scheduler.RefusedPartition, scheduler.RefusedAccess, scheduler.RefusedGPUs, scheduler.RefusedSize, scheduler.RefusedTime,
}

// advise names the limit behind an objection of the scheduler's, with the nearest requests that it
// would take. asked is r with what the site has filled in. It returns nil where it finds no limit.
func (l *link) advise(ctx context.Context, conn *connection, r notebook.Request, asked scheduler.Resources, objection scheduler.Estimate) *Problem {
	detail := printable(objection.Words)
	switch p := refusal(objection.Refusal, detail); objection.Refusal {
	case scheduler.RefusedOther, scheduler.RefusedDown, scheduler.RefusedMissing:
		return nil
	case scheduler.RefusedReservation:
		return p
	case scheduler.RefusedAccount:
		if len(p.Offers) == 0 {
			return l.offerOtherAccounts(ctx, conn, p, r)
		}
		return p
	default:
	}
	inventory, routed := l.recentInventory(ctx, conn), l.cluster.get().Preset().PicksPartition
	if routed {
		asked.Partition = r.Partition
	}
	if objection.Refusal != scheduler.RefusedAccess {
		inventory = trusting(inventory, asked.Partition)
	}
	misfit := inventory.Fit(asked, routed)
	if misfit == nil {
		return nil
	}
	p := overLimit(r, misfit, detail)
	switch {
	case misfit.Limit == scheduler.LimitAccess && !routed:
		p = p.offerWaysIn(r, inventory, misfit.Partition.Name)
	case misfit.Nearest == nil && !routed:
		p = p.offerWaysIn(r, inventory, "")
	}
	for _, nearest := range misfit.Nearest {
		if nearest.QOS = r.QOS; nearest.Partition == asked.Partition {
			nearest.Partition = r.Partition
		}
		// An objection of another kind, such as to the account, is no fault of this offer.
		if answer, _ := l.estimate(ctx, conn, nearest); !answer.TooLong && !slices.Contains(sizeRefusals, answer.Refusal) {
			p = p.offerResources(r, nearest)
		}
	}
	if len(p.Offers) > 0 && misfit.Limit != scheduler.LimitAccess {
		p.Hint = i18n.Text("limit.nearest")
	}
	return p
}

// adviseOnJob is advise for a job that was submitted, by the partition and QOS that it really got.
func (l *link) adviseOnJob(ctx context.Context, o outcome, j *job, objection scheduler.Estimate) *Problem {
	conn, asked := l.status.get().connection, o.requestOf(j).Resources
	if conn == nil {
		return nil
	}
	if j.ID != "" {
		partition, qos, err := l.siteOf(ctx, conn, o.Scheduler).Assigned(ctx, j.ID)
		if err != nil {
			return nil
		}
		asked.Partition, asked.QOS = cmp.Or(partition, asked.Partition), cmp.Or(qos, asked.QOS)
	}
	return l.advise(ctx, conn, o.requestOf(j), asked, objection)
}

// explainRefusal advises on a start that passed its trial and was then refused, as with the limits of a QOS.
func (l *link) explainRefusal(ctx context.Context, o outcome) *Problem {
	if !o.ended() || !o.Cleared {
		return nil
	}
	return l.explainRefusalOf(ctx, o, o.current())
}

// explainRefusalOf is explainRefusal for one job, which has ended.
func (l *link) explainRefusalOf(ctx context.Context, o outcome, j *job) *Problem {
	why, refused := strings.CutPrefix(string(j.Ending.Code), "refused-")
	if !refused || !j.Tried || len(j.Ending.Offers) > 0 {
		return nil
	}
	return l.adviseOnJob(ctx, o, j, scheduler.Estimate{Refusal: scheduler.Refusal(why), Words: j.Ending.Detail})
}

// watchQueue ends a job that waits for a limit that it shares with other jobs, if their end could never let it start.
// It follows the job that waiting picks, for as long as there is one that has not been ready.
func (r *runner) watchQueue(ctx context.Context, waiting func(*known) *job) {
	var judged []string
	for o, changed := r.latest.watch(); !o.ended(); o, changed = r.latest.watch() {
		j := waiting(&o.known)
		if j == nil || j.WasReady {
			return
		}
		shared := j.status.Wait == scheduler.WaitOwnJobs || j.status.Wait == scheduler.WaitGroupLimit
		if j.Phase == scheduler.Pending && shared && !slices.Contains(judged, j.status.Reason) {
			judged = append(judged, j.status.Reason)
			if p := r.link().neverClears(ctx, o, j); p != nil {
				r.send(overLimitAlone{j.Number, p})
				return
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// neverClears is nil unless the limit that the job waits for is zero, or the job is over it all by itself.
func (l *link) neverClears(ctx context.Context, o outcome, j *job) *Problem {
	conn, status := l.status.get().connection, j.status
	if conn == nil {
		return nil
	}
	if status.Wait == scheduler.WaitOwnJobs {
		// Only the limits of this very moment may cancel a job.
		l.recent.set(recentInventory{})
		if p := l.adviseOnJob(ctx, o, j, scheduler.Estimate{Refusal: scheduler.RefusedPolicy, Words: status.Reason}); p != nil && len(p.Offers) > 0 {
			return p
		}
	}
	ctx, cancel := context.WithTimeout(ctx, l.broker.timing.Survey)
	defer cancel()
	// With no answer, the job goes on waiting.
	if zero, _ := l.siteOf(ctx, conn, o.Scheduler).LimitIsZero(ctx, status, o.requestOf(j).AskedGPUs()); !zero {
		return nil
	}
	p := refusal(scheduler.RefusedPolicy, status.Reason)
	p.Message, p.Hint = i18n.Text("limit.allows-nothing"), i18n.Text("limit.allows-nothing-hint")
	return p
}
