package copying

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/files/project"
	"nbferry/notebook/tree"
)

const (
	// listRate is the most files a second that watching lists on the cluster, on average. Each costs its file system one stat.
	listRate = 100
	// lookRatio keeps looking at this computer's folder to a hundredth of the time.
	lookRatio = 100
)

// A pace is when the loop next looks at this computer's folder alone, and when at the cluster's too.
type pace struct {
	look, list time.Time
	// earliest is the soonest listing that the rate allows, and gap the time to the next while nothing changes.
	earliest time.Time
	gap      time.Duration
	// wanted is set where something waits for a listing, even if no job runs.
	wanted bool
}

func (p *pace) after(r project.Report, quick bool, t *timing.Timing) {
	now, active := time.Now(), len(r.Sent)+len(r.Fetched)+len(r.Trashed) > 0 || r.Unfinished
	p.look = now.Add(max(t.ProjectLook, lookRatio*r.LocalTime))
	if !quick {
		p.earliest, p.gap = now.Add(max(t.ProjectList, time.Duration(r.Listed)*time.Second/listRate)), timing.Clamp(2*p.gap, t.ProjectList, t.ProjectListMax)
		p.list, p.wanted = timing.Later(p.earliest, now.Add(p.gap)), false
	}
	if active {
		p.list, p.gap, p.wanted = p.earliest, t.ProjectList, p.wanted || r.Unfinished
	}
}

// loop runs while the project is due. It gives up where that takes a sign-in and no session is live, as Contact starts it again.
func (p *Project) loop() {
	next := pace{wanted: true, list: time.Now().Add(p.Timing.ProjectList), look: time.Now().Add(p.Timing.ProjectLook)}
	for {
		p.mu.Lock()
		on, live, running := p.on, len(p.users) > 0, slices.Contains(slices.Collect(maps.Values(p.users)), true)
		ended := !live || p.endings > p.caughtUp
		if p.relist {
			p.relist, next.wanted, next.list = false, true, next.earliest
		}
		p.mu.Unlock()
		var wait <-chan time.Time
		switch lists := running || next.wanted; {
		case on.Life.Err() != nil:
			p.stopLoop(func() bool { return true })
			return
		case ended:
			if p.catchUp(on) {
				return
			}
			continue
		case lists && !time.Now().Before(next.list):
			p.watch(on, &next, false)
			continue
		case !time.Now().Before(next.look):
			p.watch(on, &next, true)
			continue
		case lists:
			wait = time.After(min(time.Until(next.look), time.Until(next.list)))
		default:
			wait = time.After(time.Until(next.look))
		}
		select {
		case <-wait:
		case <-p.woken:
		case <-on.Life.Done():
		}
	}
}

// stopLoop ends the loop if over holds under p.mu.
func (p *Project) stopLoop(over func() bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.looping = !over()
	return !p.looping
}

// watch makes one round that gives way to any other.
func (p *Project) watch(on *cluster.Cluster, next *pace, quick bool) {
	ctx, cancel := context.WithCancel(on.Life)
	defer cancel()
	var report project.Report
	err := p.persist(ctx, on, p.offlineWhileLive, func(remote tree.Tree) (err error) {
		_, report, err = p.round(ctx, remote, order{Options: project.Options{Background: true, Defer: true, Quick: quick}, preempt: cancel})
		return err
	})
	next.after(report, quick, p.Timing)
	switch {
	case errors.Is(err, errOffline):
		// What changed in the meantime is looked for as soon as the connection is back.
		next.wanted, next.list, next.look = true, time.Now().Add(p.Timing.ProjectLook), time.Now().Add(p.Timing.ProjectLook)
	case err != nil && ctx.Err() == nil:
		_ = p.failed(ctx, err)
		next.wanted, next.list, next.look = true, time.Now().Add(p.Timing.RetryMax), time.Now().Add(p.Timing.RetryMax)
	}
}

var errOffline = errors.New("there is no connection")

func (p *Project) offlineWhileLive(needsUser bool) error {
	return cmp.Or(p.showOffline(needsUser), errOffline)
}

// catchUp makes the round that follows an ending, and reports whether the loop is over.
func (p *Project) catchUp(on *cluster.Cluster) (over bool) {
	p.mu.Lock()
	endings, live := p.endings, len(p.users) > 0
	p.mu.Unlock()
	offline := func(needsUser bool) error {
		if _ = p.showOffline(needsUser); needsUser {
			return errOffline
		}
		return nil
	}
	var report project.Report
	err := p.persist(on.Life, on, offline, func(remote tree.Tree) (err error) {
		_, report, err = p.round(on.Life, remote, order{Options: project.Options{Fresh: true, Last: !live, Defer: live}, endings: endings})
		return err
	})
	if errors.Is(err, errOffline) || on.Life.Err() != nil {
		if p.stopLoop(func() bool { return on.Life.Err() != nil || on.Conn() == nil && len(p.users) == 0 }) {
			return true
		}
		p.awaitConnection(on)
		return false
	}
	if err != nil {
		_ = p.failed(on.Life, err)
	}
	return p.stopLoop(func() bool {
		if p.caughtUp = endings; len(p.users) > 0 || p.endings > endings {
			return false
		}
		// A full disk, or an agent that would not start, gets another try at the next contact.
		p.stored.Due = report.NoRoomHere+report.NoRoomThere != "" || err != nil && aboutFiles(err) == nil
		p.store()
		return true
	})
}

func (p *Project) awaitConnection(on *cluster.Cluster) {
	if status, changed := on.Status(); status.Conn == nil {
		select {
		case <-changed:
		case <-p.woken:
		case <-on.Life.Done():
		}
	}
}
