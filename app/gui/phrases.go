package gui

import (
	"slices"
	"strings"

	"nbferry/app/internal/i18n"
)

const dot = " · "

func say(id i18n.ID) string { return i18n.Text("gui." + id) }

func sayWith(id i18n.ID, args i18n.Args) string { return i18n.With("gui."+id, args) }

// sayOf fills a message whose one place is {{.Value}}.
func sayOf(id i18n.ID, value string) string { return sayWith(id, i18n.Args{"Value": value}) }

// sayIf is sayOf, or nothing where there is no value.
func sayIf(id i18n.ID, value string) string {
	if value == "" {
		return ""
	}
	return sayOf(id, value)
}

func sayCount(id i18n.ID, n int) string { return i18n.Count("gui."+id, n) }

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
