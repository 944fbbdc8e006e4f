package gui

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"nbferry/notebook"
)

// printable drops what only a terminal would understand from a cluster's words.
func printable(text string) string { return notebook.PlainText(text) }

// tail keeps the end of a text within a number of lines and bytes, and marks a cut.
func tail(text string, lines, size int) string {
	start := max(0, len(text)-size)
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	kept := strings.SplitAfter(text[start:], "\n")
	if kept[len(kept)-1] == "" {
		kept = kept[:len(kept)-1]
	}
	if start == 0 && len(kept) <= lines {
		return text
	}
	return "…\n" + strings.Join(kept[max(0, len(kept)-lines):], "")
}

// sentence makes a Go error read like the app's other messages.
func sentence(text string) string {
	if text == "" {
		return ""
	}
	if first, size := utf8.DecodeRuneInString(text); unicode.IsLower(first) {
		text = string(unicode.ToUpper(first)) + text[size:]
	}
	return strings.TrimSuffix(text, ".") + "."
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
