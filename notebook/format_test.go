//go:build linux

package notebook_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/notebook"
	"nbferry/notebook/apps"
	"nbferry/notebook/scheduler"
)

// keptHome is a copy of the home folder in testdata/formats/1, which the login node's scripts read.
type keptHome struct {
	notebook.Site
	t   *testing.T
	dir string
}

const keptNotebook, keptBatch, keptAttached = "fh3fzc", "vcdz5m", "m62rd4"

func newKeptHome(t *testing.T) keptHome {
	h := keptHome{t: t, dir: t.TempDir()}
	require.NoError(t, os.CopyFS(h.dir, os.DirFS("../testdata/formats/1/home")))
	followed := strings.ReplaceAll(h.read(keptBatch, "1/followed"), "/home/student", h.dir)
	require.NoError(t, os.WriteFile(h.path(keptBatch, "1/followed"), []byte(followed), 0o600))
	h.Site = notebook.Site{Scheduler: slurm(), Shell: func(ctx context.Context, script string) (scheduler.Output, error) {
		return runScript(ctx, []string{"env", "-u", "XDG_CACHE_HOME", "-u", "PIP_CACHE_DIR", "HOME=" + h.dir, "bash", "-c", `eval "$(cat)"`}, script)
	}}
	return h
}

func (h keptHome) path(id, name string) string {
	return filepath.Join(h.dir, ".nbferry/sessions", id, name)
}

func (h keptHome) read(id, name string) string {
	text, err := os.ReadFile(h.path(id, name))
	require.NoError(h.t, err)
	return string(text)
}

// wasReadWhole checks that value has all that a file of JSON has.
func wasReadWhole[T any](t *testing.T, file string, value T) {
	t.Helper()
	again, err := json.Marshal(value)
	require.NoError(t, err)
	// The job also writes what is empty.
	file = strings.NewReplacer(`"gpus":[],`, "", `"out_of_memory":false,`, "").Replace(file)
	require.JSONEq(t, file, `{"version":1,`+string(again[1:]))
}

func TestSessionsOfFormat1AreFoundWhole(t *testing.T) {
	h := newKeptHome(t)
	const century = 100 * 365 * 24 * time.Hour
	found, _, err := h.Discover(t.Context(), century)
	require.NoError(t, err)
	require.Len(t, found, 1, "the others are closed")
	require.Equal(t, keptNotebook, found[0].ID)

	require.NoError(t, os.Remove(h.path(keptBatch, "closed")))
	require.NoError(t, os.Remove(h.path(keptAttached, "closed")))
	found, _, err = h.Discover(t.Context(), century)
	require.NoError(t, err)
	require.Len(t, found, 3)
	for _, m := range found {
		wasReadWhole(t, h.read(m.ID, "session.json"), m)
	}
}

func TestJobsOfFormat1AreReadWhole(t *testing.T) {
	h := newKeptHome(t)
	token := h.read(keptNotebook, "token")
	refused, serving, batch := notebook.Job{Session: keptNotebook, Number: 1}, notebook.Job{Session: keptNotebook, Number: 2}, notebook.Job{Session: keptBatch, Number: 1}
	hostKeys := func(id, name string) []string { return strings.Split(strings.TrimSpace(h.read(id, name)), "\n") }
	refusal := strings.TrimSpace(h.read(keptNotebook, "1/submit.log"))

	folders, err := h.ReadFolders(t.Context(), map[string]bool{keptNotebook: true, keptBatch: true, keptAttached: true}, nil, 0)
	require.NoError(t, err)
	for id, jobs := range map[string]int{keptNotebook: 2, keptBatch: 1, keptAttached: 0} {
		require.Equal(t, token, folders[id].Token, id)
		require.Equal(t, id != keptNotebook, folders[id].Closed, id)
		require.Len(t, folders[id].Jobs, jobs, id)
	}
	for job, c := range map[notebook.Job]struct {
		launched, beat int64
		output         string
		want           notebook.Report
	}{
		refused: {1798211058, 0, refusal, notebook.Report{
			Interactive: true, HostKeys: []string{}, SubmitLog: refusal, Submission: scheduler.Submission{Refusal: scheduler.RefusedOther},
		}},
		serving: {1798211059, 1798211083, "Kernel started", notebook.Report{
			SubmitLog: "Submitted batch job 5", Submission: scheduler.Submission{ID: "5"}, HostKeys: hostKeys(keptNotebook, "2/host-keys"),
			Status: &notebook.Status{JobID: "5", Node: "g1", Step: notebook.StepServing, GPUs: []string{"0"}, Dir: "/home/student/thèse", Bind: notebook.BindAll},
			Server: &apps.Server{Hosts: []string{"g1"}, Port: 58799, Base: "/", HostKeys: hostKeys(keptNotebook, "2/host-keys")},
		}},
		batch: {1798211041, 1798211054, "no checkpoint", notebook.Report{
			SubmitLog: "Submitted batch job 3", Submission: scheduler.Submission{ID: "3"}, HostKeys: hostKeys(keptBatch, "1/host-keys"),
			Status: &notebook.Status{
				JobID: "3", Node: "c1", Step: notebook.StepRunning, Dir: "/home/student", Exit: notebook.ExitDone, ExitCode: new(3),
				Files: notebook.Files{Output: "/home/student/train-3.out", Errors: "/home/student/train-3.err"},
			},
		}},
	} {
		got, want := folders[job.Session].Jobs[job.Number], c.want
		require.WithinDuration(t, time.Unix(c.launched, 0), time.Now().Add(-got.Age), time.Hour, job)
		require.Contains(t, got.Output, c.output, job)
		want.NoAgent = true
		want.Full, want.Launched, want.SubmitDone, want.Age, want.Output = true, true, true, got.Age, got.Output
		if want.Status != nil {
			want.Status.Silence = got.Age - time.Duration(c.beat-c.launched)*time.Second
			var run struct {
				Points []notebook.Sample `json:"points"`
			}
			want.Usage, run.Points, err = h.Usage(t.Context(), job)
			require.NoError(t, err)
			folder := filepath.Join(job.Session, strconv.Itoa(job.Number))
			wasReadWhole(t, h.read(folder, "usage"), want.Usage)
			wasReadWhole(t, h.read(folder, "usage-run"), run)
		}
		require.Equal(t, want, got, job)
	}

	for job, want := range map[notebook.Job]string{
		serving: notebook.Redact(h.read(keptNotebook, "2/output"), token), batch: "nbferry: job 3 began on c1\nloss 0.25\n",
	} {
		out, err := h.Output(t.Context(), job, 0)
		require.NoError(t, err)
		require.Equal(t, want, out.Text)
	}
}

func TestARetiredTokenIsNotInheritedAndItsSessionKeepsIt(t *testing.T) {
	h := newKeptHome(t)
	heir := func(id, from string) string {
		require.NoError(t, os.Chmod(h.path(from, ""), 0o700))
		require.NoError(t, h.Register(t.Context(), notebook.Manifest{ID: id, TokenFrom: from, Attached: &apps.Server{}}, "new"))
		return h.read(id, "token")
	}
	old := h.read(keptNotebook, "token")
	require.Equal(t, old, heir("before", keptNotebook))
	require.NoError(t, h.CloseSession(t.Context(), keptNotebook))
	require.NoError(t, h.RetireTokens(t.Context(), func(m notebook.Manifest) bool { return m.ID == keptNotebook }))
	require.Equal(t, "new", heir("after", keptNotebook))
	require.Equal(t, old, h.read(keptNotebook, "token"))
	require.Equal(t, h.read(keptBatch, "token"), heir("other", keptBatch))
}
