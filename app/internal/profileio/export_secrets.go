package profileio

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"nbferry/notebook/secrets"
)

// withoutSecrets takes the logins out of links, and drops the commands that hold any other secret.
// What only looks like one stays. Each gets a remark.
func (a *anonymiser) withoutSecrets(text string) string {
	// A block of shell may not be empty, so the second has a command that does nothing for each that is dropped.
	var kept, padded []string
	for _, command := range commandsOf(text) {
		plain := secrets.WithoutLogins(command)
		found := secrets.Find(plain)
		if slices.ContainsFunc(found, func(s secrets.Secret) bool { return s.Kind != secrets.Possible }) {
			a.remark(Secret, secrets.Mask(plain))
			padded = append(padded, ":")
			continue
		}
		if plain != command {
			a.remark(Secret, secrets.Mask(command))
		}
		if len(found) > 0 {
			a.remark(MaybeSecret, plain)
		}
		kept, padded = append(kept, plain), append(padded, plain)
	}
	if shorter, longer := strings.Join(kept, "\n"), strings.Join(padded, "\n"); isShell(shorter) || !isShell(longer) {
		return shorter
	}
	return strings.Join(padded, "\n")
}

// commandsOf splits text into lines, but not after a backslash or inside a secret: half a command could do harm.
func commandsOf(text string) (commands []string) {
	found, start := secrets.Find(text), 0
	for at, c := range text {
		// A private key's first and last lines are next to it.
		inSecret := func(s secrets.Secret) bool {
			return s.Start <= at && at < s.End || at == s.Start-1 && strings.HasSuffix(text[:at], "-----") || at == s.End && strings.HasPrefix(text[at+1:], "-----END")
		}
		if c == '\n' && !strings.HasSuffix(text[:at], `\`) && !slices.ContainsFunc(found, inSecret) {
			commands, start = append(commands, text[start:at]), at+1
		}
	}
	return append(commands, text[start:])
}

func isShell(text string) bool {
	_, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	return err == nil
}
