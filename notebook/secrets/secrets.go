// Package secrets finds the passwords and keys in what a user has typed: links, lines of shell and
// requirements. It goes by their labels and their look, so it cannot find all. It runs none of
// the text, and knows nothing of requests, jobs or where the text is shown.
package secrets

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// Hidden is shown in the place of a secret.
const Hidden = "..."

// A Secret is text[Start:End] of the text in which it was found.
type Secret struct {
	Start, End int
	Kind       Kind
	// Value is as a program gets it, without the shell's quoting.
	Value string
}

// Kind tells what gave a Secret away.
type Kind int

// The kinds of Secret.
const (
	// Login is in a link, before the @. The link means the same without it.
	Login Kind = iota
	// Certain is a secret in any text, such as a private key or the value of DB_PASSWORD.
	Certain
	// Labelled is one in a user's own lines. In a program's output, the likes of token=VALUE often are not.
	Labelled
	// Possible only looks generated.
	Possible
)

// Find returns the secrets in text, in order. None overlaps another.
func Find(text string) []Secret {
	return slices.DeleteFunc(find(text, Possible), isHidden)
}

// FindInOutput is Find for what a program has printed.
func FindInOutput(text string) []Secret {
	return slices.DeleteFunc(find(text, Certain), isHidden)
}

// IsMasked reports whether text has Hidden where a secret belongs, as when it was copied from a listing.
func IsMasked(text string) bool {
	return slices.ContainsFunc(find(text, Labelled), func(s Secret) bool { return s.Value == Hidden })
}

// pip prints stars for a password.
func isHidden(s Secret) bool { return strings.Trim(s.Value, ".*…") == "" }

func find(text string, weakest Kind) (merged []Secret) {
	labelled := byLabel
	if weakest < Labelled {
		labelled = byCertainLabel
	}
	all := slices.Concat(inLinks(text), labelled(text), byPattern(text, weakest))
	all = slices.DeleteFunc(all, func(s Secret) bool { return s.Kind > weakest })
	slices.SortStableFunc(all, func(a, b Secret) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	for _, s := range all {
		if len(merged) == 0 || merged[len(merged)-1].End <= s.Start {
			merged = append(merged, s)
			continue
		}
		last := &merged[len(merged)-1]
		if last.Kind == Possible {
			last.Kind = max(s.Kind, Certain)
		}
		if s.End > last.End {
			last.End, last.Value = s.End, text[last.Start:s.End]
		}
	}
	return merged
}

// Mask puts Hidden in the place of each secret. Every line keeps its number.
func Mask(text string) string {
	var b strings.Builder
	at := 0
	for _, s := range Find(text) {
		b.WriteString(text[at:s.Start] + Hidden + strings.Repeat("\n"+Hidden, strings.Count(text[s.Start:s.End], "\n")))
		at = s.End
	}
	return b.String() + text[at:]
}

// MaskWords is Mask for a program's arguments, where an option labels the word after it.
func MaskWords(words []string) []string {
	masked := slices.Clone(words)
	for i, word := range words {
		if masked[i] = Mask(word); i > 0 && isValueOf(words[i-1], word) {
			masked[i] = Hidden
		}
	}
	return masked
}

// shortestValue keeps the likes of TOKEN=1 from having every 1 hidden.
const shortestValue = 4

// Values returns the secrets of some texts, in each spelling that a program may print. One of several lines gives each line.
func Values(texts ...string) (values []string) {
	for _, text := range texts {
		for _, s := range Find(text) {
			// A link's user with no password is often just a name, which is in every path too.
			if s.Kind == Login && text[s.Start-1] == '/' && !isKey(s.Value) {
				continue
			}
			decoded, _ := url.PathUnescape(s.Value)
			for _, spelling := range []string{text[s.Start:s.End], s.Value, decoded, url.QueryEscape(s.Value)} {
				for line := range strings.Lines(spelling) {
					if line = strings.TrimSpace(line); len(line) >= shortestValue {
						values = append(values, line)
					}
				}
			}
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}
