package session

import (
	"time"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// A record is the part of a session that the local store keeps. It holds no secret.
type record struct {
	ID      ID               `json:"id"`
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
	TokenFrom    ID   `json:"token_from,omitempty"`
	TokenExposed bool `json:"token_exposed,omitempty"`
	// NewLink is the user's wish that the session inherit no token.
	NewLink bool `json:"new_link,omitempty"`
	// KeyHash tells the session's signed-in pages, with no connection to its cluster.
	KeyHash string `json:"key_hash,omitempty"`
	// wantedPort is StartRequest.LocalPort.
	wantedPort int
	// Cleared is set once the sign-in and the checks before the first submit have passed.
	Cleared bool `json:"cleared,omitempty"`
	// Batch is nil for a notebook.
	Batch *batch `json:"work,omitempty"`
	// Attached is the server of a session that has no jobs.
	Attached *notebook.Server `json:"attached,omitempty"`
	Jobs     []job            `json:"jobs,omitempty"`

	// Forwards are the other ports that the user has asked for.
	Forwards []Forward `json:"forwards,omitempty"`

	// Stop and Switch are the user's wishes: to end it all, and to move to the successor when that is ready.
	Stop   bool `json:"stop,omitempty"`
	Switch bool `json:"switch,omitempty"`

	Ending *Problem `json:"ending,omitempty"`
	// EndedAt is when the session ended, and NoticedAt when this computer found out.
	EndedAt   time.Time `json:"ended_at,omitzero"`
	NoticedAt time.Time `json:"noticed_at,omitzero"`
	// Closed is set once the folder on the cluster is marked as over.
	Closed bool `json:"closed,omitempty"`
	// Dismissed keeps a session off the list. It has ended, or its stop is waiting for a connection.
	Dismissed bool `json:"dismissed,omitempty"`
}

// known is all that the state machine knows of a session.
type known struct {
	record
	link  linkState
	token string
	// lookedAt is when the folder was last read, or failed to be, over this connection.
	lookedAt time.Time
	// newsAt is when something last changed, after which more is likely to.
	newsAt time.Time
	// trouble is why the scheduler's last answer was no use.
	trouble *Problem
	// unreadable is why the last read of the folder failed.
	unreadable *Problem
	// downloading is set while packages are fetched before the first submit, and estimate is what came before that.
	downloading bool
	estimate    Preview
	// guest is how the Attached server is reached.
	guest   reach
	closing task
}

// A linkState is how the connection to a cluster stands.
type linkState struct {
	phase linkPhase
	since time.Time
	// failure is why the last attempt to connect failed.
	failure *Problem
}

type linkPhase int

const (
	linkDown        linkPhase = iota // and can be made again with nobody there
	linkNeedsPerson                  // so nothing is dialled until the user asks
	linkUp
)

// A job is one submission. Its exported fields are stored.
type job struct {
	Number    int       `json:"number"`
	PlannedAt time.Time `json:"planned_at"`
	// Request is set for a renewal that asks for something else than the first job did. Nothing changes what it points to.
	Request *notebook.Request `json:"request,omitempty"`
	// Preflight is set until that request may be submitted.
	Preflight preflight `json:"preflight,omitempty"`
	// Batch overrides the request's way to submit, where the site refused an interactive job.
	Batch bool `json:"batch,omitempty"`
	// OnScratch moves the session's folder there, where the job before could not write to home.
	OnScratch bool `json:"on_scratch,omitempty"`
	// Unreserved leaves out the request's reservation, in a renewal that is to outlast it.
	Unreserved bool `json:"unreserved,omitempty"`
	// Found marks a job that was first seen in the folder. Someone may be using it from another computer.
	Found bool `json:"found,omitempty"`
	// Tried is stored before the first launch, and Launched once one is known to have gone through.
	Tried    bool `json:"tried,omitempty"`
	Launched bool `json:"launched,omitempty"`

	ID string `json:"id,omitempty"`
	// SentTo is the scheduler's cluster that has the job, if that is not the login node's own.
	SentTo string `json:"sent_to,omitempty"`
	// Phase is empty until the job is known to exist.
	Phase     scheduler.Phase `json:"phase,omitempty"`
	Node      string          `json:"node,omitempty"`
	Dir       string          `json:"dir,omitempty"`
	StartedAt time.Time       `json:"started_at,omitzero"`
	EndsAt    time.Time       `json:"ends_at,omitzero"`
	// ReservationEndsAt is when its reservation ends it, whatever EndsAt says.
	ReservationEndsAt time.Time `json:"reservation_ends_at,omitzero"`
	// WasReady is set once Jupyter has answered, or a batch job's work has begun.
	WasReady bool `json:"was_ready,omitempty"`
	// Files and ExitCode are those of that work.
	Files    notebook.Files `json:"files,omitzero"`
	ExitCode *int           `json:"exit_code,omitempty"`

	// Used outlasts the job's folder.
	Used used `json:"used,omitzero"`
	// LastingNotes are the job's notes that are still shown after its end.
	LastingNotes []notebook.Note `json:"notes,omitempty"`

	// Dropped is the user's wish to end this job, and to keep its renewal.
	Dropped bool `json:"dropped,omitempty"`
	// Release is why the app wants the job gone. It is cancelled until it is.
	Release *Problem `json:"release,omitempty"`
	// GoneAt is when the job was known to be over, and Verdict what the scheduler said of that.
	GoneAt  time.Time        `json:"gone_at,omitzero"`
	Verdict scheduler.Ending `json:"verdict,omitempty"`
	// MayAppear marks a job that was given up with no answer to its submit. A slow scheduler may make it yet.
	MayAppear bool `json:"may_appear,omitempty"`
	// Ending follows once the job's last words have been read.
	Ending *Problem `json:"ending,omitempty"`
	// Spare marks a job that ended without the session's URL having been its own.
	Spare bool `json:"spare,omitempty"`

	// report is the folder's last word, from a read that began at readAt.
	report notebook.Report
	readAt time.Time
	// readInFull is set once a read has had all of the folder, and so the request of a job that was found.
	readInFull bool
	// hostKeys are those of the job's node, and nil until they have been read.
	hostKeys []string
	// beatAt is when the job last wrote its status, and stale is set once that is too long ago.
	beatAt time.Time
	stale  bool
	// When each of these was first seen.
	submitDoneAt, exitAt, runningAt, finishingAt time.Time

	// status is the scheduler's last word, from a query that began at statusAt. listed is false if that left the job out.
	status   scheduler.Status
	statusAt time.Time
	listed   bool
	// everListed is set once a query has had the job.
	everListed bool
	// askedAt is when the last query ended, whatever came of it. doubtAt is when news last called for one.
	askedAt, doubtAt time.Time
	// cancelledAt is when the scheduler last took a cancel.
	cancelledAt time.Time
	// aborted is set once the submit command has been told to end.
	aborted bool
	// vacant is set for an allocation that was found empty and unused, and adopted once the job was sent into it.
	vacant, adopted bool
	// windowOf is the reservation whose window was last read, at windowAt.
	windowOf string
	windowAt time.Time
	// outcomeRead is set once the scheduler has said all that it will of the job's exit.
	outcomeRead bool
	// frozen is set while the job says that its Jupyter does not answer.
	frozen bool
	// tabs is the save before its release, and savedFor the deadline before which its tabs were asked to save.
	tabs     tabSave
	savedFor time.Time

	preparing, readingWindow, readingOutcome task
	reach                                    reach
	launching, cancelling, inspecting        task
}

func (k *known) ended() bool { return k.Ending != nil }

func (k *known) job(number int) *job {
	for i := range k.Jobs {
		if k.Jobs[i].Number == number {
			return &k.Jobs[i]
		}
	}
	return nil
}

func (k *known) ref(j *job) notebook.Job {
	return notebook.Job{Session: string(k.ID), Number: j.Number}
}

func (k *known) tracked(j *job) notebook.Tracked {
	return notebook.Tracked{Job: k.ref(j), ID: j.ID, Cluster: j.SentTo, LaunchedAt: j.launchedAt(), Moved: j.status.Moved}
}

// current is the job that the session's URL leads to, will lead to, or last led to.
// It is nil only for an attached session.
func (k *known) current() *job {
	var last *job
	for i := range k.Jobs {
		j := &k.Jobs[i]
		if !j.leaving() {
			return j
		}
		if last == nil || !j.Spare {
			last = j
		}
	}
	return last
}

// successor is the job that waits to take over from the current one, if any.
func (k *known) successor() *job {
	current := k.current()
	for i := range k.Jobs {
		if j := &k.Jobs[i]; j.Number > current.Number && !j.leaving() {
			return j
		}
	}
	return nil
}

// target is the reach behind the session's URL.
func (k *known) target() *reach {
	if k.Attached != nil {
		return &k.guest
	}
	return &k.current().reach
}

// reachOf returns a job's reach, or for number 0 that of the attached server.
func (k *known) reachOf(number int) *reach {
	if number == 0 {
		return &k.guest
	}
	return &k.job(number).reach
}

// launchedAt goes by the folder, which also knows of a job that another computer launched.
func (j *job) launchedAt() time.Time {
	if j.report.Launched {
		return j.readAt.Add(-j.report.Age)
	}
	return j.PlannedAt
}

func (j *job) gone() bool { return !j.GoneAt.IsZero() }

// leaving reports whether the job is over or on its way out.
func (j *job) leaving() bool {
	return j.gone() || j.Release != nil || j.report.StopCause != "" || j.exit() != "" || j.Phase == scheduler.Finishing
}

func (j *job) exit() notebook.Exit {
	if j.report.Status == nil {
		return ""
	}
	return j.report.Status.Exit
}

func (j *job) release(why *Problem) {
	if j.Release == nil && !j.gone() {
		j.Release = why
	}
}

// beating reports whether the job's heartbeat was younger than limit when it was last read.
func (j *job) beating(limit time.Duration) bool {
	return j.report.Status != nil && j.exit() == "" && j.readAt.Sub(j.beatAt) < limit
}

// mark sets when to now, once, and reports whether it did.
func mark(when *time.Time, now time.Time) bool {
	first := when.IsZero()
	if first {
		*when = now
	}
	return first
}
