package advisor

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/tunnel"
)

var checkSteps = []session.StepName{
	session.CheckName, session.CheckPort, session.CheckHostKey, session.CheckSignIn, session.CheckShell,
	session.CheckScheduler, session.CheckForwarding, session.CheckFolder, session.CheckPython,
}

// lowRoom is about what a few notebooks and their checkpoints take.
const lowRoom = 200 << 20

// Diagnose goes through all that a start needs, after a sign-in that gave conn, failure or both.
func Diagnose(ctx context.Context, name string, conn *cluster.Conn, failure *session.Problem) session.Report {
	r := report{session.Report{Cluster: name}}
	for _, step := range checkSteps {
		r.Steps = append(r.Steps, session.CheckStep{Name: step, Title: i18n.Text(i18n.ID("check." + step)), Outcome: session.Skipped})
	}
	failed := len(checkSteps)
	if failure != nil {
		failed = slices.Index(checkSteps, blamedStep(failure))
		r.set(checkSteps[failed], "", failure, session.Failed)
	}
	for _, step := range checkSteps[:min(failed, slices.Index(checkSteps, session.CheckShell)+1)] {
		r.set(step, signInFinding(step, conn), nil, session.Failed)
	}
	if failure == nil {
		r.examine(ctx, conn)
	}
	return r.Report
}

type report struct{ session.Report }

func blamedStep(failure *session.Problem) session.StepName {
	switch tunnel.Kind(failure.Code) {
	case tunnel.BadTarget, tunnel.BadConfig, tunnel.HostUnknown:
		return session.CheckName
	case tunnel.Unreachable, tunnel.Silent, tunnel.Closed:
		return session.CheckPort
	case tunnel.HostKeyRejected, tunnel.HostKeyChanged, tunnel.HostKeyRevoked:
		return session.CheckHostKey
	case tunnel.NoShell:
		return session.CheckShell
	default:
		return session.CheckSignIn
	}
}

func signInFinding(step session.StepName, conn *cluster.Conn) string {
	if conn == nil {
		return ""
	}
	who := conn.Identity()
	return map[session.StepName]string{
		session.CheckName:    who.Host,
		session.CheckPort:    strconv.Itoa(who.Port),
		session.CheckHostKey: strings.TrimSpace(who.KeyType + " " + who.Fingerprint),
		session.CheckSignIn:  who.User + " (" + strings.Join(who.Methods, ", ") + ")",
	}[step]
}

func (r *report) examine(ctx context.Context, conn *cluster.Conn) {
	var version string
	name, err := conn.Scheduler(ctx)
	site := conn.Site(ctx, name)
	if err == nil {
		version, err = site.Version(ctx)
	}
	if r.set(session.CheckScheduler, version, session.Explain(err), session.Failed); err == nil && conn.OnLoginNode(name) {
		r.set(session.CheckScheduler, version, session.LoginNode.Problem(), session.Warned)
	}
	r.set(session.CheckForwarding, "", session.Explain(conn.CheckForwarding(ctx)), session.Failed)

	room, err := site.CheckDisk(ctx)
	free := i18n.With("check.free", i18n.Args{"Subject": i18n.Bytes(room.FreeBytes)})
	if err != nil {
		r.set(session.CheckFolder, "", session.Explain(err), session.Failed)
	} else {
		r.set(session.CheckFolder, free, lowDisk(room), session.Warned)
	}

	if version, err = site.PythonVersion(ctx); err == nil && version == "" {
		// A module may well bring one.
		r.set(session.CheckPython, "", session.PythonMissing.Problem(), session.Warned)
	} else {
		r.set(session.CheckPython, version, session.Explain(err), session.Failed)
	}
}

// set records a step, which has the given outcome if there is a problem.
func (r *report) set(name session.StepName, found string, p *session.Problem, outcome session.Outcome) {
	step := &r.Steps[slices.Index(checkSteps, name)]
	step.Found, step.Problem, step.Outcome = session.CleanDetail(found), p, outcome
	if p == nil {
		step.Outcome = session.Passed
	}
}
