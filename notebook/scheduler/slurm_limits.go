package scheduler

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// slurmSharedLimits prints the limits that a job shares with others: those of its partition's QOS or
// else of its own, and those of its account and of the user in it.
const slurmSharedLimits = `IFS='|' read -r partition qos account < <(squeue --noheader --all --format='%P|%q|%a' --jobs="$job") || exit
[[ $(scontrol --all --oneliner show partition "$partition") =~ \ QoS=([^\ /]+)\  ]] && qos=${BASH_REMATCH[1]}
cluster=$(scontrol show config | sed -n 's/^ClusterName *= *//p')
section QOS
accounting qos name="$qos" format=grptres,maxtrespu,maxtrespa,grpjobs,maxjobspu,maxjobspa
section Assoc
accounting associations account="$account" cluster="$cluster" format=user,partition,grptres,grpjobs,maxjobs |
  awk -F '|' -v user="$(id -un)" -v partition="$partition" '($1 == "" || $1 == user) && ($2 == "" || $2 == partition) { print $3 "|" $4 "|" $5 }'
exit 0`

// A limit on minutes is not among these: it has a wait of its own.
var sharedLimit = regexp.MustCompile(`(?i)^(QOS|Assoc)(?:Grp|Max)(cpu|mem|node|billing|gres|jobs)(?:ory)?(?:PerUser|PerAccount)?(?:Limit)?$`)

func (slurm) LimitIsZero(ctx context.Context, sh Shell, id, reason string, gpus GPUs) (bool, error) {
	if !sharedLimit.MatchString(reason) {
		return false, nil
	}
	out, err := slurmScript(ctx, sh, "job="+shellescape.Quote(id)+"\n"+slurmUser+slurmSharedLimits)
	return limitIsZero(out.Stdout, reason, gpus), err
}

func limitIsZero(text, reason string, gpus GPUs) bool {
	m := sharedLimit.FindStringSubmatch(reason)
	if m == nil {
		return false
	}
	zeros := []string{strings.ToLower(m[2]) + "=0"}
	switch zeros[0] {
	case "jobs=0":
		zeros = []string{"0"}
	case "gres=0":
		if gpus.Count > 0 {
			zeros = []string{"gres/gpu=0", "gres/gpu:" + gpus.Model + "=0"}
		}
	}
	return slices.ContainsFunc(sectionsOf(text)[m[1]], func(line string) bool {
		return overlap(zeros, strings.FieldsFunc(line, func(c rune) bool { return c == '|' || c == ',' }))
	})
}
