package scheduler

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// List sets each name between two random marks, as a name may hold anything, line breaks included.
// Without SLURM_BITSTR_LEN, squeue cuts an array's id short after 64 characters.
func (slurm) List(ctx context.Context, sh Shell) ([]Job, error) {
	mark := newMark()
	format := strings.Replace(squeueFormat, "%j", mark+"%j"+mark, 1)
	out, err := slurmScript(ctx, sh, "SLURM_BITSTR_LEN=0 "+patience+`squeue --user="$UID" --all --states=all --format=`+shellescape.Quote(format))
	if err != nil {
		return nil, err
	}
	return readSqueueList(out, mark)
}

func newMark() string { return "<" + rand.Text()[:6] + ">" }

// markedRows splits squeue's rows into their fields. Each marked text is replaced by its key in texts.
func markedRows(out Output, mark string) (rows [][]string, texts map[string]string, err error) {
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
	lines, err := rowsUnder("JOBID|", out)
	for _, line := range lines {
		f := strings.SplitN(line, "|", squeueFields)
		if len(f) != squeueFields {
			return nil, nil, &CommandError{Words: firstWords(line)}
		}
		rows = append(rows, f)
	}
	return rows, texts, err
}

func readListedRow(f []string, name string) Job {
	partition, _, _ := strings.Cut(f[7], " ")
	return Job{Status: readSqueueRow(f), Name: name, Partition: partition}
}

func readSqueueList(out Output, mark string) ([]Job, error) {
	rows, names, err := markedRows(out, mark)
	if err != nil {
		return nil, err
	}
	jobs, leaders := []Job{}, map[string]int{}
	for _, f := range rows {
		name, marked := names[f[1]]
		if !marked {
			return nil, &CommandError{Words: firstWords(strings.Join(f, "|"))}
		}
		j := readListedRow(f, name)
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
			jobs[at] = j.with(jobs[at])
		default:
			jobs[at] = jobs[at].with(j)
		}
	}
	return sortJobs(jobs), nil
}

// with adds another part of a heterogeneous job, which lives for as long as any part does.
func (j Job) with(part Job) Job {
	switch {
	case part.Phase == Finished:
	case j.Phase == Finished:
		j.Status = part.Status
	case part.Node != "" && part.Node != j.Node:
		j.Node = strings.TrimPrefix(j.Node+","+part.Node, ",")
	}
	return j
}

// CancelListed gives scancel no --user, with which it would fetch everyone's jobs first. The ids are the user's by List.
func (slurm) CancelListed(ctx context.Context, sh Shell, chosen, listed []Job) error {
	tasks, live := map[int][]int{}, map[int]int{}
	for _, j := range chosen {
		if id := readID(j.ID); id.number != 0 {
			tasks[id.number] = append(tasks[id.number], id.tasks...)
		}
	}
	for _, j := range listed {
		if id := readID(j.ID); j.Phase != Finished {
			live[id.number] += len(id.tasks)
		}
	}
	var ids []string
	for _, number := range slices.Sorted(maps.Keys(tasks)) {
		id := jobID{number, tasks[number]}
		// scancel reads at most 65535 tasks, but any array by its number.
		if len(id.tasks) == live[number] {
			id.tasks = nil
		}
		ids = append(ids, id.forSlurm())
	}
	return inTurns(ids, func(some []string) error {
		_, err := slurmRun(ctx, sh, "scancel "+shellescape.QuoteCommand(some))
		return err
	})
}
