package notebook

import (
	"context"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"nbferry/notebook/internal/remote"
	"nbferry/notebook/scheduler"
	"nbferry/notebook/scheduler/kinds"
)

const jobToken = "5f0c1e7a9b3d4f6081a2c3e4d5b6a7980112233445566778"

func TestStatusOfThisAndOfLaterReleases(t *testing.T) {
	const text = "version=1\r\njob=7\nnode=c1\nstep=serving\ndir=/home/a=b\nbeat=1000\nbusy=1\nidle=60\nadded-later=x\n"
	require.Equal(t, &Status{JobID: "7", Node: "c1", Step: StepServing, Dir: "/home/a=b", Silence: 5 * time.Second, Busy: true, Idle: time.Minute},
		readStatus(text, time.Unix(1005, 0)))
	require.Nil(t, readStatus("", time.Unix(1005, 0)))
	require.Nil(t, readStatus("version=2\njob=7\n", time.Unix(1005, 0)))
}

func TestTheJobsRuntimeFileIsFoundAmongOthers(t *testing.T) {
	parts := []remote.Part{
		{Name: "launched"},
		{Name: "status", Text: "version=1\nnode=c1\nstep=serving\n"},
		{Name: "runtime", Text: `{"port": 9001, "token": "` + jobToken + `"}`},
		{Name: "runtime", Text: `{"port": 8888, "token": "typed-into-a-terminal"}`},
	}
	require.Equal(t, 9001, Site{Scheduler: slurm()}.parseReport(parts, jobToken, "", time.Time{}, true).Server.Port)

	// Where a job has an agent, Jupyter's port on the node's other addresses may be a stranger's.
	parts = append(parts, remote.Part{Name: "agent.py"})
	require.Nil(t, Site{Scheduler: slurm()}.parseReport(parts, jobToken, "key", time.Time{}, true).Server)
	parts = append(parts, remote.Part{Name: "agent", Text: "0.0.0.0:4000"})
	require.Nil(t, Site{Scheduler: slurm()}.parseReport(parts, jobToken, "", time.Time{}, true).Server)
	whole := Site{Scheduler: slurm()}.parseReport(parts, jobToken, "key", time.Time{}, true)
	require.Equal(t, []int{4000, 9001}, []int{whole.Agent.Port, whole.Server.Port})
}

func TestAPathThatLooksLikeAKeyStaysWhole(t *testing.T) {
	const dir = "/home/ada/hf_QwErTyUiOpAsDfGhJkLzXcVbNm"
	status := Site{Scheduler: slurm()}.parseReport([]remote.Part{{Name: "status", Text: "version=1\ndir=" + dir + "\noutput=" + dir + "/a.out\nsubject=" + dir}}, "", "", time.Time{}, false).Status
	require.Equal(t, []string{dir, dir + "/a.out", "/home/ada/..."}, []string{status.Dir, status.Files.Output, status.Subject})
}

func TestStopCancelsEvenIfTheFolderHangs(t *testing.T) {
	var scripts []string
	site := Site{Scheduler: slurm(), Shell: func(_ context.Context, script string) (scheduler.Output, error) {
		if scripts = append(scripts, script); len(scripts) == 1 {
			return scheduler.Output{}, context.DeadlineExceeded
		}
		return scheduler.Output{}, nil
	}}
	launched, err := site.Stop(t.Context(), Tracked{Job: Job{"abcd", 1}}, "stopped")
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.True(t, launched)
	require.Contains(t, scripts[len(scripts)-1], "scancel")
}

func TestRedactHidesAnyonesToken(t *testing.T) {
	for text, want := range map[string]string{
		"GET /lab?token=abc123&x=1":                               "GET /lab?token=...&x=1",
		"/login?next=%2F%3Ftoken%3Dabc123":                        "/login?next=%2F%3Ftoken%3D...",
		"Authorization: token abc123":                             "Authorization: token ...",
		`{"token": "0a1b2c3d4e5f6a7b"}`:                           `{"token": "..."}`,
		"env: " + jobToken + ".":                                  "env: ....",
		jobToken[:9] + "\x1b[1m" + jobToken[9:]:                   "...",
		"pad_token=50256 ms/token=1.5":                            "pad_token=50256 ms/token=1.5",
		"?token=1234 JUPYTER_TOKEN=1234 a_token=0a1b2c3d4e5f6a7b": "?token=... JUPYTER_TOKEN=... a_token=...",
		"token=\x1b[1m0a1b2c3d4e5f6a7b":                           "token=...",
		"50%\r100%\r\n\x1b]0;title\a\a":                           "50%\n100%\n",
	} {
		require.Equal(t, want, Redact(text, jobToken))
	}
}

func requirePrintable(t *testing.T, text string, limit int) {
	t.Helper()
	require.LessOrEqual(t, len(text), limit)
	require.NotContains(t, text, jobToken)
	require.True(t, utf8.ValidString(text))
	require.False(t, strings.ContainsFunc(text, func(c rune) bool { return unicode.IsControl(c) && c != '\n' && c != '\t' }), text)
}

// A log is shown in parts, which may be cut anywhere, even inside the token.
func FuzzRedact(f *testing.F) {
	f.Add("http://c1:8888/?token=", "\r\n", uint(30))
	f.Add("\x1b[", "\xff", uint(3))
	f.Fuzz(func(t *testing.T, before, after string, cut uint) {
		text := before + jobToken + after
		at := int(cut % uint(len(text)))
		shown := redactPart(text, jobToken, 0, at) + redactPart(text, jobToken, at, len(text))
		requirePrintable(t, shown, 3*len(text)+6)
		for _, half := range []string{jobToken[:24], jobToken[24:]} {
			require.True(t, !strings.Contains(shown, half) || strings.Contains(PlainText(before+after), half[:4]), shown)
		}
	})
}

// A job's folder holds whatever the user's programs wrote there.
func FuzzFolder(f *testing.F) {
	const status = "version=1\njob=7\nnode=c1\nstep=serving\nbeat=99999999999\nsubject=" + jobToken
	for _, text := range shapes(f) {
		f.Add(status, strings.ReplaceAll(text, sampleToken, jobToken))
	}
	f.Add(status+strings.Repeat("é", 2000), "No matching distribution found for "+strings.Repeat("\xff", 9000))
	f.Fuzz(func(t *testing.T, status, text string) {
		parts := []remote.Part{{Name: "session", Text: "abcd 1000"}, {Name: "token", Text: jobToken}, {Name: "job", Text: "1"}, {Name: "status", Text: status}}
		for _, name := range []string{"launched", "stop", "submit.log", "output", "runtime", "host-keys", "agent"} {
			parts = append(parts, remote.Part{Name: name, Text: text})
		}
		r := Site{Scheduler: slurm()}.parseFolders(parts, map[string]bool{"abcd": true})["abcd"].Jobs[1]
		require.True(t, r.Launched)
		lines := []string{r.StopCause, r.MissingPackage()}
		if s := r.Status; s != nil {
			lines = append(lines, s.JobID, s.Node, s.Subject, s.Dir, string(s.Step), string(s.Exit))
		}
		for _, line := range lines {
			requirePrintable(t, line, 1<<10)
		}
		requirePrintable(t, r.Output, 10<<10)
		requirePrintable(t, r.SubmitLog, 10<<10)
		if r.Server != nil {
			for _, host := range r.Server.Hosts {
				require.Regexp(t, `^\w[\w.-]*$`, host)
			}
		}
	})
}

func FuzzManifest(f *testing.F) {
	f.Add(`{"version": 1, "id": "abcd", "request": {"time": "3h", "packages": ["numpy"]}}`)
	f.Add(`{"version": 1, "id": "../../x", "request": {"packages": ["--index-url=x"]}}`)
	f.Add(`{"version": 1, "id": "abcd", "attached": {"hosts": [], "port": 1, "base": "@evil.example/"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if m, ok := readManifest(text); ok {
			require.Regexp(t, `^\w+$`, m.ID)
			require.NoError(t, m.Request.Check())
			if m.Attached != nil {
				require.NotEmpty(t, m.Attached.Hosts)
				require.True(t, strings.HasPrefix(m.Request.App().URL(*m.Attached, 20000, "t"), "http://127.0.0.1:20000/"))
			}
		}
	})
}

func FuzzParts(f *testing.F) {
	f.Add("banner\n", "\nMARK end\n")
	f.Fuzz(func(t *testing.T, noise, file string) {
		script := remote.New()
		mark, _, _ := strings.Cut(strings.TrimPrefix(script.String(), "mark="), "\n")
		cutShort := noise + "\n" + mark + " output\n" + file
		_, complete := script.Parts(cutShort)
		require.False(t, complete)
		parts, complete := script.Parts(cutShort + "\n" + mark + " end\n")
		require.True(t, complete)
		require.Equal(t, []remote.Part{{Name: "output", Text: file}}, parts)
	})
}

func slurm() scheduler.Scheduler {
	kind, _ := kinds.Named("slurm")
	return kind.New(nil)
}

func TestAJobThatCouldNotWriteIsKnownByBashsWordsAlone(t *testing.T) {
	const job = "/home/student/.nbferry/sessions/bcdfgh/1"
	for log, want := range map[string]bool{
		job + "/wrapper.sh: line 56: " + job + "/output: Read-only file system\nsalloc: Job allocation 268 has been revoked.\n": true,
		job + "/wrapper.sh: line 60: srun: command not found\n":                                                                 false,
	} {
		if got := (Report{SubmitLog: log}).CouldNotWrite(); got != want {
			t.Errorf("got %t for %s", got, log)
		}
	}
}
