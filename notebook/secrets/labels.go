package secrets

import (
	"regexp"
	"slices"
	"strings"
)

// These are the words of a name, such as DB_PASS or apiKey, that tell what its value is.
var (
	passwordWord = regexp.MustCompile(`^(?:.*(?:password|passwd|passphrase|secret|apikey|accesskey)|(?:db|pg|ssh|sql|mysql|admin|root|user|my)?(?:pass|pwd|pw))\d*$`)
	keyWord      = regexp.MustCompile(`^(?:.*token|key|secrets|credentials?|creds|auth|authorization|pat|jwt|cookie|sig|signature)\d*$`)
	// A last word for something about a secret, or for something that only looks generated.
	aboutWord = regexp.MustCompile(`^(?:file(?:name)?|path|dir|folder|home|url|uri|host|server|endpoint|port|sock|id|uuid|name|user(?:name)?|type|mode|method|` +
		`format|size|len(?:gth)?|count|limit|timeout|ttl|stdin|env|var|command|cmd|helper|provider|backend|` +
		`commit|rev(?:ision)?|ref|egg|subdirectory|branch|tag|version|sha\d*|md5|hash|digest|checksum|seed|model|run)$`)
	// An earlier word that makes it a switch, or another kind of token, key or pass.
	otherWord = regexp.MustCompile(`^(?:no|use|ask|skip|disable|enable|require|max|min|num|n|per|eos|bos|pad|unk|sep|cls|mask|next|stop|` +
		`public|pub|host|sort|primary|foreign|partition|cache|label|index|first|second|last|single|multi|one|two|forward|backward|low|high)$`)
	nameWord = regexp.MustCompile(`[A-Z]+[a-z]*\d*|[a-z]+\d*|\d+`)
)

// kindOf is what a value is that has this name. ok is false where the name says that it is no secret.
func kindOf(name string) (kind Kind, ok bool) {
	words := nameWord.FindAllString(name, -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	if len(words) == 0 || aboutWord.MatchString(words[len(words)-1]) || name == "PWD" {
		return 0, false
	}
	switch at := slices.IndexFunc(words, func(word string) bool { return passwordWord.MatchString(word) || keyWord.MatchString(word) }); {
	case at < 0 || name == "key" || name == "--key":
		return Possible, true
	case at > 0 && otherWord.MatchString(words[at-1]) && !strings.HasSuffix(words[at], "password"),
		at > 1 && slices.Contains(words[:at], "disable"):
		return Possible, true
	case name == strings.ToUpper(name) && len(name) > len("PASS") && slices.ContainsFunc(words, passwordWord.MatchString):
		return Certain, true
	}
	return Labelled, true
}

// label matches NAME=, NAME = , "NAME": and ${NAME:-, and --NAME or `set NAME` with a space.
var label = regexp.MustCompile(`(-*[A-Za-z_][\w.-]*)(?:['"]\]?)?(:[-=]|=| += +|: +|:)|(?:(--[A-Za-z][\w-]*)|(?:\bset|\bsetenv|\bconfig)[ \t]+([A-Za-z_][\w.-]*))([ \t]+)`)

// lastOfValue follows a value after a colon. Where more words follow, the line is prose.
var lastOfValue = regexp.MustCompile(`^[ \t]*(?:$|[\r\n"',}#])`)

func byLabel(text string) (found []Secret) {
	// A secret may hold what looks like a label.
	past := 0
	for _, m := range label.FindAllStringSubmatchIndex(text, -1) {
		name := text[max(m[2], m[6], m[8]):max(m[3], m[7], m[9])]
		kind, ok := kindOf(name)
		if !ok || m[0] < past {
			continue
		}
		separator, before := text[max(m[4], m[10]):m[1]], text[max(0, m[0]-1):m[0]]
		inQuery := before == "?" || before == "&"
		w := readWord(text, m[1], inQuery, before == "{" && len(separator) == 2 && separator[0] == ':')
		switch {
		case separator == ":" && !w.quoted, separator[0] == ':' && before != "{" && !lastOfValue.MatchString(text[w.after:min(len(text), w.after+80)]),
			m[10] >= 0 && strings.HasPrefix(w.value, "-"), strings.HasPrefix(w.value, "=") && !w.quoted:
			continue
		case separator[0] == ':' && kind == Certain:
			kind = Labelled
		case inQuery && (name == "key" || kind == Labelled) && inLink(text[max(0, m[0]-longestWord):m[0]]):
			kind = Certain
		}
		if w.isSecret(kind) {
			found, past = append(found, Secret{w.start, w.end, kind, w.value}), w.end
		}
	}
	return found
}

// inLink reports whether a text ends inside a link.
func inLink(text string) bool {
	return strings.Contains(text[strings.LastIndexAny(text, " \n")+1:], "://")
}

var certainHints = []string{"PASS", "PW", "SECRET", "KEY", "?"}

// byCertainLabel reads only the lines that could hold such a label. A job's output is long, and full of others.
func byCertainLabel(text string) (found []Secret) {
	at := 0
	for line := range strings.Lines(text) {
		if containsAny(line, certainHints) {
			for _, s := range byLabel(line) {
				s.Start, s.End = s.Start+at, s.End+at
				found = append(found, s)
			}
		}
		at += len(line)
	}
	return found
}

// isValueOf reports whether an argument is a secret by the option before it.
func isValueOf(option, argument string) bool {
	if !strings.HasPrefix(option, "--") || strings.Contains(option, "=") || strings.HasPrefix(argument, "-") {
		return false
	}
	kind, ok := kindOf(option)
	return ok && word{value: argument, literal: argument}.isSecret(kind)
}
