// Package dialogue reads the text that servers send during a sign-in. They are
// free text, so each test errs on the side of asking the person. It holds no
// state, and decides nothing.
package dialogue

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	password    = regexp.MustCompile(`(?i)^\s*(\(\S+\) )?(enter (your )?)?(\S+'s |ldap |kerberos |unix |ad |domain )?password( for \S+)?\s*:\s*$`)
	change      = regexp.MustCompile(`(?i)^\s*((enter |retype )?new|\(?current\)?|old) (\w+ )?password\s*:\s*$`)
	expired     = regexp.MustCompile(`(?im)^[\s*]*(warning: |error: )?((your )?password (has |is )?expired\b|you are required to change your password|password change required)`)
	push        = regexp.MustCompile(`(?i)push|\bduo\b|approv|phone|calling|device|factor|logging you in|https?://`)
	pushed      = regexp.MustCompile(`(?i)autopushing|pushed a login request|calling your phone|default second-factor|logging you in|to authenticate, visit|(push|notification|request) (has been |was )?sent to|waiting for (your )?approval`)
	link        = regexp.MustCompile(`https?://`)
	maxStartups = regexp.MustCompile(`(?i)MaxStartups|Not allowed at this time`)
	menuEnd     = regexp.MustCompile(`(?i)option \(\d+(-\d+)?\):\s*$`)
	option      = regexp.MustCompile(`(?m)^[ \t]*(\d{1,2})[.)][ \t]+(\S.*?)[ \t\r]*$`)
	disconnect  = regexp.MustCompile(`ssh: disconnect, reason \d+: (".*")$`)
)

// WantsPassword reports whether a question asks for the account's password and nothing else.
func WantsPassword(question string) bool { return password.MatchString(question) }

// WantsNewPassword reports whether a question is part of changing a password.
func WantsNewPassword(question string) bool { return change.MatchString(question) }

// Expired reports whether a line of text says that the password has expired, not that it will.
func Expired(text string) bool { return expired.MatchString(text) }

// MayPush reports whether a message may mean a second factor that needs no typing.
func MayPush(message string) bool { return push.MatchString(message) }

// Pushed reports whether text says that a second factor has been set off. It is narrower than
// MayPush, for text that may as well be a site's notice about Duo or its help desk's phone.
func Pushed(text string) bool { return pushed.MatchString(text) }

// CannotFork reports whether text is that of a shell whose user has too many processes. bash tries for 15 seconds.
func CannotFork(text string) bool { return strings.Contains(text, ": fork: ") }

// HasLink reports whether text holds a web address.
func HasLink(text string) bool { return link.MatchString(text) }

// MaxStartups reports whether a greeting is sshd turning a connection away for now.
func MaxStartups(greeting string) bool { return maxStartups.MatchString(greeting) }

// MaxAuthTries reports whether a disconnect message says that the tries are used up.
func MaxAuthTries(message string) bool {
	return strings.Contains(strings.ToLower(message), "too many authentication failures")
}

// DisconnectMessage returns the server's disconnect message, which the SSH library gives only as an error's text.
func DisconnectMessage(err error) (string, bool) {
	match := disconnect.FindStringSubmatch(err.Error())
	if match == nil {
		return "", false
	}
	text, err := strconv.Unquote(match[1])
	return text, err == nil
}

// An Option is one entry of a menu.
type Option struct{ Label, Reply string }

// Menu returns the entries of a Duo menu at the end of text. An earlier numbered list, as in a banner, is left out.
func Menu(text string) []Option {
	if !menuEnd.MatchString(text) {
		return nil
	}
	var options []Option
	for _, match := range option.FindAllStringSubmatch(text, -1) {
		if match[1] == "1" {
			options = nil
		}
		if match[1] == strconv.Itoa(len(options)+1) {
			options = append(options, Option{Label: match[2], Reply: match[1]})
		}
	}
	return options
}

// Join puts the texts that are not blank on lines of their own.
func Join(texts ...string) string {
	var lines []string
	for _, text := range texts {
		if strings.TrimSpace(text) != "" {
			lines = append(lines, strings.TrimRight(text, "\r\n"))
		}
	}
	return strings.Join(lines, "\n")
}
