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

// sbatch passes a job that is over its partition's time, or that the partition's lists of accounts
// and QOS shut out. So the partition is printed too, and the user where it has such lists.
const slurmTrial = ` --test-only --wrap=true 2>&1)
echo "$answer"
if [[ $answer =~ to\ start\ at.*\ in\ partition\ ([^[:space:]]+) ]]; then
  partition=$(scontrol --all --oneliner show partition "${BASH_REMATCH[1]}")
  printf 'Now=%(%s)T %s\n' -1 "$partition"
  [[ -z $partition || $partition == *' AllowAccounts=ALL AllowQos=ALL '* ]] || show_user 2>/dev/null
fi
`

var slurmWouldStart = regexp.MustCompile(`to start at (\d+)(?s:.*?)\n(Now=.*)`)

func (slurm) Estimate(ctx context.Context, sh Shell, r Resources) (Estimate, error) {
	script := slurmUser + slurmSubmitPrelude
	if r.interactive() {
		script += slurmAsSalloc
	}
	if !r.leavesReservationOpen() {
		script += "SBATCH_RESERVATION=" + shellescape.Quote(r.option("--reservation", noReservation, r.Reservation)) + "\n"
	}
	window := "[[ -n ${SBATCH_RESERVATION-} ]] || exit 0\n" + showWindow(`"$SBATCH_RESERVATION"`)
	out, err := slurmScript(ctx, sh, script+"answer=$(sbatch "+shellescape.QuoteCommand(append(slurmArgs(r), "--job-name=nbferry", "--job-name=nbferry"))+slurmTrial+window+"exit 0")
	if err != nil {
		return Estimate{}, err
	}
	return readTrial(out.Stdout, r), nil
}

func readTrial(text string, r Resources) Estimate {
	m := slurmWouldStart.FindStringSubmatch(text)
	if m == nil {
		// A trial fails with "Invalid time specified" before its reservation begins, though the job itself would be queued.
		answer, _, _ := strings.Cut(text, "\n@")
		return Estimate{Refusal: firstMatch(slurmRefusals, answer, RefusedOther), Words: firstWords(answer), Reservation: readWindow(text)}
	}
	s := settingsOf(m[2])
	limit := timeLimit(s["MaxTime"])
	e := Estimate{Wait: max(0, unixTime(m[1]).Sub(unixTime(s["Now"]))), Partition: s["PartitionName"], TooLong: limit > 0 && r.Time > limit}
	inv, p := readSurvey(text), member{}.readPartition(s)
	e.Doubtful, e.Reservation = inv.judge(r, &p) != Admitted, readWindow(text)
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
