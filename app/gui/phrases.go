package gui

import (
	"slices"
	"strings"

	"nbferry/app/internal/words"
)

const dot = " · "

func say(id words.ID) string { return words.Text("gui." + id) }

func sayWith(id words.ID, args words.Args) string { return words.With("gui."+id, args) }

// sayOf fills a message whose one place is {{.Value}}.
func sayOf(id words.ID, value string) string { return sayWith(id, words.Args{"Value": value}) }

// sayIf is sayOf, or nothing where there is no value.
func sayIf(id words.ID, value string) string {
	if value == "" {
		return ""
	}
	return sayOf(id, value)
}

func sayCount(id words.ID, n int) string { return words.Count("gui."+id, n) }

// join leaves out the parts that are empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

func either(holds bool, text, otherwise string) string {
	if holds {
		return text
	}
	return otherwise
}
