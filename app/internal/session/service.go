// Package session owns the life of a notebook or batch job, from sign-in to its end: the
// state machine, its runner, the local store and problems in plain words. It
// knows nothing of windows, terminals or the control socket.
package session

import (
	"context"

	"nbferry/app/internal/profileio"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/tunnel"
)

// Service is all that a front end sees of the broker, in-process or over the
// control socket. A call that fails for a reason the user can act on returns a
// *Problem. Cancelling a call's context only stops the waiting, and any sign-in
// that was asking this caller: it never cancels a job. Only Stop does.
type Service interface {
	// Watch sends the current snapshot at once and another after each change; a
	// slow reader skips ahead. The channel closes when ctx ends or the broker quits.
	Watch(ctx context.Context) (<-chan Snapshot, error)

	// Start begins a notebook and returns when it is ready or has ended. The
	// first Progress call comes before any sign-in, and carries the id to Stop.
	// When it fails after that, the result still holds the session.
	Start(ctx context.Context, c Caller, r StartRequest) (Opened, error)
	// Run is Start for a batch job, and returns once the scheduler has that.
	Run(ctx context.Context, c Caller, r RunRequest) (Session, error)
	// Open signs in if need be, and returns when the session is ready.
	Open(ctx context.Context, c Caller, id ID) (Opened, error)
	// Stop records the wish to stop, which outlives this call, signs in if need
	// be, and returns once the scheduler has confirmed it. It is also Cancel.
	Stop(ctx context.Context, c Caller, id ID) (Session, error)
	// Logs returns a bounded part of the job's output from offset on, redacted.
	// A negative offset means that many bytes before the end.
	Logs(ctx context.Context, c Caller, id ID, offset int64) (LogChunk, error)
	// History returns the timeline of the session's job. It signs in only where the scheduler keeps one.
	History(ctx context.Context, c Caller, id ID) (scheduler.History, error)
	// Dismiss takes a session off the list that has ended, or whose stop cannot be delivered. That stop is kept.
	Dismiss(ctx context.Context, id ID) error

	// Renew queues a successor, unless there is one with that request. With Switch it returns once the
	// session's URL leads to the successor and the old job's cancel has been tried; without, once it is
	// submitted, and a second call with it set is the user's yes. A changed request is checked as for a
	// start, and no failure harms the current job.
	Renew(ctx context.Context, c Caller, id ID, r RenewRequest) (Session, error)
	// CancelRenewal ends the successor alone. As with Stop, the wish outlives this call,
	// which returns once the scheduler has confirmed it.
	CancelRenewal(ctx context.Context, c Caller, id ID) (Session, error)
	// Attach takes a Jupyter that was started by hand, from its URL or from
	// pasted output that holds it.
	Attach(ctx context.Context, c Caller, cluster settings.Cluster, pasted string) (Opened, error)
	// SignIn connects to a cluster, which resumes its sessions and finds those
	// begun elsewhere. It returns once Watch shows them.
	SignIn(ctx context.Context, c Caller, cluster settings.Cluster) error
	// Attend lends the caller's Env and Prompter to the sign-ins that a browser's tab asks for, until ctx ends or the broker quits.
	Attend(ctx context.Context, c Caller) error
	// Check goes through all that a start needs. A failed step is in the report, not an error.
	Check(ctx context.Context, c Caller, cluster settings.Cluster) (Report, error)
	// ForgetCluster signs out and drops what is remembered for a cluster, except
	// secrets that one of keep also uses. It refuses while a session there is live.
	ForgetCluster(ctx context.Context, c Caller, cluster settings.Cluster, keep []settings.Cluster) error

	// Survey tells what a cluster offers this user. It never holds up a start.
	Survey(ctx context.Context, c Caller, cluster settings.Cluster, effort Effort) (Offerings, error)
	// Preview tells what would come of a start. It never signs in, so with no connection only the site's preset has a say.
	Preview(ctx context.Context, r StartRequest) (Preview, error)
	// Environments lists those that are kept on a cluster, after making the change if there is one.
	Environments(ctx context.Context, c Caller, cluster settings.Cluster, change EnvironmentChange) ([]notebook.Environment, error)
	// Export makes a class profile. It signs in only for a host key or a requirements file that it lacks.
	Export(ctx context.Context, c Caller, r StartRequest) (profileio.Export, error)

	UsageService
	JobService
	PortService
	SpaceService

	// Secrets names what is in the keyring.
	Secrets(ctx context.Context) ([]tunnel.SecretName, error)
	// ForgetSecret removes one entry from the keyring.
	ForgetSecret(ctx context.Context, name tunnel.SecretName) error

	// Quit ends the broker and leaves every job running.
	Quit(ctx context.Context) error
}

// A Caller is the front end behind one call. Its Prompter and Progress are used
// only until that call returns.
type Caller struct {
	Env      tunnel.Env
	Prompter tunnel.Prompter
	// Clusters are those in the settings now, which may have changed since a session began.
	Clusters []settings.Cluster
	// Progress, if set, gets the session each time that it changes.
	Progress func(Session)
}

// A StartRequest carries its own cluster, so the broker need not read the settings.
type StartRequest struct {
	Cluster settings.Cluster `json:"cluster"`
	// Profile is only a label here; it may be empty.
	Profile string           `json:"profile,omitempty"`
	Request notebook.Request `json:"request"`
	// Overridden has what the profile said in each field that a flag has replaced, so that a renewal can keep the flags.
	Overridden settings.Change `json:"overridden,omitempty"`
	// LocalPort is that of the ended session that is being started again, where its profile has had several links.
	LocalPort int `json:"local_port,omitempty"`
	// NewLink gives the session a new token, in the place of the one that its profile has had.
	NewLink bool `json:"new_link,omitempty"`
}

// Opened is a ready session with the two links that lead to it.
type Opened struct {
	Session Session `json:"session"`
	// URL holds the token. It is for printing and for "Copy link".
	URL string `json:"url"`
	// BrowserURL redirects to URL once, so it is safe in a browser's command line.
	BrowserURL string `json:"browser_url"`
	// TabOpen is set where a session was started again and its tab has come back to life, so that no other is needed.
	TabOpen bool `json:"tab_open,omitempty"`
}

// A LogChunk is a part of a job's output.
type LogChunk struct {
	Text string `json:"text"`
	// Next is the offset to ask for next. More is set if there is output there already.
	Next int64 `json:"next"`
	More bool  `json:"more,omitempty"`
	// Ended is set once the job is over, so that no more will be written.
	Ended bool `json:"ended,omitempty"`
}

// A Vault is the OS keyring. No call blocks for ever.
type Vault interface {
	tunnel.Secrets
	// Names lists what was saved. An error means that there is no usable keyring.
	Names(ctx context.Context) ([]tunnel.SecretName, error)
}
