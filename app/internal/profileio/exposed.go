package profileio

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"nbferry/notebook/secrets"
)

// builtins start no process, so their arguments are in no process list.
var builtins = strings.Fields(": . [ alias cd echo eval false printf read set source test true")

// ExposingLine is the number of the first set-up line that gives a program a secret as an argument, or 0.
func ExposingLine(setup string) (line int) {
	found := slices.DeleteFunc(secrets.Find(setup), func(s secrets.Secret) bool { return s.Kind == secrets.Possible })
	if len(found) == 0 {
		return 0
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(setup), "")
	if err != nil {
		return 0
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && line == 0 && len(call.Args) > 1 && !slices.Contains(builtins, call.Args[0].Lit()) {
			from, to := int(call.Args[1].Pos().Offset()), int(call.End().Offset())
			if at := slices.IndexFunc(found, func(s secrets.Secret) bool { return from <= s.Start && s.Start < to }); at >= 0 {
				line = 1 + strings.Count(setup[:found[at].Start], "\n")
			}
		}
		return line == 0
	})
	return line
}
