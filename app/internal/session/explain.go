package session

import (
	"context"
	"errors"
	"strings"

	"nbferry/app/internal/i18n"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/tunnel"
)

var plainErrors = map[error]Code{
	notebook.ErrNoURL: attachNoURL, notebook.ErrNoToken: attachNoToken,
	notebook.ErrTokenHidden: attachHidden, notebook.ErrHTTPS: attachHTTPS, notebook.ErrInUse: environmentInUse,
}

// explain puts an error from the layers below into plain words. It gives nil for nil.
func explain(err error) *Problem {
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
			return NewProblem(schedulerMissing, nil, printable(e.Words))
		}
		return NewProblem(schedulerDown, nil, printable(e.Words))
	}
	if e, ok := errors.AsType[*notebook.DownloadError](err); ok {
		if missing := (notebook.Report{Output: e.Words}).MissingPackage(); missing != "" {
			return problemAbout(packageMissing, missing, printable(e.Words))
		}
		return NewProblem(downloadFailed, nil, printable(e.Words))
	}
	if e, ok := errors.AsType[*notebook.FolderError](err); ok {
		if e.NoScratch() {
			return problem(homeReadOnly)
		}
		if e.NotPrivate() {
			return NewProblem(folderNotPrivate, nil, printable(e.Words))
		}
		if (notebook.Report{Output: e.Words}).DiskFull() {
			return NewProblem(clusterDisk, nil, printable(e.Words))
		}
		return NewProblem(folderUnwritable, nil, printable(e.Words))
	}
	for cause, code := range plainErrors {
		if errors.Is(err, cause) {
			return problem(code)
		}
	}
	if errors.Is(err, context.Canceled) {
		return problem(SignInCancelled)
	}
	return NewProblem(unexpected, nil, printable(err.Error()))
}

func explainTunnel(e *tunnel.Error) *Problem {
	if e.Kind == tunnel.Cancelled {
		return problem(SignInCancelled)
	}
	detail := e.Detail
	if e.Err != nil {
		detail += "\n" + e.Err.Error()
	}
	host := e.Hop[strings.LastIndexByte(e.Hop, '@')+1:]
	if host == "" {
		host = i18n.Text("session.the-cluster")
	}
	return NewProblem(Code(e.Kind), i18n.Args{"Hop": e.Hop, "Host": host}, printable(detail))
}

// printable is as much of the cluster's words as belongs under a problem.
func printable(text string) string {
	const limit = 4000
	text = strings.TrimSpace(notebook.Redact(text, ""))
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}

// harmless reports whether a sign-in failed before any secret could be rejected.
func harmless(p *Problem) bool {
	switch tunnel.Kind(p.Code) {
	case tunnel.HostUnknown, tunnel.Unreachable, tunnel.Silent, tunnel.Closed, tunnel.Lost:
		return true
	default:
		return false
	}
}
