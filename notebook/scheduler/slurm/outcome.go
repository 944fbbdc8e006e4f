package slurm

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"nbferry/notebook/scheduler"
	"nbferry/notebook/scheduler/internal/parse"
	"nbferry/notebook/scheduler/internal/shell"

	"al.essio.dev/pkg/shellescape"
)

// Outcome asks the controller, which forgets a job minutes after its end and does not say how it ended while an
// epilog runs. It then asks accounting, which may be off.
func (slurm) Outcome(ctx context.Context, sh scheduler.Shell, job scheduler.Address) (*scheduler.Outcome, error) {
	sacct := []string{"--noheader", "--parsable2", "--allocations", "--format=State,ExitCode,JobName", "--jobs=" + job.ID}
	if job.Cluster != "" {
		sacct = append(sacct, "--clusters="+job.Cluster)
	}
	out, err := runScript(ctx, sh, onCluster(job.Cluster)+`unset "${!SACCT_@}"`+"\n"+
		"shown=$("+shell.Timeout+"scontrol --all --oneliner show job "+shellescape.Quote(job.ID)+")\n"+
		`echo "$shown"; [[ $shown == *JobState=* && $shown != *JobState=COMPLETING* ]] ||`+"\n"+
		shell.Timeout+`sacct --user="$UID" `+shellescape.QuoteCommand(sacct)+"\nexit 0")
	return readOutcome(out.Stdout, job.Name), err
}

func readOutcome(text, name string) *scheduler.Outcome {
	// Ids are reused, so the name has to match. The second number is the signal that ended the script.
	name = regexp.QuoteMeta(strings.ToValidUTF8(name, ""))
	record := regexp.MustCompile(`(?m) JobName=` + name + ` UserId=.*? JobState=(\w+).*? ExitCode=(\d+):(\d+)|^(\w+)[^|\n]*\|(\d+):(\d+)\|` + name + `\r?$`)
	for _, m := range slices.Backward(record.FindAllStringSubmatch(text, -1)) {
		state, code, signal := cmp.Or(m[1], m[4]), cmp.Or(m[2], m[5]), cmp.Or(m[3], m[6])
		// A job that could not be launched has failed with no code of its own.
		exited := endings[state] == "" && signal == "0" && (state == "COMPLETED" || code != "0")
		switch phase := phases[state]; {
		case exited && (phase == scheduler.Finished || phase == scheduler.Finishing):
			return &scheduler.Outcome{ExitCode: new(parse.Int(code))}
		case phase == scheduler.Finished:
			return &scheduler.Outcome{Ending: endings[state]}
		}
	}
	return nil
}
