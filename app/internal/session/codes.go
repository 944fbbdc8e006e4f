package session

import (
	"nbferry/app/internal/i18n"
	"nbferry/notebook/scheduler"
	"nbferry/tunnel"
)

// The endings of a session. Others are made from a scheduler.Ending, a scheduler.Refusal or a tunnel.Kind.
const (
	detached           Code = "detached"
	attachedGone       Code = "attached-gone"
	replaced           Code = "replaced"
	interrupted        Code = "interrupted"
	submitLost         Code = "submit-lost"
	emptyAllocation    Code = "empty-allocation"
	unguarded          Code = "unguarded"
	jobEnded           Code = "job-ended"
	moduleFailed       Code = "module-failed"
	setupFailed        Code = "setup-failed"
	environmentMissing Code = "environment-missing"
	virtualenvFailed   Code = "virtualenv-failed"
	installFailed      Code = "install-failed"
	packageMissing     Code = "package-missing"
	engineMissing      Code = "container-engine-missing"
	imageFailed        Code = "image-failed"
	containerFailed    Code = "container-failed"
	moduleGone         Code = "module-gone"
	requirementsUnread Code = "requirements-unreadable"
	requirementsFrozen Code = "requirements-from-conda"
	downloadFailed     Code = "download-failed"
	folderMissing      Code = "folder-missing"
	pythonMissing      Code = "python-missing"
	jupyterFailed      Code = "jupyter-failed"
	jupyterKilled      Code = "jupyter-killed"
	jupyterCrashed     Code = "jupyter-crashed"
	jupyterShutDown    Code = "jupyter-shut-down"
	idleStopped        Code = "idle-stopped"

	timeLimit          = Code(scheduler.TimeLimit)
	outOfMemory        = Code(scheduler.OutOfMemory)
	nodeFailure        = Code(scheduler.NodeFailure)
	cancelledElsewhere = Code(scheduler.Cancelled)
	nodeUnreachable    = Code(tunnel.NodeUnreachable)
	connectionLost     = Code(tunnel.Lost)
)

// What can be wrong without being an ending, though most can also end a start.
const (
	jupyterFrozen      Code = "jupyter-unresponsive"
	schedulerDown      Code = "scheduler-down"
	schedulerMissing   Code = "scheduler-missing"
	clusterDisk        Code = "cluster-disk"
	clusterDiskLow     Code = "cluster-disk-low"
	folderUnwritable   Code = "folder-unwritable"
	homeReadOnly       Code = "home-read-only"
	folderNotPrivate   Code = "folder-not-private"
	signInNeeded       Code = "needs-sign-in"
	stopUndelivered    Code = "stop-undelivered"
	stopUnconfirmed    Code = "stop-unconfirmed"
	retiredHost        Code = "retired-host"
	accountExpiring    Code = "account-expiring"
	accountExpired     Code = "account-expired"
	loginNode          Code = "login-node"
	coresPerGPU        Code = "cores-per-gpu"
	noNotebooks        Code = "notebooks-forbidden"
	gpuModelNeeded     Code = "gpu-model-needed"
	memoryRefused      Code = "memory-not-taken"
	surveyFailed       Code = "survey-failed"
	environmentInUse   Code = "environment-in-use"
	unknownEnvironment Code = "unknown-environment"
	badRequest         Code = "bad-request"
	unknownSession     Code = "unknown-session"
	stillLive          Code = "still-live"
	notRenewable       Code = "not-renewable"
	clusterInUse       Code = "cluster-in-use"
	attachNoURL        Code = "attach-no-url"
	attachNoToken      Code = "attach-no-token"
	attachHidden       Code = "attach-token-hidden"
	attachHTTPS        Code = "attach-https"
	attachRefused      Code = "attach-refused"
	attachSilent       Code = "attach-unreachable"
	noLocalPort        Code = "no-local-port"
	localDisk          Code = "local-disk"
	storeDamaged       Code = "store-damaged"
	storeTooNew        Code = "store-too-new"
	brokerQuit         Code = "broker-quit"
	unexpected         Code = "unexpected"
)

func problem(code Code) *Problem { return NewProblem(code, nil, "") }

func problemAbout(code Code, subject, detail string) *Problem {
	return NewProblem(code, i18n.Args{"Subject": subject}, detail)
}
