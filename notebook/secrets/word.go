package secrets

import (
	"regexp"
	"slices"
	"strings"
)

// A word is a value as bash reads it. The text need not be a whole script, or a valid one, so no parser can be used.
type word struct {
	// start and end leave out the quotes around the whole of it, and after does not.
	start, end, after int
	quoted            bool
	// value is without quoting, and literal also without variables and commands.
	value, literal string
}

const reference = `\$(?:[A-Za-z_]\w*|\d\b|\{[^{}\n]*\}|\((?:[^()\n]|\([^()\n]*\))*\))|` + "`[^`\n]*`"

var (
	leadingReference = regexp.MustCompile(`^(?:` + reference + `)`)
	allReferences    = regexp.MustCompile(`^(?:["']|` + reference + `)*$`)
	nextInList       = regexp.MustCompile(`^,(?:\w+=|\s|$)`)
)

func onlyReferences(text string) bool { return allReferences.MatchString(text) }

// longestWord bounds the work on a text that is all labels and open quotes. A key in a variable is shorter.
const longestWord = 8192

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
	outer := openQuote(text[max(0, at-1024):at])
	var value, literal strings.Builder
	var quote byte
	i, closed := at, 0
	for ; i < len(text); i++ {
		c, rest := text[i], text[i:]
		expands := quote != '\'' && (quote != 0 || outer != '\'')
		if quote == 0 && (c == outer && outer != 0 || strings.IndexByte(stops, c) >= 0 || c == ',' && nextInList.MatchString(rest) || c == '}' && closed == i) {
			break
		}
		if expands && (c == '$' || c == '`') {
			if name := leadingReference.FindString(rest); name != "" {
				value.WriteString(name)
				i += len(name) - 1
				continue
			}
		}
		switch {
		case quote == 0 && (strings.HasPrefix(rest, `$'`) || strings.HasPrefix(rest, `\"`) && outer == '"'):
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
	if w.quoted = closed == i && i-at >= 2 && (text[at] == '\'' || text[at] == '"'); w.quoted {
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
		case quote == 0 && (c == '\'' || c == '"'):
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
	// A key in base64 may begin with a slash.
	isPath := pathStart.MatchString(w.value) && (w.value[0] != '/' || kind == Possible || !slices.ContainsFunc(strings.Split(w.value, "/"), LooksRandom))
	switch {
	case strings.Trim(w.literal, ":/ ") == "" || isPath || switchValue.MatchString(w.value) || keyFile.MatchString(w.value):
		return false
	case kind == Possible:
		return keyLetters.MatchString(w.value) && slices.ContainsFunc(strings.FieldsFunc(w.value, func(c rune) bool { return strings.ContainsRune("/._-", c) }), isKey)
	}
	return true
}
