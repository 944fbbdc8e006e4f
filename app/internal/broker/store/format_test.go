package store

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/tunnel"
)

const format1 = "../../../../testdata/formats/1/"

// reopen opens a store and saves it again. A field that is renamed or dropped would then be missing.
func reopen(t *testing.T, text string) (s *Store, saved string) {
	t.Helper()
	dir, path := storeWith(t, text)
	s, notices, err := Open(dir, func(error) {})
	require.NoError(t, err)
	require.Empty(t, notices)
	require.NoError(t, s.content.write(dir))
	return s, read(t, path)
}

func TestStoreOfFormat1OpensWhole(t *testing.T) {
	text := read(t, format1+"sessions.json")
	_, saved := reopen(t, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))
	require.JSONEq(t, text, saved, "from Notepad")
	s, saved := reopen(t, text)
	require.JSONEq(t, text, saved)

	config, err := settings.NewFile(format1 + "config.toml").Load()
	require.NoError(t, err)
	uni, _ := config.Cluster("uni")
	profile, _ := config.Profile("Deep learning")
	require.Equal(t, ClusterMemory{
		Unattended: true, Env: tunnel.Env{Home: "/home/laptop", Path: "/usr/local/bin:/usr/bin:/bin"}, Route: settings.RouteDirect,
		Ports: []ProfilePort{{Profile: profile.Name, Dir: "~/thèse", Number: 20859}},
	}, s.Memory(KeyOf(uni)))

	records, timing := s.Records(), timing.Default()
	require.Len(t, records, 3)
	slices.Reverse(records)
	at := func(minute, second int) time.Time { return time.Date(2026, 12, 25, 15, minute, second, 0, time.UTC) }
	// The sentences are today's, and the instants that have nanoseconds were compared above.
	shows := func(r *machine.Record, want session.Session) {
		t.Helper()
		require.Equal(t, uni, r.Cluster)
		got := (&machine.State{Record: *r}).View(at(5, 0), &timing)
		want.Cluster, want.CreatedAt, want.EndedAt = "uni", r.CreatedAt, r.EndedAt
		want.Status, want.Gauges, want.Alerts = got.Status, got.Gauges, got.Alerts
		require.Equal(t, want, got)
	}

	shows(records[0], session.Session{
		ID: "vcdz5m", State: session.Ended, Ending: "work-failed", Problem: records[0].Ending, ExitCode: new(3), Scheduler: "slurm",
		JobID: "3", Node: "c1", Dir: "/home/student", StartedAt: at(4, 2), EndsAt: at(14, 2),
		Request: notebook.Request{Resources: scheduler.Resources{
			Time: scheduler.Duration(10 * time.Minute), CPUsPerTask: 1, Memory: 500, Submit: scheduler.SubmitBatch,
		}},
		Work: &session.Work{
			Kind: notebook.WorkScript, File: "train.sh", Source: "/home/laptop/train.sh", Directed: true, Given: settings.Change{"cpus-per-task": "1"},
			Files: notebook.Files{Output: "/home/student/train-3.out", Errors: "/home/student/train-3.err"},
		},
	})
	require.True(t, records[0].Batch.DirectivesApplied && records[0].Batch.Sized)
	used := records[0].Jobs[0].Used
	require.Equal(t, &scheduler.JobUsage{Final: true, Nodes: 1, Cores: 1, Memory: 500 << 20, Seconds: 13, CPUSeconds: 5.598}, used.Account)
	require.Equal(t, notebook.Peak{Cores: 0.51, Memory: 68301824}, used.Kept.WorkPeak)

	// Its salloc was refused, and the stop for its second job has yet to be delivered.
	shows(records[1], session.Session{
		ID: "fh3fzc", State: session.Reconnecting, StopWanted: true, Profile: profile.Name, Request: profile.Request, Scheduler: "slurm",
		JobID: "5", Node: "g1", Dir: "/home/student/thèse", StartedAt: at(4, 20), EndsAt: at(94, 20), LocalPort: 20859,
		Forwards: []session.Forward{{
			Port: 6006, LocalPort: 23559, Address: "127.0.0.1:23559", URL: "http://127.0.0.1:23559/",
			State: "waiting", Status: "Port 6006 can be reached while the job runs.",
		}},
	})
	shows(records[2], session.Session{ID: "m62rd4", State: session.Ended, Ending: session.Detached, Attached: true, Node: "c1", LocalPort: 22538})
}

func TestRarerFieldsOfAStoreOfFormat1AreKept(t *testing.T) {
	const text = `{"version": 1, "sessions": {"bcdfgh": {
		"id": "bcdfgh", "cluster": {"name": "uni", "host": "login"}, "request": {}, "created_at": "2026-01-05T12:00:00Z",
		"on_login_node": true, "lost_port": 20000, "switch": true, "dismissed": true,
		"work": {"kind": "python", "file": "fit.py", "heeded": true, "start_dir": "course"},
		"jobs": [{"number": 1, "planned_at": "2026-01-05T12:00:00Z", "on_scratch": true, "found": true, "verdict": "cancelled-elsewhere",
			"files": {"result_file": "/copy.ipynb"}, "used": {"out_of_memory": true}}]}},
		"links": {"uni=@login:0": {"borrowed": true, "env": {"home": "/home/laptop", "auth_sock": "/agent"}, "scheduler": "lsf", "on_scratch": true}}}`
	_, saved := reopen(t, text)
	require.JSONEq(t, text, saved)
}
