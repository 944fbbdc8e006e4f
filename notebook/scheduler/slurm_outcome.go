package scheduler

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// Outcome asks the controller, which forgets a job minutes after its end and does not say how it ended while an
// epilog runs. It then asks accounting, which may be off.
func (slurm) Outcome(ctx context.Context, sh Shell, job Address) (*Outcome, error) {
	sacct := []string{"--noheader", "--parsable2", "--allocations", "--format=State,ExitCode,JobName", "--jobs=" + job.ID}
	if job.Cluster != "" {
		sacct = append(sacct, "--clusters="+job.Cluster)
	}
	out, err := slurmScript(ctx, sh, onCluster(job.Cluster)+`unset "${!SACCT_@}"`+"\n"+
		"shown=$("+patience+"scontrol --all --oneliner show job "+shellescape.Quote(job.ID)+")\n"+
		`echo "$shown"; [[ $shown == *JobState=* && $shown != *JobState=COMPLETING* ]] ||`+"\n"+
		patience+`sacct --user="$UID" `+shellescape.QuoteCommand(sacct)+"\nexit 0")
	return readOutcome(out.Stdout, job.Name), err
}

func readOutcome(text, name string) *Outcome {
	// Ids come round again, so the name has to match. The second number is the signal that ended the script.
	name = regexp.QuoteMeta(strings.ToValidUTF8(name, ""))
	record := regexp.MustCompile(`(?m) JobName=` + name + ` UserId=.*? JobState=(\w+).*? ExitCode=(\d+):(\d+)|^(\w+)[^|\n]*\|(\d+):(\d+)\|` + name + `\r?$`)
	for _, m := range slices.Backward(record.FindAllStringSubmatch(text, -1)) {
		state, code, signal := cmp.Or(m[1], m[4]), cmp.Or(m[2], m[5]), cmp.Or(m[3], m[6])
		// A job that could not be launched has failed with no code of its own.
		exited := slurmEndings[state] == "" && signal == "0" && (state == "COMPLETED" || code != "0")
		switch phase := slurmPhases[state]; {
		case exited && (phase == Finished || phase == Finishing):
			return &Outcome{ExitCode: new(whole(code))}
		case phase == Finished:
			return &Outcome{Ending: slurmEndings[state]}
		}
	}
	return nil
}
