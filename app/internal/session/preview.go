package session

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// A Preview is what would come of a start. It is empty where nothing could be found out.
type Preview struct {
	// Status says when the job would start, and ExpectedStart is set if it would have to wait.
	Status        string    `json:"status,omitempty"`
	ExpectedStart time.Time `json:"expected_start,omitzero"`
	// Problem is why it would not start.
	Problem *Problem `json:"problem,omitempty"`
	// Caution is why it had better not.
	Caution *Problem `json:"caution,omitempty"`
	// Scheduler is empty until it is known.
	Scheduler settings.Scheduler `json:"scheduler,omitempty"`
}

// Preview implements Service.
func (b *Broker) Preview(ctx context.Context, r StartRequest) (Preview, error) {
	c, leave := b.enter(ctx, Caller{})
	defer leave()
	if err := cmp.Or(r.Cluster.Check(), r.Request.Check()); err != nil {
		return Preview{}, problemAbout(badRequest, err.Error(), "")
	}
	preview := Preview{Problem: cmp.Or(Retired(r.Cluster), Objection(r.Cluster, r.Request)), Caution: Caution(r.Cluster, r.Request)}
	if preview.Problem != nil {
		return preview, nil
	}
	l, caution := b.link(r.Cluster), preview.Caution
	conn := l.status.get().connection
	if conn == nil {
		return preview, nil
	}
	l.cluster.set(r.Cluster)
	name, err := l.scheduler(c.ctx, conn)
	if err != nil {
		return preview, c.failure(err)
	}
	_, preview = l.try(c.ctx, conn, withTime(r.Request, name))
	if preview.Scheduler, preview.Caution = name, cmp.Or(preview.Caution, caution); conn.onLoginNode(name) {
		preview.Caution = problem(loginNode)
	}
	known := l.offerings()
	if r.Request.AskedGPUs().Count > 0 && preview.Status != "" {
		known, _ = l.survey(c.ctx, conn, b.timing.SurveyFresh)
		preview.Status = strings.TrimSpace(known.freeCards(r.Request.AskedGPUs().Model) + " " + preview.Status)
	}
	// Only the first module is sure to be listed: a later one may come into view by an earlier.
	if modules := strings.Fields(strings.Join(r.Request.Modules, " ")); len(modules) > 0 && preview.Problem == nil {
		preview.Problem = goneModule(r.Request, modules[0], known.Modules, "")
	}
	return preview, context.Cause(c.ctx)
}

func (o Offerings) freeCards(model string) string {
	var free, total int
	for _, gpu := range o.GPUs {
		if gpu.Usable && (model == "" || gpu.Model == model) {
			free, total = free+gpu.Free, total+gpu.Total
		}
	}
	if total == 0 {
		return ""
	}
	return i18n.With("estimate.cards", i18n.Args{"Free": strconv.Itoa(free), "Total": strconv.Itoa(total), "Model": model})
}

// prepare does what comes between the sign-in and the first submit.
func (r *runner) prepare(ctx context.Context, conn *connection) error {
	l := r.link()
	name, err := l.scheduler(ctx, conn)
	if err == nil && r.latest.get().Batch != nil {
		err = r.direct(ctx, conn, name)
	}
	if err != nil {
		return err
	}
	o := r.latest.get()
	requirements, err := checkRequirements(ctx, conn, o.Request)
	if err != nil {
		return err
	}
	request, preview := l.try(ctx, conn, withTime(o.Request, name))
	if preview.Problem != nil {
		return preview.Problem
	}
	if early := preview.tooEarly(&l.broker.timing); early != nil && o.Batch == nil {
		return early
	}
	preview.Scheduler = name
	if r.send(estimated{request, preview, conn.onLoginNode(name)}); request.Download {
		return l.siteOf(ctx, conn, name).Download(ctx, o.Profile, request, requirements)
	}
	return nil
}

// try asks the scheduler about a request, and returns it with a partition if its GPUs need one.
// Whatever is unclear is left for the real submit to settle: a site may treat that differently.
func (l *link) try(ctx context.Context, conn *connection, r notebook.Request) (notebook.Request, Preview) {
	estimate, err := l.estimate(ctx, conn, r.Resources)
	if errors.Is(err, errors.ErrUnsupported) {
		if name, _ := l.scheduler(ctx, conn); name.Kind().Local {
			return r, Preview{Status: i18n.Text("estimate.no-scheduler")}
		}
		return r, Preview{}
	}
	if err == nil && estimate.Doubtful {
		switch access := l.recentInventory(ctx, conn).Access(r.Resources, estimate.Partition); {
		case access == scheduler.ShutOut && !strings.Contains(r.Partition, ","):
			estimate.Refusal, estimate.TooLong = scheduler.RefusedAccess, false
		case access != scheduler.Admitted && !estimate.TooLong:
			// No start is promised. If the site does not let the job in, the queue's reason soon says so.
			return r, Preview{}.inReservation(r, estimate.Reservation)
		}
	}
	if err == nil && estimate.Refusal == "" && !estimate.TooLong {
		return r, previewOf(estimate.Wait).inReservation(r, estimate.Reservation)
	}
	if r.Partition == "" && r.AskedGPUs().Count > 0 && !estimate.TooLong && !l.cluster.get().Preset().PicksPartition {
		// With no answer, the scheduler is too slow to be asked for more.
		inventory := l.recent.get().Inventory
		if err == nil && (slices.Contains(sizeRefusals, estimate.Refusal) || estimate.Refusal == scheduler.RefusedAccount) {
			inventory = l.recentInventory(ctx, conn)
		} else if inventory.Partitions == nil {
			inventory = l.offerings().Inventory
		}
		if r.Partition = gpuPartition(inventory, r.Resources); r.Partition != "" && err == nil {
			return l.try(ctx, conn, r)
		}
	}
	if err != nil || estimate.TooLong && l.recentInventory(ctx, conn).MayLiftTime(r.QOS) {
		return r, Preview{}
	}
	asked := r.Resources
	asked.Partition = cmp.Or(asked.Partition, estimate.Partition)
	if p := l.advise(ctx, conn, r, asked, estimate); p != nil {
		return r, Preview{Problem: p}
	}
	return r, Preview{}.inReservation(r, estimate.Reservation)
}

// gpuPartition is the one in which a request can run as it is, if the default one will not do.
func gpuPartition(inventory scheduler.Inventory, r scheduler.Resources) string {
	if misfit := inventory.Fit(r, false); misfit != nil {
		for _, nearest := range misfit.Nearest {
			if r.Partition = nearest.Partition; reflect.DeepEqual(r, nearest) {
				return nearest.Partition
			}
		}
	}
	return ""
}

func (l *link) estimate(ctx context.Context, conn *connection, r scheduler.Resources) (scheduler.Estimate, error) {
	ctx, cancel := context.WithTimeout(ctx, l.broker.timing.Estimate)
	defer cancel()
	site, err := l.site(ctx, conn)
	if err != nil {
		return scheduler.Estimate{}, err
	}
	return site.Estimate(ctx, r)
}

func previewOf(wait time.Duration) Preview {
	if wait < time.Minute {
		return Preview{Status: i18n.Text("estimate.at-once")}
	}
	return Preview{
		Status:        i18n.With("estimate.later", i18n.Args{"Subject": i18n.RoughDuration(wait.Round(time.Minute))}),
		ExpectedStart: time.Now().Add(wait).Round(time.Minute),
	}
}
