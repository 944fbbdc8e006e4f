package session

import (
	"strings"

	"nbferry/app/internal/settings"
	"nbferry/notebook/scheduler"
)

// A place is the machine that a session's other ports are on.
type place struct {
	// job tells one allocation from the next, as port.Route's Server does.
	job   int
	trust trust
	// The rest is set only while it is vouched for. The host keys have a line each.
	node, hostKeys, jobID string
	scheduler             settings.Scheduler
}

// trust is whether a port on the job's node can be taken for the job's. No token guards
// such a port, so nothing but the job's being alive keeps it from leading to a stranger.
type trust int

const (
	notRunning trust = iota
	inDoubt
	vouched
)

func (k *known) place(t *Timing) place {
	j := k.current()
	switch {
	case j == nil && k.guest.verified():
		return place{trust: vouched, node: k.guest.way.host, hostKeys: strings.Join(k.Attached.HostKeys, "\n")}
	case j == nil:
		return place{trust: inDoubt}
	case k.ended() || j.leaving():
		return place{job: nobody}
	case j.Node == "" || j.Phase == scheduler.Pending || j.Phase == scheduler.Suspended:
		return place{job: j.Number}
	case !j.seenAlive(k.link, t):
		return place{job: j.Number, trust: inDoubt}
	}
	p := place{job: j.Number, trust: vouched, node: j.Node, jobID: j.ID, scheduler: k.Scheduler}
	if j.reach.server != nil {
		p.hostKeys = strings.Join(j.reach.server.HostKeys, "\n")
	}
	return p
}

// seenAlive goes only by news over this very connection, as the job may have ended during an outage.
func (j *job) seenAlive(link linkState, t *Timing) bool {
	switch {
	case link.phase != linkUp:
		return false
	case j.reach.verified():
		return true
	case j.readAt.Before(link.since):
		return false
	}
	return j.beating(t.Alive) || j.listed && j.Phase == scheduler.Running && !j.statusAt.Before(link.since)
}
