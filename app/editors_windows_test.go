package app

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"nbferry/app/internal/editors"
)

// A copy of this program that is named as VS Code's writes down its arguments.
func init() {
	if filepath.Base(os.Args[0]) == "Code.exe" {
		_ = os.WriteFile(os.Args[0]+".txt", []byte(strings.Join(os.Args[1:], "\n")), 0o600)
		os.Exit(0)
	}
}

func TestAUsersOwnInstallOfVSCodeGetsTheFolderAsText(t *testing.T) {
	home := filepath.Join(t.TempDir(), "Zoé & Léo")
	t.Setenv("USERPROFILE", home)
	t.Setenv("LocalAppData", filepath.Join(home, "Local"))
	t.Setenv("AppData", filepath.Join(home, "Roaming"))
	t.Setenv(homeVariable, "")
	self, err := os.Executable()
	require.NoError(t, err)
	program, err := os.ReadFile(self)
	require.NoError(t, err)
	code := filepath.Join(home, "Local", "Programs", "Microsoft VS Code", "Code.exe")
	require.NoError(t, os.MkdirAll(filepath.Dir(code), 0o700))
	require.NoError(t, os.WriteFile(code, program, 0o700))

	a, err := New()
	require.NoError(t, err)
	computer, target := a.Editors(), editors.Target{Alias: "nbferry-thesis"}
	computer.AccountHome, computer.Path = home, ""
	plan, err := computer.Plan(t.Context(), "", target)
	require.NoError(t, err)
	require.NoError(t, computer.AddLine(plan.Config))
	require.NoError(t, computer.Open(plan.Editor, target, `/p/thèse 1.0 %PATH% & "x"`))
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		got, _ := os.ReadFile(code + ".txt")
		require.Equal(t, "--folder-uri\nvscode-remote://ssh-remote+nbferry-thesis/p/th%C3%A8se%201.0%20%25PATH%25%20%26%20%22x%22", string(got))
		// That is possible once it has ended.
		require.NoError(t, os.Remove(code))
	}, time.Minute, 20*time.Millisecond)

	// The uninstaller knows its own program in the real Host blocks.
	require.NoError(t, computer.RemoveLineOf(self))
	require.NoFileExists(t, plan.Config)
	require.NoFileExists(t, computer.HostsFile())
}
