// Package expect has the checks that the tests of several of the broker's packages make.
package expect

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// Problem fails the test unless err is that problem, with its words filled in.
func Problem(t testing.TB, err error, want session.Code) session.Problem {
	t.Helper()
	p, ok := errors.AsType[*session.Problem](err)
	if !ok || p == nil || p.Code != want {
		t.Fatalf("got %#v, want the problem %s", err, want)
	}
	if strings.Contains(p.Message+p.WholeHint(), "<no value>") || !strings.Contains(p.Message, " ") || !strings.Contains(p.Hint, " ") {
		t.Errorf("%s reads %q, %q", want, p.Message, p.Hint)
	}
	return *p
}

// Changed fails the test unless the change can be made.
func Changed(t testing.TB, r notebook.Request, change settings.Change) notebook.Request {
	t.Helper()
	r, err := change.Apply(r)
	require.NoError(t, err)
	return r
}

// EveryOp fails the test unless performed has each machine.Op. They are read from the source, so that a new one is missed.
func EveryOp(t testing.TB, source string, performed func(op string) bool) {
	t.Helper()
	text, err := os.ReadFile(source)
	require.NoError(t, err)
	declared := regexp.MustCompile(`(?m)^\tOp\w+ +Op = "(.+)"`).FindAllStringSubmatch(string(text), -1)
	require.NotEmpty(t, declared)
	for _, op := range declared {
		if !performed(op[1]) {
			t.Errorf("the effect %s was never performed", op[1])
		}
	}
}
