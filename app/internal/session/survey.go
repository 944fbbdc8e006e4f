package session

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/natefinch/atomic"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// Offerings are what a cluster has for one user.
type Offerings struct {
	Cluster   string             `json:"cluster"`
	Scheduler settings.Scheduler `json:"scheduler,omitempty"`
	// SurveyedAt is zero if it has never been asked, and all below is then empty.
	SurveyedAt time.Time `json:"surveyed_at,omitzero"`
	scheduler.Inventory
	notebook.Software
}

// Effort is how far a Survey goes for its answer.
type Effort string

// The efforts of a Survey.
const (
	Remembered Effort = "remembered" // answers at once with what is kept
	Quiet      Effort = "quiet"      // asks again if that is old, and there is a connection
	Thorough   Effort = "thorough"   // signs in if need be, and asks again
)

// Survey implements Service.
func (b *Broker) Survey(ctx context.Context, caller Caller, cluster settings.Cluster, effort Effort) (found Offerings, err error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	l, err := c.linkTo(cluster)
	if err != nil {
		return Offerings{}, err
	}
	switch conn := l.status.get().connection; {
	case effort == Thorough:
		err = c.use(l, func(conn *connection) (err error) {
			found, err = l.survey(c.ctx, conn, 0)
			return err
		})
		return found, err
	case effort == Quiet && conn != nil:
		if found, err = l.survey(c.ctx, conn, b.timing.SurveyFresh); err != nil {
			return found, c.failure(err)
		}
		return found, nil
	}
	return l.offerings(), nil
}

// survey asks the cluster unless the last answer is younger than fresh. Those who come at once share one answer.
func (l *link) survey(ctx context.Context, conn *connection, fresh time.Duration) (Offerings, error) {
	asked := time.Now()
	select {
	case l.surveying <- struct{}{}:
		defer func() { <-l.surveying }()
	case <-ctx.Done():
		return l.offerings(), ctx.Err()
	}
	last := l.offerings()
	if last.SurveyedAt.After(asked.Add(-fresh)) && !last.SurveyedAt.After(time.Now()) {
		return last, nil
	}
	ctx, cancel := context.WithTimeout(ctx, l.broker.timing.Survey)
	defer cancel()
	found := Offerings{Cluster: last.Cluster, SurveyedAt: time.Now()}
	found.Scheduler, _ = l.scheduler(ctx, conn) // The inventory fails with it.
	var both sync.WaitGroup
	var failures [2]error
	both.Go(func() { found.Inventory, failures[0] = l.inventory(ctx, conn) })
	both.Go(func() { found.Software, failures[1] = conn.files().Software(ctx) })
	both.Wait()
	if err := errors.Join(failures[:]...); errors.Is(err, context.DeadlineExceeded) {
		return last, problem(surveyFailed)
	} else if err != nil {
		return last, err
	}
	if text, err := json.Marshal(found); err == nil && l.life.Err() == nil {
		l.broker.store.offerings.Store(l.key, found)
		// It is only asked again, after a restart, if this cannot be written.
		_ = atomic.WriteFile(l.offeringsPath(), bytes.NewReader(text))
	}
	return found, nil
}

// inventory is the scheduler's, with what the site's preset knows better.
func (l *link) inventory(ctx context.Context, conn *connection) (scheduler.Inventory, error) {
	ctx, cancel := context.WithTimeout(ctx, l.broker.timing.Survey)
	defer cancel()
	site, err := l.site(ctx, conn)
	if err != nil {
		return scheduler.Inventory{}, err
	}
	inventory, err := site.Inventory(ctx)
	preset := l.cluster.get().Preset()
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
		l.recent.set(recentInventory{inventory, time.Now()})
	}
	return inventory, err
}

type recentInventory struct {
	scheduler.Inventory
	at time.Time
}

// recentInventory is for limits, which seldom change. It is empty if there is none to be had.
func (l *link) recentInventory(ctx context.Context, conn *connection) scheduler.Inventory {
	if recent := l.recent.get(); time.Since(recent.at) < l.broker.timing.LimitsFresh {
		return recent.Inventory
	}
	inventory, _ := l.inventory(ctx, conn)
	return inventory
}

func (l *link) offeringsPath() string {
	sum := sha256.Sum256([]byte(l.key))
	return filepath.Join(l.broker.store.dir, fmt.Sprintf("offerings-%x.json", sum[:8]))
}

// offerings returns the last answer, whose lists are shared and must not be changed. One that cannot be read counts as none.
func (l *link) offerings() (last Offerings) {
	kept, read := l.broker.store.offerings.Load(l.key)
	if !read {
		if text, err := os.ReadFile(l.offeringsPath()); err != nil || json.Unmarshal(text, &last) != nil {
			last = Offerings{}
		}
		kept, _ = l.broker.store.offerings.LoadOrStore(l.key, last)
	}
	last = kept.(Offerings)
	last.Cluster = l.cluster.get().Name
	return last
}

func (l *link) forgetOfferings() {
	_ = os.Remove(l.offeringsPath())
	l.broker.store.offerings.Delete(l.key)
}

// WithGPU returns r with so many cards of a model, their partition, and their share of the node.
func (o Offerings) WithGPU(r notebook.Request, gpu scheduler.GPUModel, count int, site settings.Site) notebook.Request {
	r.Resources = r.WithGPUs(scheduler.GPUs{Model: gpu.Model, Count: count})
	if len(gpu.Partitions) > 0 && !site.PicksPartition && !slices.Contains(gpu.Partitions, r.Partition) {
		r.Partition = gpu.Partitions[0]
		// The best one may be for short jobs only.
		for _, name := range slices.Backward(gpu.Partitions) {
			if slices.ContainsFunc(o.Partitions, func(p scheduler.Partition) bool {
				return p.Name == name && p.Usable && (p.MaxTime == 0 || p.MaxTime >= r.Time)
			}) {
				r.Partition = name
			}
		}
	}
	nodes := max(r.Nodes, 1)
	if r.GPUs.Count > 0 {
		count = (count + nodes - 1) / nodes
	}
	if gpu.Cores > 0 {
		r.CPUsPerTask = max(1, gpu.Cores*count/max(r.TasksPerNode, r.Tasks/nodes, 1))
	}
	if gpu.Memory > 0 && !site.NoMemory {
		r.Memory, r.MemoryPerCPU = gpu.Memory*scheduler.Memory(count), 0
	}
	return r
}
