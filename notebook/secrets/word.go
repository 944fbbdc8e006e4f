package secrets

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A word is a value as bash reads it. The text need not be a whole script, or a valid one, so no parser can be used.
type word struct {
	// start and end leave out the quotes around the whole of it, and after does not.
	start, end, after int
	// value is without quoting, and literal also without variables and commands.
	value, literal string
}

const reference = `\$(?:[A-Za-z_]\w*|\d\b|\{[^{}\n]*\}|\((?:[^()\n]|\([^()\n]*\))*\))|` + "`[^`\n]*`"

var (
	leadingReference = regexp.MustCompile(`^(?:` + reference + `)`)
	anyReference     = regexp.MustCompile(reference)
	allReferences    = regexp.MustCompile(`^(?:["']|` + reference + `)*$`)
	nextInList       = regexp.MustCompile(`^,(?:\w+=|\s|$)`)
)

func onlyReferences(text string) bool { return allReferences.MatchString(text) }

// These bound the work on a text that is all labels and open quotes or brackets. A key in a variable is shorter
// than the first, and a command that fetches one is shorter than the second.
const longestWord, longestPart = 8192, 512

// readWord reads the word at an offset. It ends with the quotes, query or braces that it is in.
func readWord(text string, at int, inQuery, inBraces bool) word {
	stops := " \t\r\n;&|<>)"
	if inQuery {
		stops += "#"
	}
	if inBraces {
		stops = "}\n"
	}
	text = text[:min(len(text), at+longestWord)]
	outer := openQuote(text[max(0, at-longestPart):at])
	// Quotes inside quotes, as in "{\"password\": \"x\"}".
	if inner, _, found := strings.Cut(strings.TrimPrefix(text[at:], `\"`), `\"`); found && strings.HasPrefix(text[at:], `\"`) {
		w := word{start: at + 2, end: at + 2 + len(inner), after: at + 4 + len(inner), value: inner}
		w.literal = anyReference.ReplaceAllString(inner, "")
		return w
	}
	var value, literal strings.Builder
	var quote byte
	i, closed := at, 0
	for ; i < len(text); i++ {
		c, rest := text[i], text[i:]
		// Inside quotes, one of the other kind may be the end of an inner pair.
		closes := outer != 0 && (c == outer || i > at && (c == '"' || c == '\''))
		if quote == 0 && (closes || strings.IndexByte(stops, c) >= 0 || c == ',' && nextInList.MatchString(rest) || c == '}' && closed == i) {
			break
		}
		if quote != '\'' && (c == '$' || c == '`') {
			if name := leadingReference.FindString(rest[:min(len(rest), longestPart)]); name != "" {
				value.WriteString(name)
				i += len(name) - 1
				continue
			}
		}
		switch {
		case quote == 0 && strings.HasPrefix(rest, `$'`):
			continue
		case quote != 0 && c == quote:
			if quote = 0; closed == 0 {
				closed = i + 1
			}
			continue
		case quote == 0 && (c == '\'' || c == '"') && strings.IndexByte(rest[1:], c) >= 0:
			quote = c
			continue
		case c == '\\' && len(rest) > 1 && quote != '\'' && (quote == 0 || strings.IndexByte("\"$`\\", rest[1]) >= 0):
			i++
		}
		value.WriteByte(text[i])
		literal.WriteByte(text[i])
	}
	w := word{start: at, end: i, after: i, value: value.String(), literal: literal.String()}
	if closed == i && i-at >= 2 && (text[at] == '\'' || text[at] == '"') {
		w.start, w.end = at+1, i-1
	}
	return w
}

// openQuote is the quote that is still open at the end of a text's last line, or 0.
func openQuote(text string) (quote byte) {
	text = text[strings.LastIndexByte(text, '\n')+1:]
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quote != '\'':
			i++
		case c == quote:
			quote = 0
		// An apostrophe in a comment opens nothing.
		case quote == 0 && (c == '"' || c == '\'' && (i == 0 || !unicode.IsLetter(rune(text[i-1])))):
			quote = c
		}
	}
	return quote
}

var (
	switchValue = regexp.MustCompile(`(?i)^(?:true|false|yes|no|on|off|none|null|auto|0)$`)
	pathStart   = regexp.MustCompile(`^(?:~[\w.-]*|\.\.?|` + reference + `)?/[\w.$~{} /-]*$`)
	keyFile     = regexp.MustCompile(`^\S*\.(?:pem|key|crt|p12|json|txt|ya?ml|toml|env|cfg|conf|ini|keytab|lic)$|^\w+://`)
	keyLetters  = regexp.MustCompile(`^[\w+/.-]+=*$`)
)

// isSecret tells whether a word is what its label suggests, or only says where that is kept.
func (w word) isSecret(kind Kind) bool {
	// A password may begin with a slash, and so may a key in base64.
	parts := strings.Split(w.value, "/")
	isPath := pathStart.MatchString(w.value) && (parts[0] != "" || kind == Possible || len(parts) > 2 && !slices.ContainsFunc(parts, LooksRandom))
	switch {
	case strings.Trim(w.literal, ":/ ") == "" || isPath || switchValue.MatchString(w.value) || keyFile.MatchString(w.value):
		return false
	case kind == Possible:
		return keyLetters.MatchString(w.value) && slices.ContainsFunc(strings.FieldsFunc(w.value, func(c rune) bool { return strings.ContainsRune("/._-", c) }), isKey)
	}
	return true
}
