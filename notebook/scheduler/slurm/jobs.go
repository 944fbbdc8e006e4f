package slurm

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"

	"nbferry/notebook/scheduler"
	"nbferry/notebook/scheduler/internal/shell"

	"al.essio.dev/pkg/shellescape"
)

// List sets each name between two random marks, as a name may hold anything, line breaks included.
func (slurm) List(ctx context.Context, sh scheduler.Shell) ([]scheduler.Job, error) {
	mark := newMark()
	format := strings.Replace(squeueFormat, "%j", mark+"%j"+mark, 1)
	out, err := run(ctx, shell.Compressed(sh), `squeue --user="$UID" --all --states=all --format=`+shellescape.Quote(format))
	if err != nil {
		return nil, err
	}
	return readSqueueList(out, mark)
}

func newMark() string { return "<" + rand.Text()[:6] + ">" }

// markedRows splits squeue's rows into their fields. Each marked text is replaced by its key in texts.
func markedRows(out scheduler.Output, mark string) (rows [][]string, texts map[string]string, err error) {
	var rest strings.Builder
	pieces := strings.Split(out.Stdout, mark)
	texts = make(map[string]string, len(pieces)/2)
	for i, piece := range pieces {
		if i%2 == 1 {
			key := strconv.Itoa(i)
			texts[key], piece = piece, key
		}
		rest.WriteString(piece)
	}
	out.Stdout = rest.String()
	lines, err := squeueRows("JOBID|", out)
	for _, line := range lines {
		f := strings.SplitN(line, "|", squeueFields)
		if len(f) != squeueFields {
			return nil, nil, shell.Failure(line)
		}
		rows = append(rows, f)
	}
	return rows, texts, err
}

func readSqueueList(out scheduler.Output, mark string) ([]scheduler.Job, error) {
	rows, names, err := markedRows(out, mark)
	if err != nil {
		return nil, err
	}
	jobs, leaders, reader := make([]scheduler.Job, 0, len(rows)), map[string]int{}, newRowReader()
	for _, f := range rows {
		name, marked := names[f[1]]
		if !marked {
			return nil, shell.Failure(strings.Join(f, "|"))
		}
		j := reader.job(f, name)
		// The parts of a heterogeneous job, 7+0 and 7+1, wait and end together.
		id, part, mixed := strings.Cut(j.ID, "+")
		j.ID = id
		at, seen := leaders[id]
		switch {
		case !mixed:
			jobs = append(jobs, j)
		case !seen:
			leaders[id], jobs = len(jobs), append(jobs, j)
		case part == "0":
			jobs[at] = withComponent(j, jobs[at])
		default:
			jobs[at] = withComponent(jobs[at], j)
		}
	}
	return scheduler.Listing(arrayIDs{}, jobs)
}

// withComponent adds another part of a heterogeneous job, which lives for as long as any part does.
func withComponent(j, part scheduler.Job) scheduler.Job {
	switch {
	case part.Phase == scheduler.Finished:
	case j.Phase == scheduler.Finished:
		j.Status = part.Status
	case part.Node != "" && part.Node != j.Node:
		j.Node = strings.TrimPrefix(j.Node+","+part.Node, ",")
	}
	return j
}

// CancelListed gives scancel no --user, with which it would fetch everyone's jobs first. The ids are the user's by List.
func (slurm) CancelListed(ctx context.Context, sh scheduler.Shell, chosen, listed []scheduler.Job) error {
	var numbers []string
	tasks, live := map[string][]int{}, map[string]int{}
	for _, j := range chosen {
		number, some := arrayIDs{}.Split(j.ID)
		if _, seen := tasks[number]; !seen && jobNumber.MatchString(number) {
			numbers = append(numbers, number)
		}
		tasks[number] = append(tasks[number], some...)
	}
	for _, j := range listed {
		if j.Phase != scheduler.Finished {
			live[j.Array] += j.TaskCount
		}
	}
	var ids []string
	for _, number := range numbers {
		if len(tasks[number]) == live[number] || len(tasks[number]) == 0 {
			ids = append(ids, number)
			continue
		}
		// scancel reads at most 65535 tasks from an id, and Linux allows one argument 128 KB.
		for some := range slices.Chunk(tasks[number], 5000) {
			ids = append(ids, arrayIDs{}.Join(number, some))
		}
	}
	return shell.InBatches(ids, func(some []string) error {
		_, err := run(ctx, sh, "scancel "+shellescape.QuoteCommand(some))
		return err
	})
}
