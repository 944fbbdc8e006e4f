package advisor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/tracker"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

// answers are what the login node has said lately, item by item, so that typing costs it only what has changed.
type answers struct {
	failures memo[*notebook.ModuleFailure]
	trials   memo[notebook.Trial]
	packages memo[notebook.PackageTrial]
	lists    memo[notebook.ModuleList]
	parents  memo[map[string][][]string]
	courses  memo[notebook.Course]
	disk     memo[*session.Problem]

	// voidBefore is when a job last showed them to be wrong.
	voidBefore tracker.Value[time.Time]
}

type memo[T any] struct {
	mu   sync.Mutex
	kept map[string]answer[T]
}

type answer[T any] struct {
	value T
	at    time.Time
	fault bool
}

func (m *memo[T]) get(a *asker, key string) (value T, found bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	kept := m.kept[key]
	if kept.at.Before(a.since) || !kept.at.After(a.answers.voidBefore.Get()) || kept.fault && kept.at.Before(a.faultsSince) {
		return value, false
	}
	return kept.value, true
}

func (m *memo[T]) put(a *asker, key string, value T, fault bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.kept == nil {
		m.kept = map[string]answer[T]{}
	}
	maps.DeleteFunc(m.kept, func(_ string, old answer[T]) bool { return old.at.Before(a.since) })
	m.kept[key] = answer[T]{value, time.Now(), fault}
}

func keyOf(lists ...[]string) string { return fmt.Sprintf("%q", lists) }

// An asker puts one check's questions to the login node, unless they have an answer from since, or for a fault from faultsSince.
// A question that fails has the zero value for its answer, which finds no fault.
type asker struct {
	site               cluster.Site
	answers            *answers
	since, faultsSince time.Time
}

// ask reports whether the answer is worth keeping. That a question takes too long is, or each start would wait for it again.
func ask[T any](ctx context.Context, question func() (T, error)) (value T, keep bool) {
	if ctx.Err() != nil {
		return value, false
	}
	answer, err := question()
	if err != nil {
		return value, errors.Is(ctx.Err(), context.DeadlineExceeded)
	}
	return answer, true
}

// recall is ask with a memo. isFault may be nil.
func recall[T any](ctx context.Context, a *asker, m *memo[T], key string, isFault func(T) bool, question func() (T, error)) T {
	value, found := m.get(a, key)
	if !found {
		var keep bool
		if value, keep = ask(ctx, question); keep {
			m.put(a, key, value, isFault != nil && isFault(value))
		}
	}
	return value
}

// try asks only about the packages that have no answer yet.
func (a *asker) try(ctx context.Context, r notebook.Request, packages []string) notebook.Trial {
	modules := notebook.ModuleNames(r)
	trialKey := keyOf(modules, []string{r.Dir, r.Venv, r.Conda, strconv.FormatBool(r.FromFile.Conda != ""), r.FromFile.Python, r.Needs().Checked})
	packageKey := func(item string) string {
		return keyOf(modules, []string{r.Venv, r.Conda, r.SharedEnv, strconv.FormatBool(r.Download), item})
	}
	known := map[string]notebook.PackageTrial{}
	var open []string
	for _, item := range packages[:min(len(packages), notebook.MaxPackageTrials)] {
		var found bool
		if known[item], found = a.answers.packages.get(a, packageKey(item)); !found && !slices.Contains(open, item) {
			open = append(open, item)
		}
	}
	trial, found := a.answers.trials.get(a, trialKey)
	if !found || open != nil {
		if fresh, keep := ask(ctx, func() (notebook.Trial, error) { return a.site.TryRequest(ctx, r, open) }); keep {
			trial = fresh
			fault := trial.Module != nil || isAbsent(trial.Folder) || isAbsent(trial.Environment) || trial.LacksConda || trial.LacksApp
			a.answers.trials.put(a, trialKey, trial, fault)
			a.answers.failures.put(a, keyOf(modules), trial.Module, trial.Module != nil)
			for _, item := range open {
				known[item] = trial.Packages[item]
				a.answers.packages.put(a, packageKey(item), known[item], known[item].Missing || trial.Module != nil || isAbsent(trial.Environment))
			}
		}
	}
	trial.Packages = known
	return trial
}

// moduleFailure is try for the modules alone. If it has to ask, it asks about the rest too, which is wanted next.
func (a *asker) moduleFailure(ctx context.Context, r notebook.Request, packages []string) *notebook.ModuleFailure {
	if failure, found := a.answers.failures.get(a, keyOf(notebook.ModuleNames(r))); found {
		return failure
	}
	return a.try(ctx, r, packages).Module
}

func (a *asker) listModules(ctx context.Context, after []string) notebook.ModuleList {
	return recall(ctx, a, &a.answers.lists, keyOf(after), nil, func() (notebook.ModuleList, error) { return a.site.ListModules(ctx, after) })
}

func (a *asker) moduleParents(ctx context.Context, modules []string) map[string][][]string {
	return recall(ctx, a, &a.answers.parents, keyOf(modules), nil, func() (map[string][][]string, error) { return a.site.ModuleParents(ctx, modules) })
}

// disk is the problem of a disk that is full or nearly so, where nbferry keeps its files.
func (a *asker) disk(ctx context.Context) *session.Problem {
	p := recall(ctx, a, &a.answers.disk, "", func(p *session.Problem) bool { return p != nil }, func() (*session.Problem, error) {
		room, err := a.site.CheckDisk(ctx)
		if p := session.Explain(err); p != nil && p.Code == session.ClusterDisk {
			return p, nil
		}
		return lowDisk(room), err
	})
	if p == nil {
		return nil
	}
	return new(*p)
}
