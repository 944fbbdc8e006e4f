package scheduler

import (
	"context"
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// Only sbatch can try a request, so for an interactive one it is given the wishes exported for salloc.
const slurmAsSalloc = `for name in PARTITION QOS RESERVATION CONSTRAINT GRES GPUS TIMELIMIT; do
  wish=SALLOC_$name
  unset "SBATCH_$name"
  [[ -z ${!wish-} ]] || export "SBATCH_$name=${!wish}"
done
`

// sbatch passes a job that is over its partition's time, so that limit is printed too.
const slurmTrial = ` --test-only --wrap=true 2>&1)
echo "$answer"
[[ $answer =~ to\ start\ at.*\ in\ partition\ ([^[:space:]]+) ]] || exit 0
printf 'Now=%(%s)T ' -1
scontrol --all --oneliner show partition "${BASH_REMATCH[1]}"
exit 0`

var slurmWouldStart = regexp.MustCompile(`(?s)to start at (\d+).*\n(Now=.*)`)

func (slurm) Estimate(ctx context.Context, sh Shell, r Resources) (Estimate, error) {
	script := slurmSubmitPrelude
	if r.interactive() {
		script += slurmAsSalloc
	}
	out, err := slurmScript(ctx, sh, script+"answer=$(sbatch "+shellescape.QuoteCommand(append(slurmArgs(r), "--job-name=nbferry", "--job-name=nbferry"))+slurmTrial)
	if err != nil {
		return Estimate{}, err
	}
	return readTrial(out.Stdout, r), nil
}

func readTrial(text string, r Resources) Estimate {
	m := slurmWouldStart.FindStringSubmatch(text)
	if m == nil {
		return Estimate{Refusal: firstMatch(slurmRefusals, text, RefusedOther), Words: firstWords(text)}
	}
	s := settingsOf(m[2])
	limit := timeLimit(s["MaxTime"])
	e := Estimate{Wait: max(0, unixTime(m[1]).Sub(unixTime(s["Now"]))), Partition: s["PartitionName"], TooLong: limit > 0 && r.Time > limit}
	if e.TooLong {
		e.Words = firstWords("PartitionName=" + e.Partition + " MaxTime=" + s["MaxTime"])
	}
	return e
}

func (slurm) Assigned(ctx context.Context, sh Shell, id string) (partition, qos string, err error) {
	out, err := slurmRun(ctx, sh, "squeue --all --states=all --format='%P|%q' --jobs="+shellescape.Quote(id))
	if err != nil {
		return "", "", err
	}
	rows, err := rowsUnder("PARTITION|", out)
	partition, qos, _ = strings.Cut(append(rows, "")[0], "|")
	return partition, strings.Join(names(qos), ""), err
}
