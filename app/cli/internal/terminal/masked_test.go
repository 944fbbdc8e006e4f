package terminal

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

func TestJSONHidesEveryRequestsSecretsAndLeavesTheOriginalWhole(t *testing.T) {
	const line, link = "export DB_PASS=hunter2", "https://ada:hunter2@example.org/x.zip"
	request, change := notebook.Request{Setup: line, Packages: []string{link}, RequirementsText: link}, settings.Change{"setup": line}
	value := []struct {
		session.Session
		URL string
	}{{session.Session{
		Request: request, Overridden: change, Renewal: &session.Renewal{Request: request},
		Work:    &session.Work{Command: line, Arguments: []string{"--password", "hunter2"}, Given: change},
		Problem: &session.Problem{Offers: []session.Offer{{Change: change}}},
	}, "http://127.0.0.1/lab?token=0a1b"}}
	before, err := json.Marshal(value)
	require.NoError(t, err)

	var printed strings.Builder
	require.NoError(t, Result(&Output{Stdout: &printed, JSON: true}, value, ""))
	require.JSONEq(t, strings.ReplaceAll(string(before), "hunter2", "..."), printed.String())
	after, err := json.Marshal(value)
	require.NoError(t, err)
	require.JSONEq(t, string(before), string(after))
}
