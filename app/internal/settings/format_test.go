package settings

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

func TestSettingsOfFormat1OpenWhole(t *testing.T) {
	text := contentOf(t, "../../../testdata/formats/1/config.toml")
	f := fileWith(t, text)
	got, err := f.Load()
	require.NoError(t, err)
	require.Equal(t, Settings{
		LastProfile: "Deep learning",
		Clusters: []Cluster{{
			Name: "uni", Host: "login.cluster.test", User: "student", Port: 10004, Identity: "~/.ssh/id_ed25519",
			HostKey: "SHA256:XejP4k6hoJ8rjHpkr2oREdD1KYQ1L3V7GIPQh0jDPlw", Scheduler: "slurm", Route: RouteAuto, Expires: "2099-04-30",
		}, {
			Name: "My lab", Host: "lab.example.org", User: "student", Jump: "student@gate.example.org", Scheduler: "lsf",
			SchedulerOptions: "mem-unit=gb", Route: RouteNode, Site: "narval", StateDir: "$SCRATCH/state", SubmitDir: "$SCRATCH",
		}},
		Profiles: []Profile{
			{Name: "Deep learning", Cluster: "uni", Request: notebook.Request{
				Resources: scheduler.Resources{
					Account: "def-pi", Partition: "gpu", QOS: "normal", Time: scheduler.Duration(90 * time.Minute), Nodes: 1, Tasks: 1,
					CPUsPerTask: 2, Memory: 1024, GPUs: scheduler.GPUs{Count: 1}, Args: []string{"--comment=thesis"}, Submit: scheduler.SubmitAuto,
				},
				Dir: "~/thèse", CreateDir: true, Modules: []string{"notebook/6"}, Setup: "export COURSE=ml\necho \"set up for $COURSE\"",
				Interface: notebook.Notebook, IdleStop: scheduler.Duration(2 * time.Hour),
			}},
			{Name: "Course", Cluster: "uni", Request: notebook.Request{
				Resources: scheduler.Resources{
					Account: "def-class", Time: scheduler.Duration(3 * time.Hour), TasksPerNode: 2, MemoryPerCPU: 4800,
					GPUs: scheduler.GPUs{Model: "h100", Count: 2}, GRES: "tmp:10G", Constraint: "avx512", Reservation: "lab1",
					Exclusive: true, Submit: scheduler.SubmitBatch,
				},
				Dir: "~/course", Modules: []string{"python/3.11", "cuda"}, Setup: "export DATA=/project/data",
				Packages: []string{"numpy>=2", "torch"}, RequirementsText: "pandas==2.2\nscipy", Fresh: true, Download: true, Interface: notebook.Lab,
			}},
			{Name: "Own", Cluster: "My lab", Request: notebook.Request{Venv: "~/env", Requirements: "cluster:needs.txt"}},
			{Name: "Conda", Cluster: "My lab", Request: notebook.Request{Resources: scheduler.Resources{Cards: "0,2"}, Conda: "torch"}},
			{Name: "Image", Cluster: "My lab", Request: notebook.Request{Container: "thesis", Dockerfile: "~/thesis/Dockerfile"}},
		},
	}, got)

	require.Equal(t, text, got.Text(), "written anew")
	require.NoError(t, f.Update(addCluster("new")))
	require.Equal(t, text+"\n[cluster.new]\nhost = 'login'\n", contentOf(t, f.Path()), "saved with a change")
}
