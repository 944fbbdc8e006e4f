package session

import (
	"context"
	"errors"
	"strings"

	"nbferry/app/internal/i18n"
	"nbferry/notebook"
	"nbferry/notebook/apps"
	"nbferry/notebook/scheduler"
	"nbferry/tunnel"
)

var plainErrors = map[error]Code{
	apps.ErrNoURL: AttachNoURL, apps.ErrNoToken: AttachNoToken,
	apps.ErrTokenHidden: AttachHidden, apps.ErrHTTPS: AttachHTTPS, notebook.ErrInUse: EnvironmentInUse,
	scheduler.ErrTooManyJobs: TooManyJobs, scheduler.ErrOutputTooLarge: Code(tunnel.OutputTooLarge),
}

// Explain puts an error from the layers below into plain words. It gives nil for nil.
func Explain(err error) *Problem {
	if err == nil {
		return nil
	}
	if p, ok := errors.AsType[*Problem](err); ok {
		return p
	}
	if e, ok := errors.AsType[*tunnel.Error](err); ok {
		return explainTunnel(e)
	}
	if e, ok := errors.AsType[*scheduler.CommandError](err); ok {
		if e.Missing {
			return NewProblem(SchedulerMissing, nil, CleanDetail(e.Message))
		}
		return NewProblem(SchedulerDown, nil, CleanDetail(e.Message))
	}
	if e, ok := errors.AsType[*notebook.DownloadError](err); ok {
		if missing := (notebook.Report{Output: e.Detail}).MissingPackage(); missing != "" {
			return PackageMissing.About(missing, CleanDetail(e.Detail))
		}
		return NewProblem(DownloadFailed, nil, CleanDetail(e.Detail))
	}
	if e, ok := errors.AsType[*notebook.FolderError](err); ok {
		if e.NoScratch() {
			return HomeReadOnly.Problem()
		}
		if e.NotPrivate() {
			return NewProblem(FolderNotPrivate, nil, CleanDetail(e.Detail))
		}
		if (notebook.Report{Output: e.Detail}).DiskFull() {
			return NewProblem(ClusterDisk, nil, CleanDetail(e.Detail))
		}
		return NewProblem(FolderUnwritable, nil, CleanDetail(e.Detail))
	}
	for cause, code := range plainErrors {
		if errors.Is(err, cause) {
			return code.Problem()
		}
	}
	if errors.Is(err, context.Canceled) {
		return SignInCancelled.Problem()
	}
	return NewProblem(Unexpected, nil, CleanDetail(err.Error()))
}

func explainTunnel(e *tunnel.Error) *Problem {
	if e.Kind == tunnel.Cancelled {
		return SignInCancelled.Problem()
	}
	detail := e.Detail
	if e.Err != nil {
		detail += "\n" + e.Err.Error()
	}
	host := e.Hop[strings.LastIndexByte(e.Hop, '@')+1:]
	if host == "" {
		host = i18n.Text("session.the-cluster")
	}
	return NewProblem(Code(e.Kind), i18n.Args{"Hop": e.Hop, "Host": host}, CleanDetail(detail))
}

// CleanDetail is as much of the cluster's output as belongs under a problem, with no secret.
func CleanDetail(text string) string {
	const limit = 4000
	text = strings.TrimSpace(notebook.Redact(text, ""))
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}

// NeverReachedSignIn reports whether a sign-in failed before any secret could be rejected.
func NeverReachedSignIn(p *Problem) bool {
	switch tunnel.Kind(p.Code) {
	case tunnel.HostUnknown, tunnel.Unreachable, tunnel.Silent, tunnel.Closed, tunnel.Lost:
		return true
	default:
		return false
	}
}
