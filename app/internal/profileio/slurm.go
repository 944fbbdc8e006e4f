package profileio

import (
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"nbferry/app/internal/settings"
)

var (
	slurmLetters = map[byte]string{
		'A': "account", 'p': "partition", 'q': "qos", 't': "time", 'N': "nodes", 'n': "ntasks", 'c': "cpus-per-task", 'G': "gpus",
		'C': "constraint", 'D': "chdir", 'J': "job-name", 'o': "output", 'e': "error", 'i': "input", 'w': "nodelist", 'x': "exclude",
		'L': "licenses", 'a': "array", 'M': "clusters", 'd': "dependency", 'b': "begin", 'm': "distribution",
		'I': "immediate", 'O': "overcommit", 's': "oversubscribe", 'v': "verbose", 'Q': "quiet", 'u': "unbuffered", 'l': "label", 'H': "hold",
		'W': "wait",
	}
	// slurmOwn are the options that are Fields, or nearly.
	slurmOwn = strings.Fields(`account partition qos time nodes ntasks ntasks-per-node cpus-per-task mem mem-per-cpu gpus gres
		constraint reservation exclusive gpus-per-node tasks-per-node chdir job-name`)
	// slurmPassed mean the same to salloc and sbatch, and go to them as they are.
	slurmPassed = strings.Fields(`nodelist exclude licenses mail-type mail-user tmp gpus-per-task gpus-per-socket cpus-per-gpu mem-per-gpu
		ntasks-per-gpu ntasks-per-core ntasks-per-socket threads-per-core cores-per-socket sockets-per-node hint distribution gpu-bind
		gres-flags time-min begin deadline comment nice wckey switches prefer mincpus contiguous overcommit oversubscribe`)
	slurmHandled = strings.Fields("output error input open-mode pty export no-requeue no-shell overlap unbuffered preserve-env parsable")
	slurmUnfit   = strings.Fields("array clusters dependency requeue signal x11 immediate wrap hold verbose quiet label mpi cpu-bind wait")
	slurmBare    = strings.Fields(`exclusive contiguous overcommit oversubscribe nice pty no-requeue no-shell overlap unbuffered preserve-env
		parsable requeue x11 immediate hold verbose quiet label wait`)
	slurmKnown = slices.Concat(slurmOwn, slurmPassed, slurmHandled, slurmUnfit)
)

// readSlurm hands take the options of salloc, srun or sbatch, and returns the words after them.
func readSlurm(words []word, take optionTaker) []word {
	for len(words) > 0 && len(words[0].text) > 1 && words[0].text[0] == '-' {
		option := words[0]
		if words = words[1:]; option.text == "--" {
			break
		}
		name, value, attached := splitSlurmOption(option.text)
		typed := option.text
		// An option that is not known may be the last, before a shell.
		if !attached && len(words) > 0 && !slices.Contains(slurmBare, name) && !strings.HasPrefix(words[0].text, "-") {
			value, option.computed, typed = words[0].text, words[0].computed, typed+" "+words[0].text
			words = words[1:]
		}
		take(name, word{value, option.computed}, typed)
	}
	return words
}

// splitSlurmOption gives an option's whole long name, as Slurm takes any beginning that only one has.
func splitSlurmOption(option string) (name, value string, attached bool) {
	long, isLong := strings.CutPrefix(option, "--")
	if !isLong {
		// A page may have swallowed one of two hyphens.
		if name, value, attached = strings.Cut(option[1:], "="); len(name) > 1 && slices.Contains(slurmKnown, name) {
			return name, value, attached
		}
		return slurmLetters[option[1]], strings.TrimPrefix(option[2:], "="), len(option) > 2
	}
	name, value, attached = strings.Cut(long, "=")
	name = strings.ToLower(name)
	fuller := slices.DeleteFunc(slices.Clone(slurmKnown), func(known string) bool { return !strings.HasPrefix(known, name) })
	if len(fuller) == 1 {
		name = fuller[0]
	}
	return name, value, attached
}

func (r *reading) takeSlurmOption(name string, value word, typed string) {
	least, most, isRange := strings.Cut(value.text, "-")
	switch {
	case name == "job-name" && settings.CheckName(value.text) == nil && !strings.ContainsAny(value.text, "$"+placeholderOpen):
		r.name = value.text
	case name == "export" && strings.Contains(value.text, "="):
		for item := range strings.SplitSeq(value.text, ",") {
			if variable, text, assigns := strings.Cut(item, "="); assigns && plainVariable.MatchString("$"+variable) && !value.computed {
				r.keepAsSetup("export "+variable+"="+shellescape.Quote(text), "")
			} else if item != "ALL" {
				r.remark(NotUnderstood, "--export="+item)
			}
		}
	case name == "job-name" || slices.Contains(slurmHandled, name):
		r.remark(Handled, typed)
	case name == "exclusive" && value.text == "":
		r.request.Exclusive = true
	case name == "chdir":
		r.set("dir", value, typed)
	case name == "tasks-per-node":
		r.set("ntasks-per-node", value, typed)
	case name == "gpus-per-node" || name == "gres":
		if name != "gres" {
			value.text = "gpu:" + value.text
		}
		value.text = strings.TrimPrefix(r.request.GRES+","+value.text, ",")
		r.set("gres", value, typed)
	case name == "nodes" && isRange && least == most:
		r.set(name, word{text: least}, typed)
	case name != "exclusive" && slices.Contains(slurmOwn, name):
		r.set(name, value, typed)
	case name == "exclusive" || slices.Contains(slurmPassed, name):
		value.text = strings.TrimSuffix("--"+name+"="+value.text, "=")
		r.set("scheduler-arg", value, typed)
	case slices.Contains(slurmUnfit, name):
		r.remark(Unfit, typed)
	default:
		r.remark(NotUnderstood, typed)
	}
}
