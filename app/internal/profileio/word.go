package profileio

import (
	"cmp"
	"regexp"
	"strings"

	"nbferry/notebook/scheduler"

	"mvdan.cc/sh/v3/syntax"
)

func joined(words []scheduler.Word) string {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.Text
	}
	return strings.Join(texts, " ")
}

func (r *scriptReader) textOf(node syntax.Node) string {
	return strings.TrimSuffix(strings.TrimSpace(r.source[node.Pos().Offset():node.End().Offset()]), ";")
}

func (r *scriptReader) wordOf(parts []syntax.WordPart) (w scheduler.Word) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			w.Text += escaped.ReplaceAllString(part.Value, "$1")
		case *syntax.SglQuoted:
			w.Text += part.Value
		case *syntax.DblQuoted:
			inner := r.wordOf(part.Parts)
			w.Text, w.Computed = w.Text+inner.Text, w.Computed || inner.Computed
		default:
			m := plainVariable.FindStringSubmatch(r.textOf(part))
			if m == nil {
				w.Text, w.Computed = w.Text+r.textOf(part), true
			} else {
				w.Text += cmp.Or(r.values[m[1]], m[0])
			}
		}
		// Variables that double one another would otherwise fill the memory.
		if len(w.Text) > maxWord {
			return scheduler.Word{Text: strings.ToValidUTF8(w.Text[:maxWord], ""), Computed: true}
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
