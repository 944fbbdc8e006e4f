package session

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"nbferry/app/internal/settings"
	"nbferry/app/internal/words"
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
}

// Preview implements Service.
func (b *Broker) Preview(ctx context.Context, r StartRequest) (Preview, error) {
	c, leave := b.enter(ctx, Caller{})
	defer leave()
	if err := cmp.Or(r.Cluster.Check(), r.Request.Check()); err != nil {
		return Preview{}, problemAbout(badRequest, err.Error(), "")
	}
	if objection := cmp.Or(Retired(r.Cluster), Objection(r.Cluster, r.Request)); objection != nil {
		return Preview{Problem: objection}, nil
	}
	l := b.link(r.Cluster)
	conn := l.status.get().connection
	if conn == nil {
		return Preview{}, nil
	}
	_, preview := l.try(c.ctx, conn, r.Request)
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
	return words.With("estimate.cards", words.Args{"Free": strconv.Itoa(free), "Total": strconv.Itoa(total), "Model": model})
}

// prepare does what comes between the sign-in and the first submit.
func (r *runner) prepare(ctx context.Context, conn *connection) error {
	l, o := r.link(), r.latest.get()
	var requirements []byte
	if path := o.Request.RequirementsPath(); path != "" {
		var err error
		// Set-up lines may make the file, or the folder that it is in.
		switch requirements, err = conn.site.ReadFile(ctx, path, o.Request.Dir); {
		case errors.Is(err, notebook.ErrJobOnly), errors.Is(err, fs.ErrNotExist) && o.Request.Setup != "":
		case err == nil && len(requirements) > settings.MaxFileSize:
			return UnreadRequirements(path, settings.ErrTooLarge)
		case errors.Is(err, fs.ErrNotExist):
			return UnreadRequirements(path, err)
		case err != nil:
			return err
		}
	}
	request, preview := l.try(ctx, conn, o.Request)
	if preview.Problem != nil {
		return preview.Problem
	}
	if r.send(estimated{request, preview}); request.Download {
		return l.site(conn).Download(ctx, o.Profile, request, requirements)
	}
	return nil
}

// try asks the scheduler about a request, and returns it with a partition if its GPUs need one.
// Whatever is unclear is left for the real submit to settle: a site may treat that differently.
func (l *link) try(ctx context.Context, conn *connection, r settings.Request) (settings.Request, Preview) {
	estimate, err := l.estimate(ctx, conn, r.Resources)
	if err != nil {
		return r, Preview{}
	}
	if estimate.Refusal == "" && !estimate.TooLong {
		return r, l.previewOf(estimate.Wait)
	}
	p := l.advise(ctx, conn, r, estimate)
	if p != nil && r.Partition == "" && r.AskedGPUs().Count > 0 && !estimate.TooLong {
		for _, offer := range p.Offers {
			if partition := offer.Change["partition"]; partition != "" && len(offer.Change) == 1 {
				r.Partition = partition
				return l.try(ctx, conn, r)
			}
		}
	}
	return r, Preview{Problem: p}
}

func (l *link) estimate(ctx context.Context, conn *connection, r scheduler.Resources) (scheduler.Estimate, error) {
	ctx, cancel := context.WithTimeout(ctx, l.broker.timing.Estimate)
	defer cancel()
	return l.site(conn).Estimate(ctx, r)
}

func (l *link) previewOf(wait time.Duration) Preview {
	if wait < time.Minute {
		return Preview{Status: words.Text("estimate.at-once")}
	}
	return Preview{
		Status:        words.With("estimate.later", words.Args{"Subject": spellTime(wait.Round(time.Minute))}),
		ExpectedStart: time.Now().Add(wait).Round(time.Minute),
	}
}

// advise names the limit behind an objection of the scheduler's, with the nearest requests that
// it would take. It returns nil where it finds none.
func (l *link) advise(ctx context.Context, conn *connection, r settings.Request, objection scheduler.Estimate) *Problem {
	detail := printable(objection.Words)
	switch p := refusal(objection.Refusal, detail); objection.Refusal {
	case scheduler.RefusedOther, scheduler.RefusedDown, scheduler.RefusedMissing:
		return nil
	case scheduler.RefusedReservation:
		return p
	case scheduler.RefusedAccount:
		if len(p.Offers) == 0 {
			inventory, _ := l.inventory(ctx, conn)
			p.offerAccounts(slices.DeleteFunc(inventory.Accounts, func(account string) bool { return account == r.Account }))
		}
		return p
	default:
	}
	inventory, err := l.inventory(ctx, conn)
	if err != nil {
		return nil
	}
	routed, asked := l.cluster.get().Preset().PicksPartition, r.Resources
	if !routed {
		asked.Partition = cmp.Or(asked.Partition, objection.Partition)
	}
	misfit := inventory.Fit(asked, routed)
	if misfit == nil {
		return nil
	}
	p := overLimit(r, misfit, detail)
	for _, nearest := range misfit.Nearest {
		if r.Partition == "" && nearest.Partition == asked.Partition {
			nearest.Partition = ""
		}
		// An objection of another kind, such as to the account, is no fault of this offer.
		if answer, _ := l.estimate(ctx, conn, nearest); !answer.TooLong && !slices.Contains(sizeRefusals, answer.Refusal) {
			p.offerResources(r, nearest)
		}
	}
	if len(p.Offers) > 0 && misfit.Limit != scheduler.LimitAccess {
		p.Hint = words.Text("limit.nearest")
	}
	return p
}

var sizeRefusals = []scheduler.Refusal{
	scheduler.RefusedPartition, scheduler.RefusedAccess, scheduler.RefusedGPUs, scheduler.RefusedSize, scheduler.RefusedTime,
}

// explainRefusal advises on a job that was submitted and then refused, as happens with the limits of a QOS.
func (l *link) explainRefusal(ctx context.Context, o outcome) *Problem {
	conn := l.status.get().connection
	if conn == nil || !o.ended() || !o.Cleared || len(o.Ending.Offers) > 0 {
		return nil
	}
	why, refused := strings.CutPrefix(string(o.Ending.Code), "refused-")
	if !refused {
		return nil
	}
	return l.advise(ctx, conn, o.Request, scheduler.Estimate{Refusal: scheduler.Refusal(why), Words: o.Ending.Detail})
}
