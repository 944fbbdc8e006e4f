package profileio

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// Directed is a request once a batch script's directives have had their say.
type Directed struct {
	Request notebook.Request
	Streams notebook.Streams
	// Remarks name the directives that have no effect.
	Remarks []Remark
	// Sized is set where the script names cores, memory or GPUs.
	Sized bool
}

// A SeveralJobsError names a directive with which there would not be one job to follow and stop.
type SeveralJobsError struct{ Remark }

func (e *SeveralJobsError) Error() string {
	return "the directive " + e.Text + " does not make one job"
}

// dialects name the scheduler that each kind of directive is written for.
var dialects = map[string]settings.Scheduler{"SBATCH": "slurm", "BSUB": "lsf"}

// amounts are the options and Fields that add up to one amount. Whoever names one of them
// decides them all: a script's 32 tasks do not each get the profile's 4 cores.
var amounts = [][]string{
	{"nodes", "ntasks", "ntasks-per-node", "tasks-per-node", "cpus-per-task", "cpus-per-gpu", "ntasks-per-gpu", "n", "nnodes"},
	{"mem", "mem-per-cpu", "mem-per-gpu", "M"},
	{"gpus", "gres", "cards", "gpus-per-node", "gpus-per-task", "gpus-per-socket", "gpu"},
}

// A directing is a script's directives on their way into a request.
type directing struct {
	reading
	streams notebook.Streams
	// native is set where the directives are written for this cluster's scheduler, which then gets those that are no Field.
	native  bool
	named   []string
	several *SeveralJobsError
}

// Direct puts a script's directives over r, and given over those, as sbatch does with its own flags.
func Direct(script string, r notebook.Request, given settings.Change, scheduler settings.Scheduler) (Directed, error) {
	d, dialect := &directing{}, dialectOf(script, scheduler)
	d.native = dialects[dialect] == scheduler
	begun := false
	for line := range strings.Lines(script) {
		d.line++
		m, line := directive.FindStringSubmatch(settings.PlainSpaces(line)), strings.TrimSpace(line)
		switch {
		case m == nil:
			begun = begun || line != "" && line[0] != '#'
		case m[1] != dialect:
		case begun:
			d.remark(TooLate, line)
		case garbled(joined(directiveWords(m[2]))):
			return Directed{}, settings.AtLine(d.line, settings.ErrNotUTF8)
		default:
			d.readDirective(dialect, m[2])
		}
	}
	if d.several != nil {
		return Directed{}, d.several
	}
	r, err := d.over(r, given)
	return Directed{r, d.streams, d.remarks, slices.ContainsFunc(amounts, d.names)}, err
}

// Directs reports whether a script has a directive before its first command, where a scheduler would heed it.
func Directs(script string) bool {
	for line := range strings.Lines(script) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			break
		} else if directive.MatchString(line) {
			return true
		}
	}
	return false
}

// dialectOf picks the scheduler's own in a script that is written for several.
func dialectOf(script string, scheduler settings.Scheduler) (dialect string) {
	for line := range strings.Lines(script) {
		if m := directive.FindStringSubmatch(line); m != nil && (dialect == "" || dialects[m[1]] == scheduler) {
			dialect = m[1]
		}
	}
	return cmp.Or(dialect, "SBATCH")
}

func (d *directing) readDirective(dialect, text string) {
	read, take := readSlurm, d.takeSlurm
	if dialect == "BSUB" {
		read, take = readLSF, d.takeLSF
	}
	switch rest := joined(read(directiveWords(text), take)); rest {
	case "":
	case "hetjob", "packjob":
		d.refuse(rest)
	default:
		d.remark(NotUnderstood, rest)
	}
}

func (d *directing) refuse(typed string) {
	d.several = cmp.Or(d.several, &SeveralJobsError{Remark{Line: d.line, Text: typed}})
}

func (d *directing) takeSlurm(name string, value word, typed string) {
	d.named = append(d.named, name)
	switch name {
	case "output":
		d.streams.Output = value.text
	case "error":
		d.streams.Errors = value.text
	case "input":
		d.streams.Input = value.text
	case "open-mode":
		d.streams.Append = strings.HasPrefix(strings.ToLower(value.text), "a")
	case "job-name":
		d.streams.JobName = value.text
	case "array", "clusters", "wrap":
		d.refuse(typed)
	case "no-requeue", "parsable", "quiet", "verbose":
	case "requeue", "wait":
		d.remark(Unheeded, typed)
	case "":
		d.pass(strings.Replace(typed, " ", "", 1), typed)
	default:
		if name == "dependency" && strings.Contains(value.text, "singleton") {
			d.remark(Renamed, "singleton")
		}
		d.streams.Warned = d.streams.Warned || name == "signal" && strings.Contains(strings.ToUpper(value.text), "B:")
		if !slices.Contains(slurmOwn, name) || !d.understands(d.takeSlurmOption, name, value, typed) {
			d.pass(asArgument(name, value, typed), typed)
		}
	}
}

func (d *directing) takeLSF(name string, value word, typed string) {
	d.named = append(d.named, name)
	arg := asArgument(name, value, typed)
	switch name {
	case "o", "oo":
		d.streams.Output, d.streams.Append = value.text, name == "o"
	case "e", "eo":
		d.streams.Errors = value.text
	case "i":
		d.streams.Input = value.text
	case "J":
		if d.streams.JobName = value.text; strings.Contains(value.text, "[") {
			d.refuse(typed)
		}
	case "rn":
	case "r", "K", "I", "Is", "Ip":
		d.remark(Unheeded, typed)
	case "M", "R", "gpu":
		if !d.native {
			d.takeLSFOption(name, value, typed)
			return
		}
		// Only the site knows its units and resources. The rest is read for people to see.
		d.understands(d.takeLSFOption, name, value, typed)
		if d.request.Memory = 0; strings.Contains(value.text, "mem=") {
			d.named = append(d.named, "mem")
		}
		if name == "R" && strings.Contains(value.text, "ngpus") {
			d.request.GPUs, d.named = scheduler.GPUs{}, append(d.named, "gpus")
		}
		d.pass(arg, typed)
	default:
		if !d.understands(d.takeLSFOption, name, value, typed) {
			d.pass(arg, typed)
		}
	}
}

// asArgument keeps the sign of a value that a template left blank, or the option would take the next for its value.
func asArgument(name string, value word, typed string) string {
	if value.text == "" && !strings.HasSuffix(typed, "=") {
		return "--" + name
	}
	return "--" + name + "=" + value.text
}

// understands reports whether take had nothing to remark on an option.
func (d *directing) understands(take optionTaker, name string, value word, typed string) bool {
	before := len(d.remarks)
	take(name, value, typed)
	understood := len(d.remarks) == before
	d.remarks = d.remarks[:before]
	return understood
}

// pass leaves an option for the scheduler to judge.
func (d *directing) pass(arg, typed string) {
	passed := d.request
	passed.Args = append(slices.Clip(passed.Args), arg)
	switch {
	case !d.native:
		d.remark(Foreign, typed)
	case passed.Check() != nil:
		d.refuse(typed)
	default:
		d.request = passed
	}
}

// names reports whether the script sets a part of that amount.
func (d *directing) names(amount []string) bool {
	said := settings.Between(notebook.Request{}, d.request)
	said["gres"], _ = d.request.SplitGRES()
	return slices.ContainsFunc(amount, func(name string) bool {
		return said[name] != "" || name != "gres" && slices.Contains(d.named, name)
	})
}

func (d *directing) over(r notebook.Request, given settings.Change) (notebook.Request, error) {
	// Only the GPUs in a --gres belong to an amount. Its other items are a choice of their own.
	script, flags, otherGRES := d.request, notebook.Request{}, ""
	flags.GRES = given["gres"]
	for _, layer := range []*notebook.Request{&flags, &script, &r} {
		cards, others := layer.SplitGRES()
		layer.GRES, otherGRES = cards, cmp.Or(otherGRES, others)
	}
	if given = maps.Clone(given); given["gres"] != "" {
		if given["gres"] = flags.GRES; flags.GRES == "" {
			delete(given, "gres")
		}
	}

	said, passed := settings.Between(notebook.Request{}, script), script.Args
	delete(said, "scheduler-arg")
	if dir := said["dir"]; IsRelative(dir) && r.Dir != "" {
		said["dir"] = path.Join(r.Dir, dir)
	}
	change := settings.Change{}
	for _, amount := range amounts {
		if d.names(amount) {
			r.Args = settings.WithoutOptions(r.Args, amount...)
			for _, name := range amount {
				change[name] = ""
			}
		}
	}
	maps.Copy(change, said)
	for name, text := range given {
		// Tasks and cores are set one by one, while memory and GPUs are each one choice.
		overruled := []string{name}
		if i := slices.IndexFunc(amounts[1:], func(amount []string) bool { return slices.Contains(amount, name) }); i >= 0 {
			overruled = amounts[1+i]
		}
		for _, other := range overruled {
			change[other] = given[other]
		}
		change[name], passed = text, settings.WithoutOptions(passed, overruled...)
	}
	r, err := change.Apply(r)
	r.GRES = strings.Trim(r.GRES+","+otherGRES, ",")
	// The last of an option counts. A request that is run again has the script's already.
	own := slices.DeleteFunc(slices.Clone(r.Args), func(arg string) bool { return slices.Contains(passed, arg) })
	if _, flagged := given["scheduler-arg"]; flagged {
		r.Args = slices.Concat(passed, own)
	} else {
		r.Args = slices.Concat(own, passed)
	}
	return r, err
}
