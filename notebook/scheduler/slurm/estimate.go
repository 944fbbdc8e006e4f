package slurm

import (
	"context"
	"regexp"
	"strings"

	"nbferry/notebook/scheduler"
	"nbferry/notebook/scheduler/internal/parse"

	"al.essio.dev/pkg/shellescape"
)

// Only sbatch can test a request, so for an interactive one it is given the defaults exported for salloc.
const useSallocDefaults = `for name in PARTITION QOS RESERVATION CONSTRAINT GRES GPUS TIMELIMIT; do
  variable=SALLOC_$name
  unset "SBATCH_$name"
  [[ -z ${!variable-} ]] || export "SBATCH_$name=${!variable}"
done
`

// sbatch passes a job that is over its partition's time, or that the partition's lists of accounts
// and QOS deny. So the partition is printed too, and the user where it has such lists.
const testOnlyScript = ` --test-only --wrap=true 2>&1)
echo "$answer"
if [[ $answer =~ to\ start\ at.*\ in\ partition\ ([^[:space:]]+) ]]; then
  partition=$(scontrol --all --oneliner show partition "${BASH_REMATCH[1]}")
  printf 'Now=%(%s)T %s\n' -1 "$partition"
  [[ -z $partition || $partition == *' AllowAccounts=ALL AllowQos=ALL '* ]] || show_user 2>/dev/null
fi
`

var wouldStart = regexp.MustCompile(`to start at (\d+)(?s:.*?)\n(Now=.*)`)

func (slurm) Estimate(ctx context.Context, sh scheduler.Shell, r scheduler.Resources) (scheduler.Estimate, error) {
	script := userScript + submitPrelude
	if r.Interactive() {
		script += useSallocDefaults
	}
	if name, chosen := r.ChosenReservation(); chosen {
		script += "SBATCH_RESERVATION=" + shellescape.Quote(name) + "\n"
	}
	window := "[[ -n ${SBATCH_RESERVATION-} ]] || exit 0\n" + showWindow(`"$SBATCH_RESERVATION"`)
	out, err := runScript(ctx, sh, script+"answer=$(sbatch "+shellescape.QuoteCommand(append(submitArgs(r), "--job-name=nbferry", "--job-name=nbferry"))+testOnlyScript+window+"exit 0")
	if err != nil {
		return scheduler.Estimate{}, err
	}
	return readEstimate(out.Stdout, r), nil
}

func readEstimate(text string, r scheduler.Resources) scheduler.Estimate {
	m := wouldStart.FindStringSubmatch(text)
	if m == nil {
		// --test-only fails with "Invalid time specified" before its reservation begins, though the job itself would be queued.
		answer, _, _ := strings.Cut(text, "\n@")
		return scheduler.Estimate{Refusal: parse.FirstMatch(refusals, answer, scheduler.RefusedOther), Message: parse.Excerpt(answer), Reservation: readWindow(text)}
	}
	s := settingsOf(m[2])
	limit := scheduler.TimeLimitOf(s["MaxTime"])
	e := scheduler.Estimate{Wait: max(0, unixTime(m[1]).Sub(unixTime(s["Now"]))), Partition: s["PartitionName"], TooLong: limit > 0 && r.Time > limit}
	inv, p := readSurvey(text), identity{}.readPartition(s)
	e.MaybeDenied, e.Reservation = inv.AccessAsIs(r, &p) != scheduler.AccessAllowed, readWindow(text)
	if e.TooLong {
		e.Message = parse.Excerpt("PartitionName=" + e.Partition + " MaxTime=" + s["MaxTime"])
	}
	return e
}

func (slurm) Assigned(ctx context.Context, sh scheduler.Shell, id string) (partition, qos string, err error) {
	out, err := run(ctx, sh, "squeue --all --states=all --format='%P|%q' --jobs="+shellescape.Quote(id))
	if err != nil {
		return "", "", err
	}
	rows, err := squeueRows("PARTITION|", out)
	partition, qos, _ = strings.Cut(append(rows, "")[0], "|")
	return partition, strings.Join(names(qos), ""), err
}
