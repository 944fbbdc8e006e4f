package lsf

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"nbferry/notebook/scheduler"
	"nbferry/notebook/scheduler/internal/parse"
	"nbferry/notebook/scheduler/internal/shell"

	"al.essio.dev/pkg/shellescape"
)

var exitEvent = regexp.MustCompile(`: (?:Done successfully|Exited with exit code (\d+))`)

// Outcome asks bjobs, which forgets a job an hour after its end, and then the event log.
func (*lsf) Outcome(ctx context.Context, sh scheduler.Shell, job scheduler.Address) (*scheduler.Outcome, error) {
	id := shellescape.Quote(job.ID)
	out, err := run(ctx, sh, shell.Timeout+"bjobs -l "+id+" | grep '' || "+shell.Timeout+"bhist -l "+id+"\nexit 0")
	return readOutcome(out.Stdout, job.Name), err
}

func readOutcome(text, name string) *scheduler.Outcome {
	// Ids are reused, so the name has to match.
	for _, block := range splitJobs(unwrap(text)) {
		head, events, _ := strings.Cut(block, "\n")
		if !strings.Contains(head, "Job Name <"+name+">") {
			continue
		}
		if ending := parse.FirstMatch(endingMessages, events, ""); ending != "" {
			return &scheduler.Outcome{Ending: ending}
		}
		if m := exitEvent.FindStringSubmatch(events); m != nil {
			return &scheduler.Outcome{ExitCode: new(parse.Int(m[1]))}
		}
	}
	return nil
}

func (l *lsf) History(ctx context.Context, sh scheduler.Shell, id string) (scheduler.History, error) {
	out, err := run(ctx, sh, "bhist -l "+shellescape.Quote(id))
	return readHistory(out.Stdout), err
}

var timeSummary = regexp.MustCompile(`(?m)^ +(PEND +PSUSP.*)\r?\n(.*)`)

func readHistory(text string) scheduler.History {
	text = unwrap(text)
	h := scheduler.History{Events: []scheduler.Event{}, Spent: []scheduler.Spent{}}
	for _, event := range eventLine.FindAllStringSubmatch(text, 200) {
		h.Events = append(h.Events, scheduler.Event{When: strings.Join(strings.Fields(event[1]), " "), What: strings.TrimRight(parse.Excerpt(event[2]), "; ")})
	}
	if m := timeSummary.FindStringSubmatch(text); m != nil {
		seconds, states, counts := map[scheduler.Phase]int{}, strings.Fields(m[1]), strings.Fields(m[2])
		for i, state := range states[:min(len(states), len(counts))] {
			if state != "TOTAL" {
				seconds[cmp.Or(phases[state], scheduler.Unknown)] += parse.Int(counts[i])
			}
		}
		for _, phase := range []scheduler.Phase{scheduler.Pending, scheduler.Running, scheduler.Suspended, scheduler.Unknown} {
			h.Spent = append(h.Spent, scheduler.Spent{Phase: phase, Seconds: seconds[phase]})
		}
	}
	return h
}
