package profileio

import (
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"nbferry/app/internal/settings"
	"nbferry/notebook/scheduler"
	"nbferry/notebook/scheduler/kinds"
)

// dialectKinds are the schedulers whose options can be read. A script may be written for any of them, whatever the cluster has.
var dialectKinds = slices.DeleteFunc(kinds.All(), func(k scheduler.Kind) bool { return k.Dialect == nil })

// findKind returns the first scheduler whose dialect matches.
func findKind(matches func(*scheduler.Dialect) bool) (scheduler.Kind, bool) {
	i := slices.IndexFunc(dialectKinds, func(k scheduler.Kind) bool { return matches(k.Dialect) })
	return dialectKinds[max(i, 0)], i >= 0
}

func fromEachDialect(part func(*scheduler.Dialect) []string) (all []string) {
	for _, kind := range dialectKinds {
		all = append(all, part(kind.Dialect)...)
	}
	return all
}

var (
	directiveNames = strings.Join(fromEachDialect(func(d *scheduler.Dialect) []string { return []string{d.Directive} }), "|")
	// The replacement character may be a no-break space of another encoding, and must not make the line a comment.
	directive = regexp.MustCompile(`^[ \t]*#(` + directiveNames + `)([ \t]+\S.*|\x{FFFD}.*)`)
	// These look like directives, but are an unsupported scheduler's or are disabled by a typo.
	falseDirective = regexp.MustCompile(`(?i)^[ \t]*#(?:[ \t!]*(?:` + directiveNames + `)|PBS|\$)[ \t]*-`)

	coresVariables = strings.Join(fromEachDialect(func(d *scheduler.Dialect) []string { return strings.Fields(d.CoresVariable) }), "|")
	// redundantExport matches what the job sets by itself.
	redundantExport = regexp.MustCompile(`^export\s+(?:OMP_NUM_THREADS="?\$\{?(?:` + coresVariables + `)(?::-\d+)?\}?"?|XDG_RUNTIME_DIR=\S*)$`)
	// jobFolder matches a path that depends on a scheduler's variable.
	jobFolder = regexp.MustCompile(strings.Join(fromEachDialect(func(d *scheduler.Dialect) []string { return d.FolderVariables }), "|"))
)

// kindOfDirective takes the first group of a match of directive.
func kindOfDirective(name string) scheduler.Kind {
	kind, _ := findKind(func(d *scheduler.Dialect) bool { return d.Directive == name })
	return kind
}

// draft is a scriptReader as a scheduler.Draft.
type draft struct{ *scriptReader }

func (d draft) Resources() *scheduler.Resources { return &d.request.Resources }

func (d draft) Set(field string, value scheduler.Word, typed string) bool {
	return d.set(field, value, typed)
}

func (d draft) SetName(name string) bool {
	valid := settings.CheckName(name) == nil && !strings.ContainsAny(name, "$"+placeholderOpen)
	if valid {
		d.name = name
	}
	return valid
}

func (d draft) Export(variable, value string) bool {
	valid := plainVariable.MatchString("$" + variable)
	if valid {
		d.keepAsSetup("export "+variable+"="+shellescape.Quote(value), "")
	}
	return valid
}

func (d draft) Remark(why scheduler.Verdict, typed string) { d.remark(Why(why), typed) }
