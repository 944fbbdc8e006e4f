package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"al.essio.dev/pkg/shellescape"
)

var lsfKind = Kind{
	Name: "lsf",
	Options: []Option{
		{"gpu-syntax", []string{"gpu", "rusage"}},
		{"gpu-whole-node", []string{"no", "yes"}},
		// By default -M counts KB and rusage MB. LSF_UNIT_FOR_LIMITS sets both.
		{"mem-unit", []string{"default", "kb", "mb", "gb", "tb"}},
		{"mem-per", []string{"job", "slot"}},
	},
	Unused: []string{"cards", "submit"},
	New:    func(options map[string]string) Scheduler { return &lsf{options: options, ids: map[string]string{}} },
	detect: lsfDetect,
}

// Only files are read, as LSF's commands wait for a server that may be down.
const lsfDetect = `has bjobs || exit
conf=${LSF_ENVDIR:-/etc}/lsf.conf
setting() { sed -n "s/^[[:space:]]*$1[[:space:]]*=[[:space:]\"]*\([^[:space:]\"#]*\).*/\1/p" "${@:2}" 2>/dev/null | tail -n 1; }
unit=$(setting LSF_UNIT_FOR_LIMITS "$conf")
[[ -n $unit || ! -e ${conf%/*}/volclava.sh ]] || unit=MB
[[ -z $unit ]] || echo "mem-unit=${unit:0:1}b"
folder=$(setting LSB_CONFDIR "$conf")
[[ $(setting 'RESOURCE_RESERVE_PER_[ST][A-Z]*' "${folder:-${conf%/*}}"/{,*/configdir/}lsb.params) != [Yy]* ]] || echo mem-per=slot
folder=$(setting LSF_CONFDIR "$conf")
if [[ $(setting LSB_GPU_NEW_SYNTAX "$conf") != [YyEe]* ]] && grep -qs '^[[:space:]]*ngpus_excl_p' "${folder:-${conf%/*}}/lsf.shared"; then
  echo gpu-syntax=rusage
fi
exit 0`

// lsf is IBM's LSF and those like it. It uses no `bjobs -o`, which old versions lack.
type lsf struct {
	options map[string]string

	// ids saves a listing, so that a poll is one command while no job is new.
	mu  sync.Mutex
	ids map[string]string
}

// Exported settings change what LSF's commands print, and its dates follow the language.
const lsfPlain = "unset LSB_BJOBS_FORMAT LSB_BQUEUES_FORMAT LSB_SHORT_HOSTLIST LSB_BJOBS_PENDREASON_LEVEL; export LC_ALL=C\n"

const lsfPrelude = `nbf_job_id=$LSB_JOBID nbf_node=${LSB_MCPU_HOSTS:-${LSB_HOSTS:-$HOSTNAME}} nbf_mark=LSB_JOBID=$LSB_JOBID
nbf_node=${nbf_node%% *} nbf_gpus=${CUDA_VISIBLE_DEVICES_ORIG:-${CUDA_VISIBLE_DEVICES-}}
nbf_release() { :; }
# A queue may run a job again after its node has failed. The session has ended with the first run.
[[ -n ${nbf_inside-} ]] || ! grep -qsx "job=$LSB_JOBID" "$nbf_job/status" || exit 1
`

// These would take the job's name or output, or keep bsub from ending.
var lsfUntrackable = regexp.MustCompile(`^-+(J|K|I[A-Za-z]*|oo?|pack)(=|$)`)

// Plan keeps LSF's own report, which comes only at the end, out of the output that the job writes by itself.
func (l *lsf) Plan(name string, r Resources) Plan {
	if i := slices.IndexFunc(r.Args, lsfUntrackable.MatchString); i >= 0 {
		return Plan{Submit: "echo " + shellescape.Quote(r.Args[i]+": with this argument the job could not be followed. Job not submitted.") + "; exit 1"}
	}
	args := l.args(r)
	return Plan{
		Submit:  `printf '#!/bin/bash\nexec bash %q %q\n' "$1" "$2" | bsub ` + shellescape.QuoteCommand(append([]string{"-J", name}, args...)) + ` -o "$2/submit.log"`,
		Shown:   shellescape.QuoteCommand(append([]string{"bsub"}, args...)),
		Prelude: lsfPrelude + fmt.Sprintf("nbf_cores=%d\n", max(r.CPUsPerTask, 1)),
	}
}

func (l *lsf) args(r Resources) (args []string) {
	// LSF's options are two words with one dash, and an argument of ours is one word.
	var extra []string
	given := map[string]string{}
	for _, arg := range r.Args {
		flag, value, hasValue := strings.Cut(arg, "=")
		flag = "-" + strings.TrimLeft(flag, "-")
		given[flag] += value + " "
		switch {
		case flag == "-R":
		case hasValue:
			extra = append(extra, flag, value)
		default:
			extra = append(extra, flag)
		}
	}
	add := func(flag, value string) {
		if value != "" && given[flag] == "" {
			args = append(args, flag, value)
		}
	}
	add("-q", r.Partition)
	add("-P", r.Account)
	add("-sla", r.QOS)
	add("-U", r.Reservation)
	if minutes := int((time.Duration(r.Time) + time.Minute - 1) / time.Minute); minutes > 0 {
		add("-W", fmt.Sprintf("%d:%02d", minutes/60, minutes%60))
	}
	add("-n", strconv.Itoa(r.Cores()))

	var selects, usage []string
	if r.Constraint != "" {
		selects = append(selects, "("+strings.NewReplacer("&&", "&&", "||", "||", "&", "&&", ",", "&&", "|", "||").Replace(r.Constraint)+")")
	}
	hosts := cmp.Or(r.Nodes, (r.tasks()+cmp.Or(r.TasksPerNode, r.tasks())-1)/cmp.Or(r.TasksPerNode, r.tasks()))
	slots := (r.Cores() + hosts - 1) / hosts
	if memory := cmp.Or(r.Memory, r.MemoryPerCPU*Memory(slots)); memory > 0 {
		reserved := memory
		if l.options["mem-per"] == "slot" {
			reserved = (memory + Memory(slots) - 1) / Memory(slots)
		}
		add("-M", l.amount(memory, "kb"))
		usage = append(usage, "mem="+l.amount(reserved, "mb"))
	}
	cards := r.AskedGPUs()
	if r.GPUs.Count > 0 {
		cards.Count = (cards.Count + hosts - 1) / hosts
	}
	switch {
	case cards.Count == 0:
	case l.options["gpu-syntax"] == "rusage":
		selects, usage = append(selects, "ngpus>0"), append(usage, "ngpus_excl_p="+strconv.Itoa(cards.Count))
		if l.options["mem-per"] == "slot" && slots > 1 {
			// That rule holds for all that is reserved.
			usage[len(usage)-1] += "/host"
		}
		if cards.Model != "" {
			selects = append(selects, "gpu_model0=="+cards.Model)
		}
	default:
		add("-gpu", strings.TrimSuffix(fmt.Sprintf("num=%d:gmodel=%s", cards.Count, cards.Model), ":gmodel="))
	}
	if r.Exclusive || r.Memory == AllMemory || cards.Count > 0 && l.options["gpu-whole-node"] == "yes" {
		args = append(args, "-x")
	}
	span := "hosts=1"
	if hosts > 1 {
		span = fmt.Sprintf("ptile=%d", slots)
	}
	// Old versions take only one -R, and none takes a section twice.
	requirement := lsfWithSection(given["-R"], "select", selects, " && ")
	if strings.Contains(requirement, "mem=") {
		usage = slices.DeleteFunc(usage, func(term string) bool { return strings.HasPrefix(term, "mem=") })
	}
	if requirement = lsfWithSection(requirement, "rusage", usage, ":"); !strings.Contains(requirement, "span[") {
		requirement += "span[" + span + "]"
	}
	return append(append(args, "-R", strings.TrimSpace(requirement)), extra...)
}

// lsfWithSection adds terms to a requirement, in the section of that name if it has one.
func lsfWithSection(requirement, name string, terms []string, separator string) string {
	opening := name + "[" + strings.Join(terms, separator)
	switch {
	case len(terms) == 0:
		return requirement
	case strings.Contains(requirement, name+"["):
		return strings.Replace(requirement, name+"[", opening+separator, 1)
	}
	return requirement + opening + "] "
}

// amount spells memory in the site's unit, or else in the usual one, and rounds up.
func (l *lsf) amount(m Memory, usual string) string {
	kibibytes := map[string]int64{"kb": 1, "mb": 1 << 10, "gb": 1 << 20, "tb": 1 << 30}
	unit := cmp.Or(kibibytes[l.options["mem-unit"]], kibibytes[usual])
	return strconv.FormatInt((int64(m)<<10+unit-1)/unit, 10)
}

// With no job to show, bjobs fails, and says so in these words.
var lsfNothing = regexp.MustCompile(`(?m)^(No (unfinished |matching )?job found|Job <[^>]*>:? (is not found|No matching job found)).*\n?`)

func lsfRun(ctx context.Context, sh Shell, command string) (Output, error) {
	out, err := run(ctx, sh, lsfPlain+command)
	if out.Exit > 0 && lsfNothing.MatchString(out.Stderr) && strings.TrimSpace(lsfNothing.ReplaceAllString(out.Stderr, "")) == "" {
		return out, nil
	}
	return out, err
}

// find returns the ids of those of the named jobs that LSF knows.
func (l *lsf) find(ctx context.Context, sh Shell, names []string) (ids []string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if slices.ContainsFunc(names, func(name string) bool { return l.ids[name] == "" }) {
		out, err := lsfRun(ctx, sh, patience+"bjobs -a -w")
		if err != nil {
			return nil, err
		}
		if err := readLSFListing(out, names, l.ids); err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		if id := l.ids[name]; id != "" {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func (l *lsf) Query(ctx context.Context, sh Shell, names []string) (map[string]Status, error) {
	ids, err := l.find(ctx, sh, names)
	if err != nil || ids == nil {
		return map[string]Status{}, err
	}
	out, err := lsfRun(ctx, sh, "date '+%b %e %T %Y'; "+patience+"bjobs -l "+strings.Join(ids, " "))
	if err != nil {
		return nil, err
	}
	jobs, missing := readLSFJobs(out.Stdout), len(lsfNothing.FindAllString(out.Stderr+"\n"+out.Stdout, -1))
	// Every job must be accounted for, or a live one could look gone.
	if len(jobs)+missing < len(ids) {
		return nil, &CommandError{Words: firstWords(out.Stderr + "\n" + out.Stdout)}
	}
	return jobs, nil
}

func (l *lsf) Cancel(ctx context.Context, sh Shell, name string) error {
	ids, err := l.find(ctx, sh, []string{name})
	if err != nil || ids == nil {
		return err
	}
	out, err := lsfRun(ctx, sh, patience+"bkill "+ids[0])
	if strings.Contains(out.Stderr, "already finished") {
		return nil
	}
	return err
}

func (l *lsf) Version(ctx context.Context, sh Shell) (string, error) {
	out, err := lsfRun(ctx, sh, patience+"bqueues >/dev/null && bjobs -V 2>&1 | head -n 1")
	return cmp.Or(strings.TrimSpace(out.Stdout), "LSF"), err
}

func (l *lsf) Survey(ctx context.Context, sh Shell) (Inventory, error) {
	out, err := lsfRun(ctx, sh, `printf '\n@queues\n'; `+patience+`bqueues -w || exit
printf '\n@mine\n'; `+patience+`bqueues -w -u "$(id -un)"
printf '\n@long\n'; `+patience+`bqueues -l
printf '\n@hosts\n'; `+patience+`lshosts -w | sed -n 's/.*(\(.*\)).*/\1/p' | sort -u
printf '\n@gpus\n'; `+patience+`bhosts -gpu -w 2>/dev/null
exit 0`)
	return readLSFSurvey(out.Stdout), err
}

func (l *lsf) History(ctx context.Context, sh Shell, id string) (History, error) {
	out, err := lsfRun(ctx, sh, "bhist -l "+shellescape.Quote(id))
	return readLSFHistory(out.Stdout), err
}
