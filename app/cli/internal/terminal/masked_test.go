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

func TestAProblemsCommandIsPrintedAndIsPartOfItsHintInJSON(t *testing.T) {
	problem := session.SignInNeeded.About("k3x9", "")
	problem.Others = []session.Problem{*session.ModuleFailed.About("pandas", "")}
	require.NotContains(t, problem.Hint, "nbferry open")

	var printed, said strings.Builder
	(&Output{Stdout: &printed, Stderr: &said, JSON: true}).Fail(problem)
	require.Contains(t, said.String(), problem.Hint+" Run `nbferry open k3x9`.")
	var got struct{ Problem session.Problem }
	require.NoError(t, json.Unmarshal([]byte(printed.String()), &got))
	require.Equal(t, problem.Hint+" Run `nbferry open k3x9`.", got.Problem.Hint)
	require.Contains(t, got.Problem.Others[0].Hint, "`module spider`")
	require.NotContains(t, printed.String(), "command_hint")
}
