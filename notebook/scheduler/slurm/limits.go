package slurm

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"nbferry/notebook/scheduler"
	"nbferry/notebook/scheduler/internal/parse"

	"al.essio.dev/pkg/shellescape"
)

// sharedLimitsScript prints the limits that a job shares with others. The first section has those of its partition's QOS
// and then of its own. The second has those of its account, and of the user in it: for this partition, or else for all.
// The user's row shows the limits that it inherits, so of the account's only the group limits count.
const sharedLimitsScript = `IFS='|' read -r partition qos account < <(squeue --noheader --all --format='%P|%q|%a' --jobs="$job") || exit
qos=("$qos")
[[ $(scontrol --all --oneliner show partition "$partition") =~ \ QoS=([^\ /]+)\  ]] && qos=("${BASH_REMATCH[1]}" "$qos")
cluster=$(scontrol show config | sed -n 's/^ClusterName *= *//p')
section QOS
for name in "${qos[@]}"; do
  accounting qos name="$name" format=grptres,maxtrespu,maxtrespa,grpjobs,maxjobspu,maxjobspa,flags || exit
done
section Assoc
accounting associations account="$account" cluster="$cluster" format=user,partition,grptres,grpjobs,maxjobs |
  awk -F '|' -v user="$(id -un)" -v partition="$partition" '$1 == "" { print $3 "|" $4 }
    $1 == user && ($2 == partition || $2 == "" && own == "") { own = $3 "|" $4 "|" $5 } END { print own }'
exit 0`

// A limit on minutes is not among these: it has a wait of its own.
var sharedLimit = regexp.MustCompile(`(?i)^(QOS|Assoc)(?:Grp|Max)(cpu|mem|node|billing|gres|jobs)(?:ory)?(?:PerUser|PerAccount)?(?:Limit)?$`)

func (slurm) LimitIsZero(ctx context.Context, sh scheduler.Shell, id, reason string, gpus scheduler.GPUs) (bool, error) {
	if !sharedLimit.MatchString(reason) {
		return false, nil
	}
	out, err := runScript(ctx, sh, "job="+shellescape.Quote(id)+"\n"+userScript+sharedLimitsScript)
	return limitIsZero(out.Stdout, reason, gpus), err
}

func limitIsZero(text, reason string, gpus scheduler.GPUs) bool {
	m := sharedLimit.FindStringSubmatch(reason)
	if m == nil {
		return false
	}
	// A number of jobs has no name before it.
	limits := []string{strings.ToLower(m[2]) + "="}
	switch {
	case limits[0] == "jobs=":
		limits = []string{""}
	case limits[0] == "gres=" && gpus.Count > 0:
		limits = []string{"gres/gpu=", "gres/gpu:" + gpus.Model + "="}
	}
	rows := parse.Sections(text)[m[1]]
	if m[1] == "Assoc" {
		return slices.ContainsFunc(rows, func(row string) bool { return firstIsZero([]string{row}, limits) })
	}
	if len(rows) == 2 && strings.Contains(rows[1], "OverPartQOS") {
		slices.Reverse(rows)
	}
	return firstIsZero(rows, limits)
}

// firstIsZero reports whether any of the limits is zero in the first row that sets it, column by column.
func firstIsZero(rows, limits []string) bool {
	type setting struct {
		column int
		limit  string
	}
	set := map[setting]bool{}
	for _, row := range rows {
		for column, amounts := range strings.Split(row, "|") {
			for _, amount := range names(amounts) {
				limit := amount[:strings.LastIndex(amount, "=")+1]
				if !set[setting{column, limit}] && slices.Contains(limits, limit) && amount == limit+"0" {
					return true
				}
				set[setting{column, limit}] = true
			}
		}
	}
	return false
}
