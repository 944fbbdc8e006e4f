package secrets

import (
	"regexp"
	"slices"
	"strings"
)

// These are the words of a name, such as DB_PASS or apiKey, that tell what its value is.
var (
	passwordWord = regexp.MustCompile(`^(?:.*(?:password|passwd|passphrase|passcode|secret|apikey|accesskey)|(?:db|pg|ssh|sql|mysql|admin|root|user|my)?(?:pass|pwd|pw)|passe|mdp)\d*$`)
	keyWord      = regexp.MustCompile(`^(?:.*token|key|secrets|credentials?|creds|auth|authorization|pat|jwt|cookie|sig|signature)\d*$`)
	// A last word for something about a secret, or for something that only looks generated.
	aboutWord = regexp.MustCompile(`^(?:file(?:name)?|path|dir|folder|home|url|uri|host|server|endpoint|port|sock|id|uuid|name|user(?:name)?|type|mode|method|` +
		`format|size|len(?:gth)?|count|limit|timeout|ttl|stdin|env|var|command|cmd|helper|provider|backend|` +
		`commit|rev(?:ision)?|ref|egg|subdirectory|branch|tag|version|sha\d*|md5|hash|digest|checksum|seed|model|run)$`)
	// An earlier word that makes it a switch or an amount.
	switchWord = regexp.MustCompile(`^(?:no|use|ask|skip|disable|enable|require|max|min|num|n|per)$`)
	// Another kind of token, key or pass.
	otherKind = regexp.MustCompile(`^(?:(?:eos|bos|pad|unk|sep|cls|mask|next|stop|first|last) token|(?:public|pub|host|sort|foreign|partition|cache|label|index) key|` +
		`(?:first|second|last|single|multi|one|two|forward|backward|low|high) pass)\d*$`)
	nameWord = regexp.MustCompile(`[A-Z]+[a-z]*\d*|[a-z]+\d*|\d+`)
)

func wordsOf(name string) []string {
	return strings.Fields(strings.ToLower(strings.Join(nameWord.FindAllString(name, -1), " ")))
}

func namesASecret(word string) bool {
	return passwordWord.MatchString(word) || keyWord.MatchString(word)
}

// isAmount holds for a number whose name only begins like a secret's, as in TOKEN_BUDGET=4096.
func isAmount(name, value string) bool {
	words := wordsOf(strings.TrimRight(name, "0123456789"))
	return strings.Trim(value, "0123456789.") == "" && len(words) > 0 && !namesASecret(words[len(words)-1])
}

// kindOf is what a value is that has this name. ok is false where the name says that it is no secret.
func kindOf(name string) (kind Kind, ok bool) {
	words := wordsOf(name)
	if len(words) == 0 || aboutWord.MatchString(words[len(words)-1]) && !slices.Contains(words, "for") || name == "PWD" {
		return 0, false
	}
	switch at := slices.IndexFunc(words, namesASecret); {
	case at < 0 || name == "key" || name == "--key":
		return Possible, true
	case at > 0 && switchWord.MatchString(words[at-1]) && !strings.HasSuffix(words[at], "password"),
		at > 0 && otherKind.MatchString(words[at-1]+" "+words[at]),
		at > 1 && slices.Contains(words[:at], "disable"):
		return Possible, true
	case name == strings.ToUpper(name) && len(name) > len("PASS") && slices.ContainsFunc(words, passwordWord.MatchString):
		return Certain, true
	}
	return Labelled, true
}

// label matches NAME=, NAME = , "NAME": and ${NAME:-, and --NAME or `set NAME` with a space.
var label = regexp.MustCompile(`(-*[A-Za-z_][\w.-]*)(?:\\?['"]\]?)?(:[-=]|=| += +|: +|:)|(?:(--[A-Za-z][\w-]*)|(?:\bset|\bsetenv|\bconfig)[ \t]+([A-Za-z_][\w.-]*))([ \t]+)`)

// lastOfValue follows a value after a colon. Where more words follow, the line is prose.
var lastOfValue = regexp.MustCompile(`^[ \t]*(?:$|[\r\n"',}#])`)

// keyStart spares most values that have an ordinary name from being read.
var keyStart = regexp.MustCompile(`^['"]?[\w+/.-]{20,}=*(?:$|[^\w+/.=-])`)

func byLabel(text string) (found []Secret) {
	// A secret may hold what looks like a label.
	past := 0
	for _, m := range label.FindAllStringSubmatchIndex(text, -1) {
		if m[0] < past {
			continue
		}
		if s, ok := afterLabel(text, m); ok {
			found, past = append(found, s), s.End
		}
	}
	return found
}

// afterLabel returns the value after one match of label, if that is a secret.
func afterLabel(text string, m []int) (_ Secret, ok bool) {
	name, separator := text[max(m[2], m[6], m[8]):max(m[3], m[7], m[9])], text[max(m[4], m[10]):m[1]]
	before, first := text[max(0, m[0]-1):m[0]], text[m[1]:min(len(text), m[1]+1)]
	// A host's port, a pinned version, and the next option.
	if separator == ":" && !strings.ContainsAny(first, `"'\`) || first == "=" || m[10] >= 0 && first == "-" {
		return Secret{}, false
	}
	kind, ok := kindOf(name)
	inQuery, isDefault := before == "?" || before == "&", before == "{" && (separator == ":-" || separator == ":=")
	switch {
	case !ok:
		return Secret{}, false
	case inQuery && (name == "key" || kind == Labelled) && inLink(text[max(0, m[0]-longestPart):m[0]]):
		kind = Certain
	case separator[0] == ':' && kind == Certain:
		kind = Labelled
	case kind == Possible && !keyStart.MatchString(text[m[1]:min(len(text), m[1]+longestPart)]):
		return Secret{}, false
	}
	w := readWord(text, m[1], inQuery, isDefault)
	isProse := separator[0] == ':' && !isDefault && !lastOfValue.MatchString(text[w.after:min(len(text), w.after+longestPart)])
	return Secret{w.start, w.end, kind, w.value}, !isProse && !isAmount(name, w.value) && w.isSecret(kind)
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
	return ok && !isAmount(option, argument) && word{value: argument, literal: argument}.isSecret(kind)
}
