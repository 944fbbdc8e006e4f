package profileio

import (
	"cmp"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A word is one argument. Variables that are not the script's own stay in it as they were typed.
type word struct {
	text string
	// computed is set if only running a command could tell it.
	computed bool
}

func joined(words []word) string {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.text
	}
	return strings.Join(texts, " ")
}

func (r *reading) textOf(node syntax.Node) string {
	return strings.TrimSuffix(strings.TrimSpace(r.source[node.Pos().Offset():node.End().Offset()]), ";")
}

func (r *reading) wordOf(parts []syntax.WordPart) (w word) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			w.text += escaped.ReplaceAllString(part.Value, "$1")
		case *syntax.SglQuoted:
			w.text += part.Value
		case *syntax.DblQuoted:
			inner := r.wordOf(part.Parts)
			w.text, w.computed = w.text+inner.text, w.computed || inner.computed
		default:
			m := plainVariable.FindStringSubmatch(r.textOf(part))
			if m == nil {
				w.text, w.computed = w.text+r.textOf(part), true
			} else {
				w.text += cmp.Or(r.values[m[1]], m[0])
			}
		}
		// Variables that double one another would otherwise fill the memory.
		if len(w.text) > maxWord {
			return word{text: strings.ToValidUTF8(w.text[:maxWord], ""), computed: true}
		}
	}
	return w
}

const maxWord = 4096

var (
	escaped       = regexp.MustCompile(`\\(.)`)
	plainVariable = regexp.MustCompile(`^\$\{?(\w+)\}?$`)
	usedVariable  = regexp.MustCompile(`\$\{?(\w+)`)
)
