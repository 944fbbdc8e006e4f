package profileio

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// withReplacements has U+FFFD for the bytes that are not UTF-8, which neither the shell parser nor JSON can carry.
func withReplacements(text string) string { return strings.ToValidUTF8(text, string(utf8.RuneError)) }

// garbled reports whether text has such a byte, or its replacement.
func garbled(text string) bool { return strings.ContainsRune(text, utf8.RuneError) }

// checkEncoding is for text that goes into the request.
func (r *scriptReader) checkEncoding(line int, text string) {
	if r.notUTF8 == nil && garbled(text) {
		r.notUTF8 = settings.AtLine(line, settings.ErrNotUTF8)
	}
}

// withReplacementsInComments is withReplacements for a file that is run. A replacement
// outside a comment would change what the file does, so there it is an error.
func withReplacementsInComments(file, text string) (string, error) {
	if utf8.ValidString(text) {
		return text, nil
	}
	text = withReplacements(text)
	code := []byte(text)
	for _, span := range commentsIn(file, text) {
		if span[0] > 0 || !strings.HasPrefix(text, "#!") {
			clear(code[span[0]:span[1]])
		}
	}
	if at := bytes.IndexRune(code, utf8.RuneError); at >= 0 {
		return "", settings.AtLine(1+strings.Count(text[:at], "\n"), settings.ErrNotUTF8)
	}
	return text, nil
}

// stringOrComment follows Python's rules, which are near enough for R, Julia and Perl.
var stringOrComment = regexp.MustCompile(`(?s)"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^\\"])*"|'(?:\\.|[^\\'])*'|#[^\n]*`)

// commentsIn returns where each comment begins and ends.
func commentsIn(file, text string) (spans [][]int) {
	script, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
	if err != nil || kindOf(file) != notebook.WorkScript {
		return slices.DeleteFunc(stringOrComment.FindAllStringIndex(text, -1), func(span []int) bool { return text[span[0]] != '#' })
	}
	syntax.Walk(script, func(node syntax.Node) bool {
		if _, ok := node.(*syntax.Comment); ok {
			spans = append(spans, []int{int(node.Pos().Offset()), min(int(node.End().Offset()), len(text))})
		}
		return true
	})
	return spans
}
