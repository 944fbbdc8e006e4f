package notebook

import (
	"regexp"
	"strings"
	"unicode"
)

var (
	// A token in a URL, in a header or in a runtime file, whoever's it is.
	anyToken = regexp.MustCompile(`(?i)(?:token(?:=|%3D)|authorization: *(?:token|bearer) +|"token": *")(?:\x1b\[[\d;]*m)*([\w%~+-][\w.%~+-]*)`)
	// What training prints, such as pad_token=50256 and ms/token=12.3, is no secret.
	figure  = regexp.MustCompile(`^[_/]token=\d{1,6}(\.\d*)?$`)
	escapes = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\))`)
)

// Redact hides tokens in text from the cluster, and leaves only what is safe to
// print. All such text passes through here. token may be empty.
func Redact(text, token string) string { return redactPart(text, token, 0, len(text)) }

// redactPart redacts text[from:to]. The rest is there so that a token cut by either edge is recognised.
func redactPart(text, token string, from, to int) string {
	secret := make([]bool, len(text))
	hide := func(start, end int) {
		for i := start; i < end; i++ {
			secret[i] = true
		}
	}
	for _, m := range anyToken.FindAllStringSubmatchIndex(text, -1) {
		if !figure.MatchString(text[max(0, m[0]-1):m[1]]) {
			hide(m[2], m[3])
		}
	}
	for at := 0; token != ""; at += len(token) {
		next := strings.Index(text[at:], token)
		if next < 0 {
			break
		}
		at += next
		hide(at, at+len(token))
	}
	var b strings.Builder
	for i := from; i < to; i++ {
		switch {
		case !secret[i]:
			b.WriteByte(text[i])
		case i == from || !secret[i-1]:
			b.WriteString("...")
		}
	}
	clean := PlainText(b.String())
	if token != "" {
		// Colour codes may have split it.
		clean = strings.ReplaceAll(clean, token, "...")
	}
	return clean
}

// PlainText drops colour codes and control characters, and ends lines with LF alone.
func PlainText(text string) string {
	text = strings.ReplaceAll(escapes.ReplaceAllString(text, ""), "\r\n", "\n")
	return strings.Map(func(c rune) rune {
		switch {
		case c == '\r':
			return '\n'
		case unicode.IsControl(c) && c != '\n' && c != '\t':
			return -1
		}
		return c
	}, text)
}

func oneLine(text string) string {
	line, _, _ := strings.Cut(PlainText(text), "\n")
	return strings.ToValidUTF8(line[:min(len(line), 1024)], "")
}

// lastLines is as much of the end of a log as belongs under a problem.
func lastLines(text, token string) string {
	const lines, bytes = 20, 3000
	part := redactPart(text, token, max(0, len(text)-bytes), len(text))
	all := strings.FieldsFunc(part, func(c rune) bool { return c == '\n' })
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}
