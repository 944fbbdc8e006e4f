package profileio

import (
	"regexp"
	"strings"

	"nbferry/app/internal/settings"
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
