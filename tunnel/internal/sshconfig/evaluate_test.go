package sshconfig

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const config = `# A comment
Include conf.d/*.conf
Host uni !uni-old uni-*
	HostName=%h.example.org
	user  "first last"  # a comment
	Port = 2222
	IdentityFile ~/.ssh/%r@%h
	IdentitiesOnly yes
	ProxyJump me@gate:2200
Host uni-old
	ProxyCommand nc -X 5 %h %p
	PreferredAuthentications password,gssapi-with-mic,publickey
	PubkeyAuthentication no
Match originalhost uni-gpu user "first last"
	CertificateFile ~/.ssh/gpu-cert.pub
	UserKnownHostsFile ~/.ssh/one "~/.ssh/and two"
Match final host *.example.org
	HostKeyAlias example
	StrictHostKeyChecking accept-new
Match !host *.example.org
	IdentityAgent ~/.ssh/agent
Host *
	User everyone
	IdentityFile ~/.ssh/fallback
	HashKnownHosts no
	ControlPath ~/.ssh/master-%C
`

func homeWith(t testing.TB, text string) Env {
	t.Helper()
	env := Env{Home: t.TempDir()}
	included := filepath.Join(env.Home, ".ssh", "conf.d")
	require.NoError(t, os.MkdirAll(included, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(included, "gate.conf"), []byte("Host gate\n HostName 192.0.2.9\n"), 0o600))
	require.NoError(t, os.WriteFile(env.configFile(), []byte(text), 0o600))
	return env
}

// Where OpenSSH is missing, the files mean what they would mean to it.
func TestOwnReaderAgreesWithOpenSSH(t *testing.T) {
	if windows {
		t.Skip("Windows's ssh looks for included files in the account's own home, whatever HOME says")
	}
	for name, text := range map[string]string{"LF": config, "CR LF": strings.ReplaceAll(config, "\n", "\r\n")} {
		t.Run(name, func(t *testing.T) {
			own := homeWith(t, text)
			openSSH := Env{Home: own.Home, Path: os.Getenv("PATH")}
			require.NotEmpty(t, openSSH.lookPath("ssh"), "this test needs OpenSSH's client")
			for _, q := range []Query{{Host: "uni"}, {Host: "uni-gpu"}, {Host: "uni-old"}, {Host: "gate"}, {Host: "Other", User: "me", Port: 23, Jump: "gate"}} {
				want, err := Route(t.Context(), openSSH, q)
				require.NoError(t, err)
				got, err := Route(t.Context(), own, q)
				require.NoError(t, err)
				for _, route := range [][]Host{want, got} {
					for i := range route {
						// Builds of OpenSSH differ in these defaults.
						route[i].GlobalKnownHosts = nil
						// Since 9.6 the jump host goes into %C.
						if route[i].jump != "" {
							route[i].ControlPath = strings.TrimRight(route[i].ControlPath, "0123456789abcdef")
						}
					}
				}
				require.Equal(t, want, got)
			}
		})
	}
}

func TestAProgramThatTheConfigLeavesRunningDoesNotSpoilIt(t *testing.T) {
	if windows {
		t.Skip("the config's command is for a POSIX shell")
	}
	t.Parallel()
	// It holds ssh's stderr open until the test's home is removed.
	env := homeWith(t, "Match exec \"while test -d $HOME; do sleep 0.1; done &\"\n  User ada\n")
	env.Path = os.Getenv("PATH")
	ssh, err := exec.LookPath("ssh")
	require.NoError(t, err)
	found, err := askOpenSSH(t.Context(), env, ssh, Query{Host: "login.cluster.test"})
	require.NoError(t, err)
	require.Equal(t, "ada", found.first("user"))
}

func TestTheSSHOfGitForWindowsIsPassedOver(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"ssh", "ssh.exe"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o700))
	}
	require.NotEmpty(t, Env{Path: dir}.lookPath("ssh"))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "msys-2.0.dll"), nil, 0o600))
	require.Empty(t, Env{Path: dir}.lookPath("ssh"))
}

func TestAliasesLeaveOutPatterns(t *testing.T) {
	require.Equal(t, []string{"gate", "uni", "uni-old"}, Aliases(homeWith(t, "\ufeff"+config+"Include config\n")))
}

func FuzzConfig(f *testing.F) {
	f.Add(config)
	f.Add("Host *\nProxyJump uni\n")
	f.Add("Port\nUser \"open\nMatch\n")
	f.Fuzz(func(t *testing.T, text string) {
		// An Include could name any file of this machine.
		env := homeWith(t, strings.ReplaceAll(strings.ToLower(text), "include", "x"))
		if route, err := Route(t.Context(), env, Query{Host: "uni"}); err == nil {
			require.NotEmpty(t, route)
			require.False(t, slices.ContainsFunc(route, func(h Host) bool { return h.Port < 1 || h.Port > 65535 }))
		}
	})
}

func TestAPathWithASpaceNeedsQuotes(t *testing.T) {
	_, err := Route(t.Context(), homeWith(t, `IdentityFile C:\Users\Zoé L\key`), Query{Host: "uni"})
	require.ErrorContains(t, err, `put C:\Users\Zoé L\key in double quotes`)
}

func TestAWholePathToWindowsSSHIsAJump(t *testing.T) {
	for command, want := range map[string]string{
		`C:\Windows\System32\OpenSSH\ssh.exe`: "gate", `C:\Program Files\OpenSSH\SSH.EXE`: "gate", `"C:\Program Files\OpenSSH\ssh.exe"`: "gate",
		`C:\tools\wrapper.exe C:\OpenSSH\ssh.exe`: "",
	} {
		require.Equal(t, want, jumpOf(Host{Name: "uni", Port: 22, ProxyCommand: command + " -W uni:22 gate"}), command)
	}
}
