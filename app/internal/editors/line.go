package editors

import (
	"bytes"
	"regexp"
	"slices"
)

// Line is the same on every computer, so it needs no quotes, and does no harm in a config that several share: ssh skips a file
// that is missing. A whole path would be misread by older versions of Windows's ssh, by Git's, and in quotes by VSCodium.
const Line = "Include ~/.ssh/" + hostsName

var (
	// ownLine also finds it after the user has indented it, added a comment, or typed it in their own way.
	ownLine = regexp.MustCompile(`(?im)^[ \t]*include[ \t=]+"?(~/\.ssh/)?nbferry\.conf"?(?:[ \t]+#[^\r\n]*)?[ \t]*(\r*\n|\z)`)
	// section begins the part of a config in which a line holds for some hosts only.
	section = regexp.MustCompile(`(?im)^[ \t]*(host|match)[ \t=]`)
	// Windows's ssh skips this mark, but only at the very start.
	utf8Mark = []byte("\uFEFF")
)

func splitMark(text []byte) (mark, rest []byte) {
	rest = bytes.TrimPrefix(text, utf8Mark)
	return text[:len(text)-len(rest)], rest
}

// hasLine reports whether the line is there, and holds for every host.
func hasLine(text []byte) bool {
	_, text = splitMark(text)
	line, limit := ownLine.FindIndex(text), section.FindIndex(text)
	return line != nil && (limit == nil || line[0] < limit[0])
}

func withoutLine(text []byte) []byte {
	mark, rest := splitMark(text)
	return slices.Concat(mark, ownLine.ReplaceAll(rest, nil))
}

// withLine puts it first, where it also comes before whatever another Include brings in.
func withLine(text []byte) []byte {
	mark, rest := splitMark(withoutLine(text))
	ending := "\n"
	if first, _, _ := bytes.Cut(rest, []byte("\n")); bytes.HasSuffix(first, []byte("\r")) {
		ending = "\r\n"
	}
	return slices.Concat(mark, []byte(Line+ending), rest)
}
