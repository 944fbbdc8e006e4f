package scheduler

import (
	"context"
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

var lsfExit = regexp.MustCompile(`: (?:Done successfully|Exited with exit code (\d+))`)

// Outcome asks bjobs, which forgets a job an hour after its end, and then the event log.
func (*lsf) Outcome(ctx context.Context, sh Shell, job Address) (*Outcome, error) {
	id := shellescape.Quote(job.ID)
	out, err := lsfRun(ctx, sh, patience+"bjobs -l "+id+" | grep '' || "+patience+"bhist -l "+id+"\nexit 0")
	return readLSFOutcome(out.Stdout, job.Name), err
}

func readLSFOutcome(text, name string) *Outcome {
	// Ids come round again, so the name has to match.
	for _, block := range lsfBlocks(lsfBreak.ReplaceAllString(text, "")) {
		head, events, _ := strings.Cut(block, "\n")
		if !strings.Contains(head, "Job Name <"+name+">") {
			continue
		}
		if ending := firstMatch(lsfLastWords, events, ""); ending != "" {
			return &Outcome{Ending: ending}
		}
		if m := lsfExit.FindStringSubmatch(events); m != nil {
			return &Outcome{ExitCode: new(whole(m[1]))}
		}
	}
	return nil
}
