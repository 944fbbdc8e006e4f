package scheduler

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
)

var plainKind = Kind{
	Name: "none", Local: true, New: func(Options) Scheduler { return plain{} }, detect: "true",
	Unused: strings.Fields("account partition qos nodes ntasks ntasks-per-node mem-per-cpu gres constraint reservation exclusive scheduler-arg submit"),
}

// plain is a server with no scheduler, where plain.py does a scheduler's work.
type plain struct{}

//go:embed plain.py
var plainProgram string

// The system's Python comes first, as the user's own may be rebuilt under a running job.
const plainPython = `python=$(PATH=/usr/bin:$PATH type -P python3 || type -P /usr/libexec/platform-python) || { echo 'python3: command not found' >&2; exit 127; }
`

const plainPrelude = `nbf_job_id=$NBFERRY_JOB_ID nbf_node=$HOSTNAME nbf_mark=NBFERRY_JOB=$NBFERRY_JOB nbf_gpus=$NBFERRY_CARDS
nbf_release() { :; }
`

func (plain) Plan(name string, r Resources) Plan {
	plan := Plan{Files: map[string]string{"plain.py": plainProgram}, Prelude: plainPrelude + "nbf_cores=\n"}
	if r.CPUsPerTask > 0 {
		plan.Prelude = plainPrelude + fmt.Sprintf("nbf_cores=%d\n", r.CPUsPerTask)
	}
	args := []string{"run", name, strconv.Itoa(int(time.Duration(r.Time).Seconds())), r.AskedGPUs().String(), r.Cards}
	plan.Submit = plainPython + `exec "$python" -I "$2/plain.py" ` + shellescape.QuoteCommand(args) + ` "$@"`
	if r.Nodes > 1 {
		plan.Submit = "echo 'nbferry: refused for its size: a plain server is one node'; exit 1"
	}
	return plan
}

var plainJobID = regexp.MustCompile(`nbferry: started job (\d+)\n`)

var plainRefusals = []meaning[Refusal]{
	when(`python3: command not found`, RefusedMissing),
	when(`nbferry: refused for its GPUs`, RefusedGPUs),
	when(`nbferry: refused for its size`, RefusedSize),
	when(`nbferry: refused|Traceback`, RefusedOther),
}

func (plain) ReadSubmission(log string) Submission {
	if m := plainJobID.FindStringSubmatch(log); m != nil {
		return Submission{ID: m[1]}
	}
	return Submission{Refusal: firstMatch(plainRefusals, log, "")}
}

func (plain) ReadEnding(output string) Ending {
	if strings.Contains(output, "nbferry: the time limit is up") {
		return TimeLimit
	}
	return ""
}

func plainRun(ctx context.Context, sh Shell, args ...string) (Output, error) {
	return run(ctx, sh, plainScript(args...))
}

func plainScript(args ...string) string {
	return plainPython + patience + `"$python" -I - ` + shellescape.QuoteCommand(args) + " <<<" + shellescape.Quote(plainProgram)
}

// A job is elsewhere if the name led to another server that shares the home.
var plainPhases = map[string]Phase{"running": Running, "elsewhere": Unknown}

var plainEndings = map[string]Ending{"cancelled": Cancelled, "time-limit": TimeLimit, "restarted": Restarted}

func (plain) Query(ctx context.Context, sh Shell, names []string) (map[string]Status, error) {
	jobs, err := plainJobs(ctx, sh, append([]string{"query"}, names...)...)
	if err != nil {
		return nil, err
	}
	return ByName(jobs), nil
}

// List has the jobs that nbferry began, from any computer. Nothing else on such a server is a job.
func (plain) List(ctx context.Context, sh Shell) ([]Job, error) { return plainJobs(ctx, sh, "list") }

func plainJobs(ctx context.Context, sh Shell, args ...string) ([]Job, error) {
	out, err := plainRun(ctx, sh, args...)
	if err != nil {
		return nil, err
	}
	rows, err := rowsUnder("NAME|", out)
	jobs := []Job{}
	for _, row := range rows {
		f := strings.Split(row, "|")
		if len(f) != 6 {
			return nil, &CommandError{Words: firstWords(row)}
		}
		s := Status{ID: f[1], Phase: Finished, Node: f[5], Ending: plainEndings[f[2]], Limit: time.Duration(whole(f[3])) * time.Second}
		if s.Left = max(0, s.Limit-time.Duration(whole(f[4]))*time.Second); plainPhases[f[2]] != "" {
			s.Phase = plainPhases[f[2]]
		}
		jobs = append(jobs, Job{Status: s, Name: f[0]})
	}
	return jobs, err
}

func (plain) CancelListed(ctx context.Context, sh Shell, chosen, _ []Job) error {
	args := []string{"cancel"}
	for _, j := range chosen {
		args = append(args, j.Name)
	}
	_, err := plainRun(ctx, sh, args...)
	return err
}

func (plain) Cancel(ctx context.Context, sh Shell, name string) error {
	_, err := plainRun(ctx, sh, "cancel", name)
	return err
}

func (plain) Version(ctx context.Context, sh Shell) (string, error) {
	_, err := plainRun(ctx, sh, "query")
	return "none", err
}

func (plain) Survey(ctx context.Context, sh Shell) (Inventory, error) {
	out, err := sh(ctx, plainScript("cards"))
	return readCards(out.Stdout), err
}

func readCards(text string) Inventory {
	inv := emptyInventory()
	for line := range strings.Lines(text) {
		f := strings.SplitN(strings.TrimSpace(line), ", ", 5)
		if len(f) != 5 {
			continue
		}
		card := Card{Number: whole(f[0]), Load: whole(f[1]), MemoryUsed: Memory(whole(f[2])), Memory: Memory(whole(f[3])), Model: firstWords(f[4])}
		if inv.Cards = append(inv.Cards, card); len(inv.GPUs) == 0 || inv.GPUs[len(inv.GPUs)-1].Model != card.Model {
			inv.GPUs = append(inv.GPUs, GPUModel{Model: card.Model, Partitions: []string{}, Usable: true})
		}
		model := &inv.GPUs[len(inv.GPUs)-1]
		// A desktop holds a little of a card's memory.
		if model.Total, model.MostPerNode = model.Total+1, model.Total+1; card.Load < 10 && card.MemoryUsed < gigabyte {
			model.Free++
		}
	}
	return inv
}

func (plain) Join(_, node string, terminal bool) string { return joinByHost(node, terminal, "") }
