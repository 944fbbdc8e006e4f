package profileio

import (
	"cmp"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"nbferry/app/internal/settings"
	"nbferry/notebook/scheduler"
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

// A placeholder such as <account> would be two redirections to a shell, so it is marked with these.
const placeholderOpen, placeholderClose = "‹", "›"

var (
	dashes = strings.NewReplacer("‐", "-", "‑", "-", "‒", "-", "–", "-", "—", "-", "―", "-", "−", "-", "\u00ad", "")
	// A page that joins two hyphens into one dash does so before a long option's name.
	longDash     = regexp.MustCompile(`(?m)(^|[ \t])(?:[‒–—―−]-?|-[‒–—―−])([a-z][a-z][a-z‐‑–-]*|x11)(=|[ \t]|$)`)
	doubleQuoted = regexp.MustCompile(`[“”„″«] ?([^“”″»\n]*?) ?[“”″»]`)
	singleQuoted = regexp.MustCompile(`(^|[\s=])[‘’]([^‘’\n]*)[‘’]`)
	prompt       = regexp.MustCompile(`(?m)^[ \t]*(?:\(\S+\) )?(?:\[[^\]\n]*@[^\]\n]*\] ?[$%]|[\w.-]+@[\w.:~/-]+ ?[$%]|[$%])[ \t]+`)
	placeholder  = regexp.MustCompile(`<[\pL][\pL\d _:-]*>`)
	// colourOrFence matches what is copied along from a terminal or a chat: ANSI colours, and a Markdown code fence.
	colourOrFence = regexp.MustCompile("\x1b\\[[0-9;]*m|(?m)^[ \t]*```\\w*[ \t]*$")
	// After a backslash, a stray space would end the command.
	spaceAfterBackslash = regexp.MustCompile(`\\[ \t]+\n`)
)

// undoTypography undoes what a web page does to a command. It keeps the lines where they are.
func undoTypography(text string) string {
	s := settings.PlainSpaces(text)
	// Two options in a row share the space between them.
	for range 2 {
		s = longDash.ReplaceAllString(s, "$1--$2$3")
	}
	s = doubleQuoted.ReplaceAllString(dashes.Replace(s), `"$1"`)
	s = singleQuoted.ReplaceAllString(s, "$1'$2'")
	s = spaceAfterBackslash.ReplaceAllString(prompt.ReplaceAllString(s, ""), "\\\n")
	return placeholder.ReplaceAllStringFunc(s, func(name string) string {
		return placeholderOpen + strings.ReplaceAll(name[1:len(name)-1], " ", "_") + placeholderClose
	})
}

func asTyped(text string) string {
	return strings.NewReplacer(placeholderOpen, "<", placeholderClose, ">").Replace(text)
}
