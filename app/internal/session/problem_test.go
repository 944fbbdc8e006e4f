package session

import (
	"errors"
	"strings"
	"testing"
)

func wantProblem(t testing.TB, err error, want Code) Problem {
	t.Helper()
	p, ok := errors.AsType[*Problem](err)
	if !ok || p == nil || p.Code != want {
		t.Fatalf("got %#v, want the problem %s", err, want)
	}
	if strings.Contains(p.Message+p.WholeHint(), "<no value>") || !strings.Contains(p.Message, " ") || !strings.Contains(p.Hint, " ") {
		t.Errorf("%s reads %q, %q", want, p.Message, p.Hint)
	}
	return *p
}
