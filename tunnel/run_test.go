package tunnel_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
	"nbferry/tunnel"
)

func TestRunGivesExactlyTheScriptsAnswer(t *testing.T) {
	l := plainLaptop(t, "MaxSessions 1").withKey()
	conn := l.connect()
	var every []byte
	for b := range 256 {
		every = append(every, byte(b))
	}
	for script, want := range map[string]tunnel.Result{
		"":                                   {},
		"printf out; printf err >&2; exit 7": {Stdout: []byte("out"), Stderr: []byte("err"), Exit: 7},
		`for i in {0..255}; do printf "\\x$(printf %x $i)"; done`: {Stdout: every},
		"printf %s 'é\\n\r\xff%s\t!'":                             {Stdout: []byte("é\\n\r\xff%s\t!")},
		"cat; read -r line; echo $?":                              {Stdout: []byte("1\n")},
		"cd /; export LEFT=1; set -e; exec >&- 2>&-; false":       {Exit: 1},
		"echo ${LEFT-}$PWD":                                       {Stdout: []byte(l.user.Home + "\n")},
		"type -t module":                                          {Stdout: []byte("function\n")},
		"exec echo last":                                          {Stdout: []byte("last\n")},
		"sleep 600 & echo quick":                                  {Stdout: []byte("quick\n")},
	} {
		got, err := conn.Run(t.Context(), script)
		require.NoError(t, err, script)
		require.Equal(t, string(want.Stdout), string(got.Stdout), script)
		require.Equal(t, string(want.Stderr), string(got.Stderr), script)
		require.Equal(t, want.Exit, got.Exit, script)
	}
	got, err := conn.Run(t.Context(), "if 'never closed")
	require.NoError(t, err)
	require.NotZero(t, got.Exit)

	var callers sync.WaitGroup
	for i := range 20 {
		callers.Go(func() {
			got, err := conn.Run(t.Context(), fmt.Sprint("printf ", i))
			assert.NoError(t, err)
			assert.Equal(t, fmt.Sprint(i), string(got.Stdout))
		})
	}
	callers.Wait()
	l.logged(1, "Starting session")
}

func TestEveryLoginShellWithUnrulyStartUpFiles(t *testing.T) {
	t.Parallel()
	const posix = "echo Welcome; echo 'Quota: 99%' >&2; printf 'Press Enter'; read -r reply; sleep 0.25\n"
	for shell, files := range map[testbed.Shell]map[string]string{
		testbed.Bash: {".bashrc": posix},
		testbed.Zsh:  {".zshenv": posix},
		testbed.Tcsh: {".cshrc": "echo Welcome\nset reply = $<\nsleep 0.25\n"},
		testbed.Fish: {".config/fish/config.fish": "echo Welcome; head -n 1; sleep 0.25\n"},
	} {
		t.Run(string(shell), func(t *testing.T) {
			l := newLaptop(t, testbed.UserOptions{Shell: shell}, testbed.SSHDOptions{}).withKey()
			for name, text := range files {
				l.user.WriteFile(t, name, text)
			}
			l.user.WriteFile(t, ".bash_profile", posix+"cat; export SITE=here\n")
			result, err := l.connect().Run(t.Context(), `echo "$SITE $(type -t module)"`)
			require.NoError(t, err)
			require.Equal(t, "here function\n", string(result.Stdout))
			require.Empty(t, result.Stderr)
		})
	}
}

func TestProfileCannotSpoilTheShell(t *testing.T) {
	l := plainLaptop(t).withKey()
	for _, profile := range []string{
		"set -euo pipefail",
		"set -xv; set -C; IFS=:",
		"readonly TMOUT=0.2; export TMOUT",
		"exec zsh -l",
		"exit 0",
		"shopt -s expand_aliases; alias printf=false read=false; cat() { :; }",
		"trap 'echo noise' DEBUG ERR EXIT",
		"(while echo noise; do sleep 0.05; done) &",
		"exec >/dev/null 2>&1 </dev/null",
		"PATH=/nowhere",
		"export LC_ALL=C.UTF-8; set -o posix",
	} {
		l.user.WriteFile(t, ".bash_profile", profile+"\n")
		conn := l.connect()
		first := run(t, conn, "echo $$")
		if strings.Contains(profile, "TMOUT") {
			time.Sleep(400 * time.Millisecond) // idle for longer than TMOUT
		}
		result, err := conn.Run(t.Context(), `false; echo "é$UNSET $$"`)
		require.NoError(t, err, profile)
		require.Equal(t, "é "+first+"\n", string(result.Stdout), profile)
		if strings.HasSuffix(profile, "&") {
			// It shares the session's stderr, and may print just as the script runs.
			result.Stderr = bytes.ReplaceAll(result.Stderr, []byte("noise\n"), nil)
		}
		require.Empty(t, result.Stderr, profile)
		conn.Close()
	}
}

func TestSlowStartUpOutlastsAnImpatientCaller(t *testing.T) {
	l := plainLaptop(t).withKey()
	l.user.WriteFile(t, ".bash_profile", "until [ -e go ]; do sleep 0.05; done\n")
	conn := l.connect()
	ctx, stop := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer stop()
	_, err := conn.Run(ctx, "touch ran")
	require.ErrorIs(t, err, context.DeadlineExceeded)
	l.user.WriteFile(t, "go", "")
	require.Equal(t, "go", run(t, conn, "ls go ran 2>/dev/null; true"))
	l.logged(1, "Starting session")
}

func TestShellThatNeverStartsSaysWhy(t *testing.T) {
	l := plainLaptop(t, "ForceCommand echo This account is for file transfer only.").withKey()
	_, err := l.connect().Run(t.Context(), "true")
	require.Equal(t, "This account is for file transfer only.", requireKind(t, tunnel.NoShell, err).Detail)

	l.sshd.Configure(testbed.SSHDOptions{})
	l.sshd.Restart()
	l.user.WriteFile(t, ".bash_profile", "sleep 600\n")
	l.opts.Timing.Shell = 200 * time.Millisecond
	_, err = l.connect().Run(t.Context(), "true")
	require.ErrorContains(t, new(requireKind(t, tunnel.NoShell, err)), "start-up files did not finish")
}

func TestAbandonedScriptIsKilledAndSpoilsNothing(t *testing.T) {
	l := plainLaptop(t, "MaxSessions 1").withKey()
	l.opts.Timing.Run = time.Second
	conn := l.connect()
	run(t, conn, "true")

	_, err := conn.Run(t.Context(), "sleep 601")
	require.ErrorIs(t, new(requireKind(t, tunnel.NoShell, err)), context.DeadlineExceeded)

	ctx, stop := context.WithTimeout(t.Context(), testbed.Patience)
	defer stop()
	failed := make(chan error, 1)
	go func() {
		_, err := conn.Run(ctx, "setsid sleep 603 >/dev/null 2>&1 & until [[ $(ps -o sid= $!) -eq $! ]]; do :; done; sleep 602 & : >begun; while :; do echo noise; sleep 0.01; done")
		failed <- err
	}()
	testbed.Eventually(t, "the script to begin", func() bool { return exists(l.user.Path("begun")) })
	stop()
	requireKind(t, tunnel.Cancelled, <-failed)

	ctx, stop = context.WithTimeout(t.Context(), testbed.Patience)
	defer stop()
	// The end of a flood races with the next answer.
	for range 25 {
		result, err := conn.Run(ctx, "yes")
		require.ErrorContains(t, new(requireKind(t, tunnel.OutputTooLarge, err)), "more than 4 MB")
		require.Len(t, result.Stdout, 4<<20)
		require.Equal(t, "clean", run(t, conn, "echo clean"))
	}
	l.logged(1, "Starting session")
	conn.Close()
	require.ErrorIs(t, new(requireKind(t, tunnel.Lost, conn.Err())), net.ErrClosed)
	_, err = conn.Run(t.Context(), "true")
	requireKind(t, tunnel.Lost, err)
	testbed.Eventually(t, "only the detached process to be left", func() bool {
		return l.site.Root(t, testbed.Login, "ps -o stat=,args= -u "+l.user.Name+" | sed '/^Z/d; s/^[^ ]* *//'") == "sleep 603"
	})
}

func TestKilledShellIsReplaced(t *testing.T) {
	conn := plainLaptop(t, "MaxSessions 1").withKey().connect()
	_, err := conn.Run(t.Context(), "kill -KILL $$; sleep 600")
	requireKind(t, tunnel.NoShell, err)
	require.Equal(t, "again", run(t, conn, "echo again"))
}

func TestLargeScriptIsInNoArgumentOrFile(t *testing.T) {
	l := plainLaptop(t).withKey()
	l.user.WriteFile(t, ".bash_profile", "export TMPDIR=$HOME\n")
	l.user.FillHome(t)
	conn := l.connect()
	const size = 1_500_000
	script := fmt.Sprintf("token=hush-hush; data='%s'\n", strings.Repeat("é'\\''\n", size/7)) +
		`echo "$(printf %s "$data" | wc -c)"
		for p in $(pgrep -u "$USER"); do cat /proc/$p/cmdline /proc/$p/environ; ls -l /proc/$p/fd; done 2>/dev/null; true`
	count, processes, _ := strings.Cut(run(t, conn, script), "\n")
	require.Equal(t, fmt.Sprint(size/7*4), count)
	require.Contains(t, processes, "bash")
	require.NotContains(t, processes, "hush-hush")
	require.NotContains(t, processes, "sh-thd")

	for _, script := range []string{strings.Repeat("#", 2<<20), "echo \x00"} {
		_, err := conn.Run(t.Context(), script)
		require.ErrorContains(t, new(requireKind(t, tunnel.ScriptRefused, err)), "NUL byte or is larger")
	}
}
