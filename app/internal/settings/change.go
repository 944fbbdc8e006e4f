package settings

import (
	"slices"
	"strings"

	"nbferry/notebook"
	"nbferry/notebook/wording"
)

// A Change gives new text for some of a Request's Fields, by their names. Empty text clears one.
type Change map[string]string

// Between returns the change that makes from into to.
func Between(from, to notebook.Request) Change {
	change := Change{}
	for _, field := range Fields {
		if text := field.Get(to); text != field.Get(from) {
			change[field.Name] = text
		}
	}
	return change
}

// conflictingArgs are the options, other than Fields, that Slurm refuses together with a Field.
var conflictingArgs = map[string]string{"mem": "mem-per-gpu", "mem-per-cpu": "mem-per-gpu", "cpus-per-task": "cpus-per-gpu"}

// WithoutOptions returns args less those that set one of the named options.
func WithoutOptions(args []string, names ...string) (kept []string) {
	for _, arg := range args {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(arg+"=", "--"+name+"=") }) {
			kept = append(kept, arg)
		}
	}
	return kept
}

// Apply returns r with each text in the place of what r had, and without what that field excludes.
func (c Change) Apply(r notebook.Request) (notebook.Request, error) {
	for _, field := range Fields {
		text, ok := c[field.Name]
		if !ok {
			continue
		}
		if err := field.Set(&r, text); err != nil {
			return r, wording.Errorf("--%s: %w", field.Name, err)
		}
		if other, ok := FieldNamed(field.Excludes); ok && text != "" && c[other.Name] == "" {
			_ = other.Set(&r, "")
		}
		if option, ok := conflictingArgs[field.Name]; ok && text != "" {
			r.Args = WithoutOptions(r.Args, option)
		}
	}
	return r, r.Check()
}
