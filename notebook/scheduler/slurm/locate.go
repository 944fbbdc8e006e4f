package slurm

import (
	"context"
	"strings"

	"nbferry/notebook/scheduler"
	"nbferry/notebook/scheduler/internal/shell"

	"al.essio.dev/pkg/shellescape"
)

// onCluster has the commands that follow go where a job was sent, whatever the shell exports by now.
func onCluster(cluster string) string {
	if cluster == "" {
		return "unset SLURM_CLUSTERS\n"
	}
	return "export SLURM_CLUSTERS=" + shellescape.Quote(cluster) + "\n"
}

// printNow gives the cluster's own clock, which need not agree with this computer's.
const printNow = "printf 'Now=%(%s)T\\n' -1\n"

func (slurm) Locate(ctx context.Context, sh scheduler.Shell, cluster string, ids []string) ([]scheduler.Located, error) {
	mark := newMark()
	format := strings.Replace(squeueFormat, "%j", mark+"%j"+mark+",%V,"+mark+"%o"+mark, 1)
	out, err := runScript(ctx, sh, onCluster(cluster)+printNow+shell.Timeout+`squeue --user="$UID" --all --states=all `+
		shellescape.QuoteCommand([]string{"--jobs=" + strings.Join(ids, ","), "--format=" + format}))
	// That is how squeue says that it does not have a single id. With several clusters, another may have it.
	const unknownID = "slurm_load_jobs error: Invalid job id specified"
	if strings.Contains(out.Stderr, unknownID) {
		out.Stderr, out.Stdout, err = strings.ReplaceAll(out.Stderr, unknownID, ""), out.Stdout+"\nJOBID|", nil
	}
	if err != nil {
		return nil, err
	}
	return readLocated(out, mark)
}

func readLocated(out scheduler.Output, mark string) ([]scheduler.Located, error) {
	rows, texts, err := markedRows(out, mark)
	if err != nil {
		return nil, err
	}
	before, _, _ := strings.Cut(out.Stdout, "JOBID|")
	now := unixTime(settingsOf(before)["Now"])
	var jobs []scheduler.Located
	reader := newRowReader()
	for _, f := range rows {
		facts := strings.Split(f[1], ",")
		if len(facts) != 3 {
			return nil, shell.Failure(strings.Join(f, "|"))
		}
		jobs = append(jobs, scheduler.Located{Job: reader.job(f, texts[facts[0]]), Age: now.Sub(unixTime(facts[1])), Command: texts[facts[2]]})
	}
	return jobs, nil
}

// CancelAt names the job as well, since each of several clusters may have one with that id.
func (slurm) CancelAt(ctx context.Context, sh scheduler.Shell, at scheduler.Address) error {
	_, err := runScript(ctx, sh, onCluster(at.Cluster)+shell.Timeout+`scancel --user="$UID" `+shellescape.QuoteCommand([]string{"--name=" + at.Name, at.ID}))
	return err
}
