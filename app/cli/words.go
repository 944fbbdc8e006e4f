package cli

import (
	"errors"
	"slices"
	"strings"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// say returns the message cli.KEY, with its places given as pairs of name and value.
func say(key string, pairs ...string) string { return i18n.With(i18n.ID("cli."+key), argsOf(pairs)) }

func problem(code session.Code, pairs ...string) *session.Problem {
	return session.NewProblem(code, argsOf(pairs), "")
}

func argsOf(pairs []string) i18n.Args {
	args := i18n.Args{}
	for i := 1; i < len(pairs); i += 2 {
		args[pairs[i-1]] = pairs[i]
	}
	return args
}

func problemOf(err error) *session.Problem {
	if p, ok := errors.AsType[*session.Problem](err); ok {
		return p
	}
	return &session.Problem{Code: "failed", Message: err.Error()}
}

func misuse(key string, pairs ...string) error {
	return usageError{errors.New(say("usage."+key, pairs...))}
}

func isOneOf(reply, key string) bool {
	return slices.Contains(strings.Fields(say(key)), strings.ToLower(strings.TrimSpace(reply)))
}

// header is the first row of a table. The message has a bar between its columns.
func header(key string) []string { return strings.Split(say(key), "|") }
