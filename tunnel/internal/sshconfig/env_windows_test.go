package sshconfig

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/tunnel/internal/link"
)

// The lines are as Windows's OpenSSH prints them: it joins its home folder to the rest with a slash.
func TestThePathsThatOpenSSHPrintsAreWhole(t *testing.T) {
	t.Setenv("ProgramData", `C:\Program Data`)
	s := parseDump(strings.ReplaceAll(`identityfile ~/.ssh/ma clé
identityfile /c/Users/Zoé L/git
identityfile /D:/keys/sftp
identityfile %d\.ssh\other
globalknownhostsfile __PROGRAMDATA__\ssh/ssh_known_hosts __PROGRAMDATA__\ssh/ssh_known_hosts2
userknownhostsfile C:\Users\Zoé L/.ssh/known_hosts C:\Users\Zoé L/.ssh/known_hosts2 \\server\my share\hosts /dev/null
`, "\n", "\r\n"))
	h, err := s.host(Env{Home: `C:\Users\Zoé L`}, Query{Host: "uni"})
	require.NoError(t, err)
	require.Equal(t, []string{`C:\Users\Zoé L\.ssh\ma clé`, `c:\Users\Zoé L\git`, `D:\keys\sftp`, `C:\Users\Zoé L\.ssh\other`}, h.IdentityFiles)
	require.Equal(t, []string{`C:\Program Data\ssh\ssh_known_hosts`, `C:\Program Data\ssh\ssh_known_hosts2`}, h.GlobalKnownHosts)
	require.Equal(t, []string{`C:\Users\Zoé L\.ssh\known_hosts`, `C:\Users\Zoé L\.ssh\known_hosts2`, `\\server\my share\hosts`, "NUL"}, h.UserKnownHosts)
}

func TestOpenSSHsAgentAndPageantAreAskedUnlessAnotherIsNamed(t *testing.T) {
	const other = `\\.\pipe\other`
	gitBash := filepath.Join(t.TempDir(), "agent.412")
	require.NoError(t, os.WriteFile(gitBash, []byte("!<socket >"), 0o600))
	t.Setenv("SSH_AUTH_SOCK", "the broker's own")
	require.Len(t, link.SystemAgents(), 2)
	for socket, want := range map[string][]string{"": link.SystemAgents(), gitBash: link.SystemAgents(), "/tmp/ssh-gone/agent.1": link.SystemAgents(), other: {other}} {
		env := Env{AuthSock: socket}
		require.Equal(t, want, expander{env: env}.agents(""), socket)
		require.Empty(t, expander{env: env}.agents("none"))
		passedOn := slices.ContainsFunc(env.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "SSH_AUTH_SOCK=") })
		require.Equal(t, socket == other, passedOn, socket)
	}
}
