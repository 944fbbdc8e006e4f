package lsf

import (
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
