package secrets

import (
	"regexp"
	"slices"
	"strings"
)

// A login ends at the last @ before the path. One with a slash does not work, and so is sure to be in an error message.
var login = regexp.MustCompile(`://(?:([^\s/:"<>\[]*)(?::([^\s/]*))?|([\w.%+-]+):((?:[^\s/\d$@]|\d+[a-zA-Z])[^\s/@]*/[^\s@]*))@`)

// A host's port with a query, or two links in a list.
var notAPassword = regexp.MustCompile(`^(?:localhost|[^:]*\.[^:]*):\d+[?#,;"']|://`)

func inLinks(text string) (found []Secret) {
	for _, m := range login.FindAllStringSubmatchIndex(text, -1) {
		found = append(found, inLogin(text, m)...)
	}
	return found
}

// inLogin returns the secrets in one match of login.
func inLogin(text string, m []int) (found []Secret) {
	user, password := m[2:4], m[4:6]
	if user[0] < 0 {
		user, password = m[6:8], m[8:10]
	}
	// As in docker://ubuntu:24.04@sha256:DIGEST.
	if strings.HasPrefix(text[m[1]:], "sha256:") || password[0] >= 0 && notAPassword.MatchString(text[user[0]:password[1]]) {
		return nil
	}
	add := func(span []int) {
		if value := text[span[0]:span[1]]; !onlyReferences(value) {
			found = append(found, Secret{span[0], span[1], Login, value})
		}
	}
	// A token may stand in the user's place. Elsewhere than on the web, as in ssh://git@host, that is a name.
	name, scheme := text[user[0]:user[1]], strings.ToLower(text[max(0, m[0]-len("https")):m[0]])
	onWeb := strings.HasSuffix(strings.TrimSuffix(scheme, "s"), "http")
	if isKey(name) || onWeb && password[0] == password[1] && name != "git" && !strings.ContainsAny(name, "?#") {
		add(user)
	}
	if password[0] >= 0 {
		add(password)
	}
	return found
}

// WithoutLogins takes the user and the password out of each link that has a secret there.
func WithoutLogins(text string) string {
	for _, m := range slices.Backward(login.FindAllStringSubmatchIndex(text, -1)) {
		if inLogin(text, m) != nil {
			text = text[:m[0]] + "://" + text[m[1]:]
		}
	}
	return text
}
