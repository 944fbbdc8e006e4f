package profileio

import (
	"regexp"
	"slices"
	"strings"
)

var (
	lsfBare    = strings.Fields("x I Is Ip IS ISs ISp XF K B N H r rn")
	lsfHandled = strings.Fields("I Is Ip IS ISs ISp K o oo e eo i rn")
	lsfFields  = map[string]string{"q": "partition", "P": "account", "U": "reservation", "cwd": "dir", "nnodes": "nodes", "n": "cpus-per-task"}
	// lsfTerm finds the terms of -R and -gpu: the GPUs, memory and hosts, or else anything up to a separator.
	lsfTerm = regexp.MustCompile(`(\w+)\[|\]|(\w+)\s*(>=|==|=|>)\s*([\w.]+)|[^\s\]:,&]+`)
)

// readLSF hands take the options of bsub, and returns the words after them.
func readLSF(words []word, take optionTaker) []word {
	for len(words) > 0 && strings.HasPrefix(words[0].text, "-") {
		name, typed, value := strings.TrimLeft(words[0].text, "-"), words[0].text, word{}
		if words = words[1:]; len(name) > 1 && name[1] >= '0' && name[1] <= '9' {
			name, value.text = name[:1], name[1:]
		} else if len(words) > 0 && !slices.Contains(lsfBare, name) {
			value, typed, words = words[0], typed+" "+words[0].text, words[1:]
		}
		take(name, value, typed)
	}
	return words
}

func (r *reading) takeLSFOption(name string, value word, typed string) {
	switch {
	case lsfFields[name] != "":
		r.set(lsfFields[name], value, typed)
	case name == "W":
		// LSF's 3:00 is three hours.
		if strings.Count(value.text, ":") == 1 {
			value.text += ":00"
		}
		r.set("time", value, typed)
	case name == "x":
		r.request.Exclusive = true
	case name == "J":
		r.takeSlurmOption("job-name", value, typed)
	case name == "M":
		r.setLSFMemory(value.text, typed)
	case name == "gpu" || name == "R":
		if name == "gpu" {
			r.request.GPUs.Count = 1
		}
		r.readLSFTerms(name, value.text)
	case slices.Contains(lsfHandled, name):
		r.remark(Handled, typed)
	default:
		r.remark(NotUnderstood, typed)
	}
	// With so many slots on each host, the slots are tasks.
	if q := &r.request; q.TasksPerNode > 0 && q.CPUsPerTask > 0 {
		q.Tasks, q.CPUsPerTask = q.CPUsPerTask, 0
	}
}

func (r *reading) readLSFTerms(option, terms string) {
	for _, m := range lsfTerm.FindAllStringSubmatch(terms, -1) {
		key, sign, value, typed := m[2], m[3], m[4], "-"+option+" "+m[0]
		switch {
		case m[1] != "" || m[0] == "]" || m[0] == "-":
		case key == "ngpus" && sign == ">" && value == "0":
			r.request.GPUs.Count = max(r.request.GPUs.Count, 1)
		case sign == "=" && (key == "num" || strings.HasPrefix(key, "ngpus")):
			r.set("gpus", word{text: strings.TrimPrefix(r.request.GPUs.Model+":"+value, ":")}, typed)
		case key == "gmodel":
			r.request.GPUs.Model = value
		case key == "mem" && sign == "=":
			r.setLSFMemory(value, typed)
		case key == "hosts" && value == "1":
			r.request.Nodes = 1
		case key == "ptile":
			r.set("ntasks-per-node", word{text: value}, typed)
		default:
			r.remark(NotUnderstood, typed)
		}
	}
}

// setLSFMemory reads a bare number as megabytes, though each site has its own unit.
func (r *reading) setLSFMemory(amount, typed string) {
	if r.set("mem", word{text: amount}, typed) && strings.Trim(amount, "0123456789.") == "" {
		r.remark(GuessedUnit, typed)
	}
}
