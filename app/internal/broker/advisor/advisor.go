// Package advisor finds out what can be known before the queue: what a cluster offers, when a request
// would start, which limit it is over and what to ask for instead. It submits and cancels nothing.
package advisor

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/store"
	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/broker/tracker"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// An Advisor serves one cluster.
type Advisor struct {
	cluster *cluster.Cluster
	store   *store.Store
	timing  *timing.Timing
	// surveying is held while the cluster is asked what it offers.
	surveying chan struct{}
	recent    tracker.Value[recentInventory]
}

// New asks the cluster nothing.
func New(c *cluster.Cluster, s *store.Store, t *timing.Timing) *Advisor {
	return &Advisor{cluster: c, store: s, timing: t, surveying: make(chan struct{}, 1)}
}

// Preflight fails for a request that could not run, or that would keep a user who is waiting for too long.
// It returns the request with a partition, if its GPUs need one.
func (a *Advisor) Preflight(ctx context.Context, conn *cluster.Conn, r notebook.Request, userWaits bool) (notebook.Request, session.Preview, error) {
	if _, err := checkRequirements(ctx, conn, r); err != nil {
		return r, session.Preview{}, err
	}
	r, preview := a.estimateStart(ctx, conn, r)
	if preview.Problem != nil {
		return r, preview, preview.Problem
	}
	if early := tooEarly(preview, a.timing); early != nil && userWaits {
		return r, preview, early
	}
	return r, preview, nil
}

// Download fetches a request's packages on the login node, for a job that will have no internet.
func Download(ctx context.Context, conn *cluster.Conn, name settings.Scheduler, profile string, r notebook.Request) error {
	requirements, err := checkRequirements(ctx, conn, r)
	if err != nil {
		return err
	}
	return conn.Site(ctx, name).Download(ctx, profile, r, requirements)
}

func siteForNewJobs(ctx context.Context, conn *cluster.Conn) (cluster.Site, error) {
	name, err := conn.Scheduler(ctx)
	return conn.Site(ctx, name), err
}

// checkRequirements refuses what pip is sure to fail on. It returns the request's file on the cluster, if it could read one.
func checkRequirements(ctx context.Context, conn *cluster.Conn, r notebook.Request) ([]byte, error) {
	file, err := readRequirements(ctx, conn, r)
	if err != nil {
		return nil, err
	}
	// Whatever else is wrong with a file on the cluster, pip is the judge of.
	texts := profileio.WithIncluded(r.RequirementsPath(), file, func(name string) ([]byte, error) { return conn.Files().ReadFile(ctx, name, r.Dir) })
	if line := notebook.FrozenByConda(append(append(texts, r.RequirementsText), r.Packages...)...); line != "" {
		return nil, session.NewProblem(session.RequirementsFrozen, nil, session.CleanDetail(line))
	}
	return file, nil
}

func readRequirements(ctx context.Context, conn *cluster.Conn, r notebook.Request) ([]byte, error) {
	path := r.RequirementsPath()
	if path == "" {
		return nil, nil
	}
	file, err := conn.Files().ReadFile(ctx, path, r.Dir)
	switch {
	// Set-up lines may make the file, or the folder that it is in.
	case errors.Is(err, notebook.ErrJobOnly), errors.Is(err, fs.ErrNotExist) && r.Setup != "":
		return nil, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, session.UnreadRequirements(path, err)
	case err == nil && len(file) > settings.MaxFileSize:
		return nil, session.UnreadRequirements(path, settings.ErrTooLarge)
	}
	return file, err
}

// Offerings returns the last survey, whose lists are shared and must not be changed.
func (a *Advisor) Offerings() session.Offerings {
	last := a.store.Offerings(a.cluster.Key)
	last.Cluster = a.cluster.Settings().Name
	return last
}

// Survey asks the cluster unless the last answer is younger than fresh. Those who come at once share one answer.
func (a *Advisor) Survey(ctx context.Context, conn *cluster.Conn, fresh time.Duration) (session.Offerings, error) {
	asked := time.Now()
	select {
	case a.surveying <- struct{}{}:
		defer func() { <-a.surveying }()
	case <-ctx.Done():
		return a.Offerings(), ctx.Err()
	}
	last := a.Offerings()
	if last.SurveyedAt.After(asked.Add(-fresh)) && !last.SurveyedAt.After(time.Now()) {
		return last, nil
	}
	ctx, cancel := context.WithTimeout(ctx, a.timing.Survey)
	defer cancel()
	found := session.Offerings{Cluster: last.Cluster, SurveyedAt: time.Now()}
	found.Scheduler, _ = conn.Scheduler(ctx) // The inventory fails with it.
	var both sync.WaitGroup
	var failures [2]error
	both.Go(func() { found.Inventory, failures[0] = a.inventory(ctx, conn) })
	both.Go(func() { found.Software, failures[1] = conn.Files().Software(ctx) })
	both.Wait()
	if err := errors.Join(failures[:]...); errors.Is(err, context.DeadlineExceeded) {
		return last, session.SurveyFailed.Problem()
	} else if err != nil {
		return last, err
	}
	if a.cluster.Life.Err() == nil {
		a.store.SaveOfferings(a.cluster.Key, found)
	}
	return found, nil
}

// inventory is the scheduler's, with what the site's preset knows better.
func (a *Advisor) inventory(ctx context.Context, conn *cluster.Conn) (scheduler.Inventory, error) {
	ctx, cancel := context.WithTimeout(ctx, a.timing.Survey)
	defer cancel()
	site, err := siteForNewJobs(ctx, conn)
	if err != nil {
		return scheduler.Inventory{}, err
	}
	inventory, err := site.Inventory(ctx)
	preset := a.cluster.Settings().Preset()
	for _, suffix := range preset.AccountSuffixes {
		inventory.DefaultAccount = strings.TrimSuffix(inventory.DefaultAccount, suffix)
		for i, account := range inventory.Accounts {
			inventory.Accounts[i] = strings.TrimSuffix(account, suffix)
		}
	}
	slices.Sort(inventory.Accounts)
	inventory.Accounts = slices.Compact(inventory.Accounts)
	for _, advised := range preset.GPUs {
		if i := slices.IndexFunc(inventory.GPUs, func(gpu scheduler.GPUModel) bool { return gpu.Model == advised.Model }); i >= 0 && advised.Memory > 0 {
			inventory.GPUs[i].Cores, inventory.GPUs[i].Memory = advised.Cores, advised.Memory
		}
	}
	if err == nil {
		a.recent.Set(recentInventory{inventory, time.Now()})
	}
	return inventory, err
}

type recentInventory struct {
	scheduler.Inventory
	at time.Time
}

// recentInventory is for limits, which seldom change. It is empty if there is none to be had.
func (a *Advisor) recentInventory(ctx context.Context, conn *cluster.Conn) scheduler.Inventory {
	if recent := a.recent.Get(); time.Since(recent.at) < a.timing.LimitsFresh {
		return recent.Inventory
	}
	inventory, _ := a.inventory(ctx, conn)
	return inventory
}

// ReadDirectives reads what a batch job is to run, so that a mistake costs no wait in the queue.
// It returns nil unless that has directives which the request does not yet hold.
func ReadDirectives(ctx context.Context, conn *cluster.Conn, r *machine.Record, name settings.Scheduler) (*machine.DirectivesRead, error) {
	work := *r.Batch
	text, err := readWork(ctx, &work, conn, r.Request)
	if err != nil || work.DirectivesApplied || !session.HasDirectives(work.Kind, text) {
		return nil, err
	}
	if work.Kind == notebook.WorkScript {
		work.Text, work.OnCluster = text, work.OnCluster || work.Text == ""
	}
	request, err := applyDirectives(&work, text, r.Request, name)
	if err != nil {
		return nil, err
	}
	return &machine.DirectivesRead{Request: request, Work: &work}, nil
}

// readWork returns the text of the work's file. Only a job script's is sure to be there.
func readWork(ctx context.Context, b *machine.BatchWork, conn *cluster.Conn, request notebook.Request) (string, error) {
	if b.Text != "" || b.File == "" {
		return b.Text, nil
	}
	data, err := conn.Files().ReadFile(ctx, b.File, request.Dir)
	// Set-up lines may make the file, but a script's directives are needed now.
	unseen := errors.Is(err, notebook.ErrJobOnly) || errors.Is(err, fs.ErrNotExist)
	switch mayCome := errors.Is(err, notebook.ErrJobOnly) || request.Setup != "" || request.Container+request.Dockerfile != ""; {
	case unseen && (b.Kind == notebook.WorkScript || !mayCome):
		return "", session.NewProblem(session.WorkMissing, i18n.Args{"Subject": b.File, "Name": cmp.Or(request.Dir, "~")}, "")
	case err != nil && !unseen:
		return "", err
	case b.Kind != notebook.WorkScript:
		return settings.Decode(data), nil
	}
	text, err := profileio.WorkText(b.File, data)
	if err != nil {
		return "", session.UnreadWork(b.File, err)
	}
	return text, nil
}

// applyDirectives returns the request with the directives of text in it.
func applyDirectives(b *machine.BatchWork, text string, request notebook.Request, name settings.Scheduler) (notebook.Request, error) {
	directed, err := profileio.Direct(text, request, b.Given, name)
	if several, ok := errors.AsType[*profileio.SeveralJobsError](err); ok {
		return request, session.NewProblem(session.SeveralJobs, i18n.Args{"Subject": session.CleanDetail(several.Text), "Name": strconv.Itoa(several.Line)}, "")
	} else if err != nil {
		return request, session.BadRequest.About(err.Error(), "")
	}
	if directed.Request.Dir != request.Dir {
		b.StartDir = cmp.Or(request.Dir, "~")
		if (b.Text == "" || b.OnCluster) && profileio.IsRelative(b.File) {
			// The file stays where it was found.
			b.File = path.Join(fromHome(request.Dir), b.File)
		}
	}
	b.Streams, b.Remarks, b.Sized, b.DirectivesApplied = directed.Streams, directed.Remarks, directed.Sized, true
	directed.Request.Submit, directed.Request.IdleStop = scheduler.SubmitBatch, 0
	return directed.Request, nil
}

// fromHome spells a folder so that it means the same from any other.
func fromHome(dir string) string {
	if dir == "" || profileio.IsRelative(dir) {
		return "~/" + dir
	}
	return dir
}
