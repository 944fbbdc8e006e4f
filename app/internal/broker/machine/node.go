package machine

import (
	"strings"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/settings"
	"nbferry/notebook/scheduler"
)

// A Node is the machine that a session's other ports are on.
type Node struct {
	// Job tells one allocation from the next, as port.Route's Server does.
	Job       int
	Certainty Certainty
	// The rest is set only while it is Confirmed. The host keys have a line each.
	Name, HostKeys, JobID string
	Scheduler             settings.Scheduler
}

// Certainty is whether a port on the job's node can be taken for the job's. No token guards
// such a port, so nothing but the job's being alive keeps it from leading to a stranger.
type Certainty int

// The Certainties.
const (
	NotRunning Certainty = iota
	Unconfirmed
	Confirmed
)

// Node is where forwards lead now.
func (st *State) Node(t *timing.Timing) Node {
	j := st.Current()
	switch {
	case j == nil && st.attachedServer.verified():
		return Node{Certainty: Confirmed, Name: st.attachedServer.path.Host, HostKeys: strings.Join(st.Attached.HostKeys, "\n")}
	case j == nil:
		return Node{Certainty: Unconfirmed}
	case st.Ended() || j.Leaving():
		return Node{Job: NoJob}
	case j.Node == "" || j.Phase == scheduler.Pending || j.Phase == scheduler.Suspended:
		return Node{Job: j.Number}
	case !j.seenAlive(st.Connection, t):
		return Node{Job: j.Number, Certainty: Unconfirmed}
	}
	p := Node{Job: j.Number, Certainty: Confirmed, Name: j.Node, JobID: j.ID, Scheduler: st.Scheduler}
	if j.reachability.server != nil {
		p.HostKeys = strings.Join(j.reachability.server.HostKeys, "\n")
	}
	return p
}

// seenAlive goes only by what was read over this very connection, as the job may have ended during an outage.
func (j *Job) seenAlive(conn Connection, t *timing.Timing) bool {
	switch {
	case conn.Phase != Connected:
		return false
	case j.reachability.verified():
		return true
	case j.readAt.Before(conn.Since):
		return false
	}
	return j.heartbeatWithin(t.Alive) || j.listed && j.Phase == scheduler.Running && !j.statusAt.Before(conn.Since)
}
