package scheduler

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// Outcome asks the controller, which forgets a job minutes after its end, and then accounting, which may be off.
func (slurm) Outcome(ctx context.Context, sh Shell, job Address) (*Outcome, error) {
	sacct := []string{"--noheader", "--parsable2", "--allocations", "--format=State,ExitCode,JobName", "--jobs=" + job.ID}
	if job.Cluster != "" {
		sacct = append(sacct, "--clusters="+job.Cluster)
	}
	out, err := slurmScript(ctx, sh, onCluster(job.Cluster)+`unset "${!SACCT_@}"`+"\n"+
		patience+"scontrol --all --oneliner show job "+shellescape.Quote(job.ID)+" ||\n"+
		patience+`sacct --user="$UID" `+shellescape.QuoteCommand(sacct)+"\nexit 0")
	return readOutcome(out.Stdout, job.Name), err
}

func readOutcome(text, name string) *Outcome {
	// Ids come round again, so the name has to match. The second number is the signal that ended the script.
	name = regexp.QuoteMeta(strings.ToValidUTF8(name, ""))
	m := regexp.MustCompile(`(?m) JobName=` + name + ` UserId=.*? JobState=(\w+).*? ExitCode=(\d+):(\d+)|^(\w+)[^|]*\|(\d+):(\d+)\|` + name + `\r?$`).FindStringSubmatch(text)
	if m == nil {
		return nil
	}
	state, code, signal := cmp.Or(m[1], m[4]), cmp.Or(m[2], m[5]), cmp.Or(m[3], m[6])
	if slurmPhases[state] != Finished {
		return nil
	}
	outcome := &Outcome{Ending: slurmEndings[state]}
	// A job that could not be launched has failed with no code of its own.
	if outcome.Ending == "" && signal == "0" && (state == "COMPLETED" || code != "0") {
		outcome.ExitCode = new(whole(code))
	}
	return outcome
}
