package scheduler

import (
	"maps"
	"slices"
	"strings"

	"nbferry/notebook/wording"
)

// A Kind is one scheduler, or the lack of one, as settings and detection know it.
type Kind struct {
	// Name is the value of a cluster's scheduler setting.
	Name string
	// Options are the ways in which its sites differ.
	Options []Option
	// Unused names the parts of a request that mean nothing to it, by Slurm's spelling.
	Unused []string
	// Local is set where jobs run on the host that was signed in to, for as long as they like.
	Local bool
	// New passes over the options of other kinds.
	New func(Options) Scheduler

	// detect is bash that succeeds where the scheduler is. It may print OPTION=VALUE lines.
	detect string
}

// An Option is a setting of one Kind. The first of its Choices holds where nothing says otherwise.
type Option struct {
	Name    string
	Choices []string
}

// Options map the Name of an Option to one of its Choices.
type Options map[string]string

// Kinds returns them in the order in which they are looked for. The last is the one with no scheduler.
func Kinds() []Kind { return []Kind{slurmKind, lsfKind, plainKind} }

// KindNamed finds one of Kinds. The empty name is the first's.
func KindNamed(name string) (Kind, bool) {
	i := slices.IndexFunc(Kinds(), func(k Kind) bool { return k.Name == name || name == "" })
	return Kinds()[max(i, 0)], i >= 0
}

// ParseOptions reads NAME=VALUE words, whatever their case, for any of Kinds.
func ParseOptions(text string) (Options, error) {
	known := map[string][]string{}
	for _, kind := range Kinds() {
		for _, option := range kind.Options {
			known[option.Name] = option.Choices
		}
	}
	options := Options{}
	for word := range strings.FieldsSeq(strings.ToLower(text)) {
		name, value, _ := strings.Cut(word, "=")
		if known[name] == nil {
			return nil, wording.Errorf("%.40q is not a scheduler option; they are %s", name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
		if !slices.Contains(known[name], value) {
			return nil, wording.Errorf("the scheduler option %s is one of %s", name, strings.Join(known[name], ", "))
		}
		options[name] = value
	}
	return options, nil
}
