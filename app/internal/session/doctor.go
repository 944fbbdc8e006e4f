package session

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/settings"
	"nbferry/tunnel"
)

// A Report is the outcome of Check, in order. It holds no secret.
type Report struct {
	Cluster string      `json:"cluster"`
	Steps   []CheckStep `json:"steps"`
}

// A CheckStep is one thing that a start needs.
type CheckStep struct {
	Name    StepName `json:"name"`
	Title   string   `json:"title"`
	Outcome Outcome  `json:"outcome"`
	// Found is what was seen, such as a version or a fingerprint.
	Found   string   `json:"found,omitempty"`
	Problem *Problem `json:"problem,omitempty"`
}

// Outcome is how a CheckStep went.
type Outcome string

// The outcomes of a step. It is skipped when one that it rests on has failed.
const (
	Passed  Outcome = "passed"
	Warned  Outcome = "warning"
	Failed  Outcome = "failed"
	Skipped Outcome = "skipped"
)

// A StepName is the stable name of a CheckStep.
type StepName string

// The steps of a check. Each up to the shell rests on the one before.
const (
	checkName       StepName = "name"
	checkPort       StepName = "port"
	checkHostKey    StepName = "host-key"
	checkSignIn     StepName = "sign-in"
	checkShell      StepName = "shell"
	checkScheduler  StepName = "scheduler"
	checkForwarding StepName = "forwarding"
	checkFolder     StepName = "folder"
	checkPython     StepName = "python"
)

var checkSteps = []StepName{checkName, checkPort, checkHostKey, checkSignIn, checkShell, checkScheduler, checkForwarding, checkFolder, checkPython}

// lowRoom is about what a few notebooks and their checkpoints take.
const lowRoom = 200 << 20

// Check implements Service. It uses the cluster's own sign-in, so the second factor is not asked for twice.
func (b *Broker) Check(ctx context.Context, caller Caller, cluster settings.Cluster) (Report, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	l, err := c.linkTo(cluster)
	if err != nil {
		return Report{}, err
	}
	report := Report{Cluster: cluster.Name}
	for _, name := range checkSteps {
		report.Steps = append(report.Steps, CheckStep{Name: name, Title: i18n.Text(i18n.ID("check." + name)), Outcome: Skipped})
	}
	var conn *connection
	failure := explain(c.use(l, func(made *connection) error {
		conn = made
		return made.checkShell(c.ctx)
	}))
	failed := len(checkSteps)
	if failure != nil {
		failed = slices.Index(checkSteps, blamedStep(failure))
		report.set(checkSteps[failed], "", failure, Failed)
	}
	for _, name := range checkSteps[:min(failed, slices.Index(checkSteps, checkShell)+1)] {
		report.set(name, signInFinding(name, conn), nil, Failed)
	}
	if failure == nil {
		report.examine(c.ctx, l, conn)
	}
	return report, context.Cause(c.ctx)
}

func blamedStep(failure *Problem) StepName {
	switch tunnel.Kind(failure.Code) {
	case tunnel.BadTarget, tunnel.BadConfig, tunnel.HostUnknown:
		return checkName
	case tunnel.Unreachable, tunnel.Silent, tunnel.Closed:
		return checkPort
	case tunnel.HostKeyRejected, tunnel.HostKeyChanged, tunnel.HostKeyRevoked:
		return checkHostKey
	case tunnel.NoShell:
		return checkShell
	default:
		return checkSignIn
	}
}

func signInFinding(step StepName, conn *connection) string {
	if conn == nil {
		return ""
	}
	who := conn.Identity()
	return map[StepName]string{
		checkName:    who.Host,
		checkPort:    strconv.Itoa(who.Port),
		checkHostKey: strings.TrimSpace(who.KeyType + " " + who.Fingerprint),
		checkSignIn:  who.User + " (" + strings.Join(who.Methods, ", ") + ")",
	}[step]
}

func (r *Report) examine(ctx context.Context, l *link, conn *connection) {
	var version string
	name, err := l.scheduler(ctx, conn)
	site := l.siteOf(ctx, conn, name)
	if err == nil {
		version, err = site.Scheduler.Version(ctx, site.Shell)
	}
	if r.set(checkScheduler, version, explain(err), Failed); err == nil && conn.onLoginNode(name) {
		r.set(checkScheduler, version, problem(loginNode), Warned)
	}
	r.set(checkForwarding, "", explain(conn.CheckForwarding(ctx)), Failed)

	room, err := site.Room(ctx)
	free := i18n.With("check.free", i18n.Args{"Subject": i18n.Bytes(room.FreeBytes)})
	switch {
	case err != nil:
		r.set(checkFolder, "", explain(err), Failed)
	case room.Quota != "" || room.FreeBytes < lowRoom:
		r.set(checkFolder, free, NewProblem(clusterDiskLow, nil, room.Quota), Warned)
	default:
		r.set(checkFolder, free, nil, Failed)
	}

	if version, err = site.Python(ctx); err == nil && version == "" {
		// A module may well bring one.
		r.set(checkPython, "", problem(pythonMissing), Warned)
	} else {
		r.set(checkPython, version, explain(err), Failed)
	}
}

// set records a step, which has the given outcome if there is a problem.
func (r *Report) set(name StepName, found string, p *Problem, outcome Outcome) {
	step := &r.Steps[slices.Index(checkSteps, name)]
	step.Found, step.Problem, step.Outcome = printable(found), p, outcome
	if p == nil {
		step.Outcome = Passed
	}
}
