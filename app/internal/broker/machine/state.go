package machine

import (
	"slices"
	"time"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/apps"
	"nbferry/notebook/scheduler"
)

// A Kind is what a session runs.
type Kind int

// The Kinds.
const (
	KindServer   Kind = iota // Jupyter, in jobs that the session submits
	KindBatch                // work that ends by itself
	KindAttached             // a Jupyter that was started by hand, with no job
)

// Kind goes by the fields that are stored.
func (r *Record) Kind() Kind {
	switch {
	case r.Batch != nil:
		return KindBatch
	case r.Attached != nil:
		return KindAttached
	}
	return KindServer
}

// New is the State of a session that has just been started, found or read from the store.
func New(r Record, conn Connection, now time.Time) State {
	return State{Record: r, Connection: conn, attachedServer: reachability{server: r.Attached}, changedAt: now}
}

// A Record is the part of a session that the local store keeps. It holds no secret.
type Record struct {
	ID      session.ID       `json:"id"`
	Cluster settings.Cluster `json:"cluster"`
	Profile string           `json:"profile,omitempty"`
	// Request is the first job's, and that of any other that has none of its own.
	Request    notebook.Request `json:"request"`
	Overridden settings.Change  `json:"overridden,omitempty"`
	CreatedAt  time.Time        `json:"created_at"`
	LocalPort  int              `json:"local_port,omitempty"`
	// Scheduler is the one that has the session's jobs. OnLoginNode is set if that is none, on a host that has one.
	Scheduler   settings.Scheduler `json:"scheduler,omitempty"`
	OnLoginNode bool               `json:"on_login_node,omitempty"`
	// LostPort is the port that the session had until something else took it, while the user has yet to see that.
	LostPort int `json:"lost_port,omitempty"`
	// TokenFrom is the earlier session at the same link, whose token the first launch copies. TokenExposed keeps it from the next.
	TokenFrom    session.ID `json:"token_from,omitempty"`
	TokenExposed bool       `json:"token_exposed,omitempty"`
	// NewLink is set if the user asked that the session inherit no token.
	NewLink bool `json:"new_link,omitempty"`
	// KeyHash tells the session's signed-in pages, with no connection to its cluster.
	KeyHash string `json:"key_hash,omitempty"`
	// WantedPort is StartRequest.LocalPort.
	WantedPort int `json:"-"`
	// PreflightDone is set once the sign-in and the checks before the first submit have passed.
	PreflightDone bool `json:"cleared,omitempty"`
	// Batch is nil for a notebook.
	Batch *BatchWork `json:"work,omitempty"`
	// Attached is the server of a session that has no jobs.
	Attached *apps.Server `json:"attached,omitempty"`
	Jobs     []Job        `json:"jobs,omitempty"`

	// Project is nil for a session that has none, or was started on another computer.
	Project *Project `json:"project,omitempty"`

	// Forwards are the other ports that the user has asked for.
	Forwards []session.Forward `json:"forwards,omitempty"`

	// Stop and Switch are what the user has asked for: to end it all, and to move to the successor when that is ready.
	Stop   bool `json:"stop,omitempty"`
	Switch bool `json:"switch,omitempty"`

	Ending *session.Problem `json:"ending,omitempty"`
	// EndedAt is when the session ended, and NoticedAt when this computer found out.
	EndedAt   time.Time `json:"ended_at,omitzero"`
	NoticedAt time.Time `json:"noticed_at,omitzero"`
	// Closed is set once the folder on the cluster is marked as over.
	Closed bool `json:"closed,omitempty"`
	// Dismissed keeps a session off the list. It has ended, or its stop is waiting for a connection.
	Dismissed bool `json:"dismissed,omitempty"`
	// SeenAt is when the user first looked at the ending.
	SeenAt time.Time `json:"seen_at,omitzero"`
}

// A State is all that the state machine knows of a session.
type State struct {
	Record
	Connection Connection
	Token      string
	// folderReadAt is when the folder was last read, or failed to be, over this connection.
	folderReadAt time.Time
	// changedAt is when something last changed, after which more is likely to.
	changedAt time.Time
	// SchedulerProblem is why the last query failed.
	SchedulerProblem *session.Problem
	// folderProblem is why the last read of the folder failed.
	folderProblem *session.Problem
	// checking is set once the checks before the first submit have taken a while.
	checking bool
	// downloading is set while packages are fetched before the first submit, and estimate is what came before that.
	downloading bool
	estimate    session.Preview
	// attachedServer is how the Attached server is reached.
	attachedServer reachability
	closing        attempts
}

// A Connection is how the connection to a cluster stands.
type Connection struct {
	Phase ConnectionPhase
	Since time.Time
	// Failure is why the last attempt to connect failed.
	Failure *session.Problem
}

type ConnectionPhase int

// The phases of a Connection.
const (
	Disconnected ConnectionPhase = iota // and can be made again unattended
	NeedsUser                           // so nothing is dialled until the user asks
	Connected
)

func (st *State) Ended() bool { return st.Ending != nil }

// findJob returns the first job that matches, or nil.
func (st *State) findJob(matches func(*Job) bool) *Job {
	for i := range st.Jobs {
		if j := &st.Jobs[i]; matches(j) {
			return j
		}
	}
	return nil
}

func (st *State) Job(number int) *Job {
	return st.findJob(func(j *Job) bool { return j.Number == number })
}

// LastJob is the newest. An attached session has none.
func (st *State) LastJob() *Job { return &st.Jobs[len(st.Jobs)-1] }

func (st *State) Ref(j *Job) notebook.Job {
	return notebook.Job{Session: string(st.ID), Number: j.Number}
}

func (st *State) tracked(j *Job) notebook.Tracked {
	return notebook.Tracked{Job: st.Ref(j), ID: j.ID, Cluster: j.SentTo, LaunchedAt: j.launchedAt(), Moved: j.status.Moved, IsArray: st.Sweep() != nil}
}

// Current is the job that the session's URL leads to, will lead to, or last led to.
// It is nil only for an attached session.
func (st *State) Current() *Job {
	var last *Job
	for i := range st.Jobs {
		j := &st.Jobs[i]
		if !j.Leaving() {
			return j
		}
		if last == nil || !j.NeverServed {
			last = j
		}
	}
	return last
}

// Successor is the job that waits to take over from the current one, if any.
func (st *State) Successor() *Job {
	current := st.Current()
	return st.findJob(func(j *Job) bool { return j.Number > current.Number && !j.Leaving() })
}

// reachability is that of the server behind the session's URL.
func (st *State) reachability() *reachability { return st.reachabilityOf(st.Current()) }

// reachabilityOf returns a job's, or for nil that of the attached server.
func (st *State) reachabilityOf(j *Job) *reachability {
	if j == nil {
		return &st.attachedServer
	}
	return &j.reachability
}

// mayAppear holds while a job that was given up may yet turn up in the queue, and need a cancel.
func (st *State) mayAppear() bool {
	return slices.ContainsFunc(st.Jobs, func(j Job) bool { return j.MayAppear })
}

// Expired holds for an ending that has been listed for long enough. A batch job's may come at the start of a weekend.
func (st *State) Expired(now time.Time, t *timing.Timing) bool {
	switch {
	case st.AwaitsLook():
		return now.Sub(st.NoticedAt) > t.KeepUnseen
	case st.Kind() == KindBatch:
		return now.Sub(timing.Later(st.NoticedAt, st.SeenAt)) > t.KeepFolder
	}
	return now.Sub(st.NoticedAt) > t.KeepEnded
}

// AwaitsLook holds for a batch job that reached the scheduler and has ended unasked, until the user has seen or dismissed it.
func (r *Record) AwaitsLook() bool {
	return r.Kind() == KindBatch && r.Ending != nil && r.Ending.Code != session.Stopped && r.SeenAt.IsZero() && !r.Dismissed &&
		slices.ContainsFunc(r.Jobs, func(j Job) bool { return j.ID != "" })
}

// NeedsConnection holds while the cluster is to be dialled for the session's sake.
func (st *State) NeedsConnection() bool { return st.PreflightDone && !st.Ended() || st.mayAppear() }

// AtRest holds once nothing is left to do on the cluster.
func (st *State) AtRest() bool { return st.Ended() && st.Closed && !st.mayAppear() }

// Finished holds once nothing is left to do or to show.
func (st *State) Finished(now time.Time, t *timing.Timing) bool {
	return st.AtRest() && st.Dismissed || st.Ended() && st.Expired(now, t)
}

// Polled holds once this connection has read the current job's folder and asked the scheduler, or there is no job yet.
func (st *State) Polled() bool {
	return !st.PreflightDone || !st.Current().Launched || !st.folderReadAt.IsZero() && !st.Current().queriedAt.IsZero()
}

// Unreachable is the problem of a server that was ready and now does not answer, if that is so.
func (o *Snapshot) Unreachable() *session.Problem {
	switch p := o.Session.Problem; {
	case o.Session.State == session.Unresponsive && o.Current().WasReady:
		return p
	case o.Session.State == session.Reconnecting && p == o.reachability().failure:
		return p
	}
	return nil
}

// QueueStatus is what the scheduler last said of the job.
func (j *Job) QueueStatus() scheduler.Status { return j.status }

// Settled reports whether what is shown rests on what was read over this connection.
func (st *State) Settled() bool {
	if st.Ended() || !st.PreflightDone || st.Connection.Phase != Connected || st.reachability().verified() || st.Kind() != KindAttached && st.Current().unresponsive() {
		return true
	}
	j := st.Current()
	return j != nil && !st.folderReadAt.IsZero() && !j.queriedAt.IsZero() && !j.Leaving() && (!j.WasReady || j.workRuns()) && (j.listed || st.SchedulerProblem != nil) &&
		st.tasksCurrent(j)
}

// Overdue holds for a session that is out of reach, and whose last job's time has run out.
func (st *State) Overdue(now time.Time) bool {
	j := st.Current()
	return st.Connection.Phase != Connected && j != nil && !j.deadline().IsZero() && now.After(j.deadline()) && j == st.LastJob()
}

// ShellProblem is nil if the current job can take a shell.
func (o *Snapshot) ShellProblem() *session.Problem {
	switch j := o.Current(); {
	case o.Ended() || j.Leaving():
		return o.TooLateForShell()
	case j.Phase == scheduler.Suspended:
		return session.ShellSuspended.About(string(o.ID), "")
	case j.Phase == scheduler.Pending || j.report.Status == nil:
		return session.ShellTooEarly.About(string(o.ID), o.Session.Status)
	}
	return nil
}

// TooLateForShell is the problem of a shell whose job is ending.
func (st *State) TooLateForShell() *session.Problem {
	var why string
	if st.Ended() {
		why = st.Ending.Message
	}
	return session.ShellTooLate.About(string(st.ID), why)
}
