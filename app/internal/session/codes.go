package session

import (
	"nbferry/notebook/scheduler"
	"nbferry/tunnel"
)

// The endings of a session. Others are made from a scheduler.Ending, a scheduler.Refusal or a tunnel.Kind.
const (
	Detached           Code = "detached"
	AttachedGone       Code = "attached-gone"
	Replaced           Code = "replaced"
	Interrupted        Code = "interrupted"
	SubmitLost         Code = "submit-lost"
	EmptyAllocation    Code = "empty-allocation"
	Unguarded          Code = "unguarded"
	JobEnded           Code = "job-ended"
	ModuleFailed       Code = "module-failed"
	SetupFailed        Code = "setup-failed"
	EnvironmentMissing Code = "environment-missing"
	VirtualenvFailed   Code = "virtualenv-failed"
	InstallFailed      Code = "install-failed"
	PackageMissing     Code = "package-missing"
	EngineMissing      Code = "container-engine-missing"
	ImageFailed        Code = "image-failed"
	ContainerFailed    Code = "container-failed"
	ModuleGone         Code = "module-gone"
	RequirementsUnread Code = "requirements-unreadable"
	RequirementsFrozen Code = "requirements-from-conda"
	DownloadFailed     Code = "download-failed"
	FolderMissing      Code = "folder-missing"
	PythonMissing      Code = "python-missing"
	JupyterFailed      Code = "jupyter-failed"
	JupyterKilled      Code = "jupyter-killed"
	JupyterCrashed     Code = "jupyter-crashed"
	JupyterShutDown    Code = "jupyter-shut-down"
	IdleStopped        Code = "idle-stopped"

	TimeLimit          = Code(scheduler.TimeLimit)
	OutOfMemory        = Code(scheduler.OutOfMemory)
	NodeFailure        = Code(scheduler.NodeFailure)
	CancelledElsewhere = Code(scheduler.Cancelled)
	NodeUnreachable    = Code(tunnel.NodeUnreachable)
	ConnectionLost     = Code(tunnel.Lost)
)

// What can be wrong without being an ending, though most can also end a start.
const (
	JupyterFrozen      Code = "jupyter-unresponsive"
	SchedulerDown      Code = "scheduler-down"
	SchedulerMissing   Code = "scheduler-missing"
	ClusterDisk        Code = "cluster-disk"
	ClusterDiskLow     Code = "cluster-disk-low"
	FolderUnwritable   Code = "folder-unwritable"
	HomeReadOnly       Code = "home-read-only"
	FolderNotPrivate   Code = "folder-not-private"
	SignInNeeded       Code = "needs-sign-in"
	StopUndelivered    Code = "stop-undelivered"
	StopUnconfirmed    Code = "stop-unconfirmed"
	RetiredHost        Code = "retired-host"
	AccountExpiring    Code = "account-expiring"
	AccountExpired     Code = "account-expired"
	LoginNode          Code = "login-node"
	CoresPerGPU        Code = "cores-per-gpu"
	NoNotebooks        Code = "notebooks-forbidden"
	GPUModelNeeded     Code = "gpu-model-needed"
	MemoryRefused      Code = "memory-not-taken"
	SurveyFailed       Code = "survey-failed"
	EnvironmentInUse   Code = "environment-in-use"
	UnknownEnvironment Code = "unknown-environment"
	BadRequest         Code = "bad-request"
	UnknownSession     Code = "unknown-session"
	StillLive          Code = "still-live"
	NotRenewable       Code = "not-renewable"
	ClusterInUse       Code = "cluster-in-use"
	AttachNoURL        Code = "attach-no-url"
	AttachNoToken      Code = "attach-no-token"
	AttachHidden       Code = "attach-token-hidden"
	AttachHTTPS        Code = "attach-https"
	AttachRefused      Code = "attach-refused"
	AttachSilent       Code = "attach-unreachable"
	NoLocalPort        Code = "no-local-port"
	LocalDisk          Code = "local-disk"
	StoreDamaged       Code = "store-damaged"
	StoreTooNew        Code = "store-too-new"
	BrokerQuit         Code = "broker-quit"
	ReservationLater   Code = "reservation-later"
	NotMeasured        Code = "not-measured"
	NeverMeasured      Code = "never-measured"
	BadPort            Code = "bad-port"
	NothingForward     Code = "nothing-to-forward"
	PortTaken          Code = "port-taken"
	ProxyElsewhere     Code = "proxy-elsewhere"
	CancelNotConfirmed Code = "cancel-unconfirmed"
	Unexpected         Code = "unexpected"
)

// Why a shell cannot be had, or has ended.
const (
	ShellAttached    Code = "shell-attached"
	ShellTooEarly    Code = "shell-too-early"
	ShellSuspended   Code = "shell-suspended"
	ShellTooLate     Code = "shell-too-late"
	ShellFailed      Code = "shell-failed"
	ShellUnreachable Code = "shell-unreachable"
	ShellCutOff      Code = "shell-cut-off"
)
