package secrets

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A pattern finds a secret that no name labels. That is its group, or with no group the word that follows it.
type pattern struct {
	kind Kind
	// hints are in lower case. A text that has none of them is spared the expression.
	hints      string
	expression *regexp.Regexp
}

var patterns = []pattern{
	{Certain, "authorization", regexp.MustCompile(`(?i)authorization['"]?[:=] *['"]?(?:bearer|basic|token|apikey|api-key) +([^\s"'$\x1b][^\s"'\\\x1b]*)`)},
	{Certain, "private", regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s*([^\s-][\s\S]*?)\s*(?:-----END|$)`)},
	{Certain, "hooks.slack", regexp.MustCompile(`hooks\.slack\.com/services/([\w/]+)`)},
	{Certain, "/t/", regexp.MustCompile(`://\S+/t/(\w\w-[\da-f-]{36})\b`)},
	{Certain, "_proxy=", regexp.MustCompile(`(?i)_proxy=['"]?[^\s:/'"]+:([^\s/$][^\s/]*)@`)},
	{Labelled, "bearer", regexp.MustCompile(`\bBearer +`)},
	{Labelled, "curl", regexp.MustCompile(`\bcurl\b(?:[^\n|;]|\\\n)*?\s(?:-[a-zA-Z]*[uU] *|--(?:proxy-)?user[ =])['"]?[^\s:'"]*:`)},
	{Labelled, "mysql mariadb", regexp.MustCompile(`\b(?:mysql|mariadb)[\w-]* (?:[^\n|;]*? )?-p`)},
	{Labelled, "sshpass login twine", regexp.MustCompile(`\b(?:sshpass|(?:docker|podman|apptainer|singularity|oras|az)\b[^\n|;]*? login|twine upload) (?:[^\n|;]*? )??-p *`)},
	{Labelled, "login", regexp.MustCompile(`\b(?:wandb|huggingface-cli|hf auth|vault) +login +(?:--(?:relogin|cloud|verify|host[ =]\S+) +)*`)},
	{Labelled, "password", regexp.MustCompile(`(?m)(?:\b(?:machine|login) +\S+\s+|^[ \t]*)password +`)},
	{Labelled, "stdin kinit with-token", regexp.MustCompile(`\b(?:echo(?: -n)?|printf(?: ['"]?%s['"]?)?) +['"]?([^\s'"$][^\n'"|]*?)['"]? *\|[^\n|]*(?:-stdin|\bkinit|--with-token)\b`)},
	{Possible, "login", regexp.MustCompile(`\blogin +`)},
}

const namePart = `(?:[A-Z]?[a-z]+|[A-Z]+|\d+){0,4}`

// Services begin their keys with a mark of their own.
var (
	keyMarks  = strings.Fields("hf_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gldt- sk- sk_live_ gsk_ xoxb- xoxp- pypi- nvapi- AKIA ASIA AIza eyJ")
	markedKey = regexp.MustCompile(`\b(?:` + strings.Join(keyMarks, "|") + `)([\w-]{16,}(?:\.[\w-]{16,})*)`)
	// wordsOnly is the rest of a name, such as hf_llama3_70b_finetune or sk-learn_RandomForest.
	wordsOnly = regexp.MustCompile(`^[a-z]+$|^` + namePart + `(?:[_-]` + namePart + `)+$`)
)

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func byPattern(text string, weakest Kind) (found []Secret) {
	lower := strings.ToLower(text)
	for _, p := range patterns {
		if p.kind > weakest || !containsAny(lower, strings.Fields(p.hints)) {
			continue
		}
		for _, m := range p.expression.FindAllStringSubmatchIndex(text, -1) {
			if len(m) > 2 {
				found = append(found, Secret{m[2], m[3], p.kind, text[m[2]:m[3]]})
			} else if w := readWord(text, m[1], false, false); w.isSecret(p.kind) && !strings.HasPrefix(w.value, "-") {
				found = append(found, Secret{w.start, w.end, p.kind, w.value})
			}
		}
	}
	if containsAny(text, keyMarks) {
		for _, m := range markedKey.FindAllStringSubmatchIndex(text, -1) {
			// Any JSON in base64 begins with eyJ. A signed token has dots.
			if key := text[m[0]:m[1]]; !wordsOnly.MatchString(text[m[2]:m[3]]) && (!strings.HasPrefix(key, "eyJ") || strings.Contains(key, ".")) {
				found = append(found, Secret{m[0], m[1], Certain, key})
			}
		}
	}
	return found
}

// Names change between letters and digits too: getElementsByClassName, 512_lr1e-4_bs32_seed1.
var identifier = regexp.MustCompile(`^[a-z]*(?:[A-Z][a-z]{2,}|[A-Z][a-z][A-Z][a-z]{2,})+$|^(?:[a-z\d]{1,11}[_.-])+[a-z\d]{0,11}$`)

// LooksRandom tells a generated key from a word, a name or a number: it is long, and keeps
// changing between small letters, capitals and digits.
func LooksRandom(value string) bool {
	const shortest, fewestChanges = 16, 5
	changes, last := 0, -1
	for _, c := range value {
		if class := slices.Index([]bool{unicode.IsLower(c), unicode.IsUpper(c), unicode.IsDigit(c)}, true); class >= 0 {
			if last >= 0 && class != last {
				changes++
			}
			last = class
		}
	}
	return len(value) >= shortest && changes >= fewestChanges && !identifier.MatchString(value)
}

// isKey asks more than LooksRandom, for a value that nothing else speaks against.
func isKey(value string) bool { return len(value) >= 20 && LooksRandom(value) }
