package advisor

import (
	"context"
	"slices"
	"sync"
	"time"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

// A check finds out on the login node whether one request's modules, packages, folders and disk space are there.
// It finds fault only where it is sure, as a wrong finding would hold back a job that works.
type check struct {
	findings
	asker
	// file is the request's requirements file on the cluster. It is nil if there is none, or only the job can read it.
	file []byte
	// local is set where jobs run on the host that is asked.
	local bool
	// looksUpPackages is false where the job may have other sources for them.
	looksUpPackages bool
}

// A pendingCheck gives the findings of a check that runs in the background. They are empty if it has not ended by a time.
type pendingCheck func(until time.Time) (_ findings, ended bool)

func noCheck(time.Time) (findings, bool) { return findings{}, true }

// beginCheck takes the request's requirements file on the cluster. A cluster has one check at a time, and one whose
// turn has not come is dropped when the wait for it ends. One that has begun goes on, so that the next has its answers,
// unless ctx has ended first.
func (a *Advisor) beginCheck(ctx context.Context, conn *cluster.Conn, r notebook.Request, file []byte, faultsSince time.Time) pendingCheck {
	if r.SkipChecks {
		return noCheck
	}
	life, cancel := context.WithCancel(a.cluster.Life)
	waited, stopWaiting := context.WithCancel(life)
	detach := context.AfterFunc(ctx, cancel)
	result := make(chan findings, 1)
	a.spawn(func() {
		defer cancel()
		select {
		case a.checking <- struct{}{}:
			defer func() { <-a.checking }()
		case <-waited.Done():
			return
		}
		// It gives up before a start does, so that one slow question loses no other's finding.
		ctx, cancel := context.WithTimeout(life, a.timing.Check*9/10)
		defer cancel()
		name, _ := conn.Scheduler(ctx) // Without a connection, nothing is found.
		c := check{
			findings: findings{request: r}, local: name.Kind().Local, file: file,
			asker: asker{site: conn.Site(ctx, name), answers: &a.answers, since: time.Now().Add(-a.timing.CheckFresh), faultsSince: faultsSince},
		}
		c.run(ctx, a.withSiteModules)
		result <- c.findings
	})
	return func(until time.Time) (findings, bool) {
		defer stopWaiting()
		select {
		case found := <-result:
			detach()
			return found, true
		case <-time.After(max(time.Until(until), time.Millisecond)):
			detach()
		case <-ctx.Done():
		}
		return findings{}, false
	}
}

func (a *Advisor) withSiteModules(r notebook.Request) notebook.Request {
	return session.StartRequest{Cluster: a.cluster.Settings(), Request: r}.WithSiteModules()
}

func (c *check) run(ctx context.Context, withSiteModules func(notebook.Request) notebook.Request) {
	var disk *session.Problem
	var measuring sync.WaitGroup
	measuring.Go(func() { disk = c.disk(ctx) })

	tried, packages := c.visibleHere()
	packages = c.withAppPackage(packages)
	tried, strays := c.mendModules(ctx, tried, packages, withSiteModules)
	trial := c.try(ctx, tried, withStrays(packages, strays))
	for _, stray := range strays {
		c.explainStray(stray, trial.Packages[stray.asPackage])
	}
	if trial.Loaded && c.problems == nil && len(c.request.Modules) > 0 {
		c.checked = append(c.checked, "module")
	}
	c.checkPackages(ctx, tried, trial.Packages)
	c.checkApp(ctx, tried, trial)
	c.checkFile(ctx, tried, trial)
	c.checkFolder(trial.Folder)
	c.checkEnvironment(trial.Environment)
	c.checkCourse(ctx)
	c.offerToSkip()

	if measuring.Wait(); disk != nil && disk.Code == session.ClusterDisk {
		c.add(disk, "")
	} else if disk != nil {
		c.caution = disk
	}
}

// visibleHere leaves out of the request what the login node may see otherwise than the job will.
// Modules are loaded before the set-up lines run, and outside a container.
func (c *check) visibleHere() (r notebook.Request, packages []string) {
	switch r = c.request; {
	case r.SetupMayProvide() || r.ArgsMayProvide():
		r.Dir, r.Venv, r.Conda, r.FromFile, r.Interface = "", "", "", notebook.EnvironmentFile{}, ""
	case r.InContainer():
		r.Venv, r.Conda, r.FromFile, r.Interface = "", "", notebook.EnvironmentFile{}, ""
	case r.FromFile.Conda != "":
		// The Python that pip will run in is not built yet.
		r.Interface = ""
	case r.Requirements == "" || c.file != nil:
		if named, sure := notebook.PackagesToLookUp(slices.Concat(r.Packages, c.packagesIn("requirements"), c.packagesIn("requirements-text"), c.packagesIn("environment"))); sure {
			c.looksUpPackages = true
			return r, named
		}
	}
	return r, nil
}
