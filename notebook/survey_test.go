package notebook_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

func TestSoftwareIsFound(t *testing.T) {
	a := newAccount(t)
	a.AddScratch(t)
	a.Run(t, `mkdir -p projects/def-pi/$USER .conda miniforge3/envs/torch/{conda-meta,bin,lib/python3.11/site-packages/jupyterlab}
		ln -s /bin/true miniforge3/envs/torch/bin/python; touch miniforge3/envs/torch/lib/python3.11/site-packages/jupyterlab/__init__.py
		printf '%s\n' ~/miniforge3/envs/{torch,deleted} >.conda/environments.txt
		python3 -m venv --without-pip 'my thesis/.venv'; python3 -m venv --without-pip .nbferry/not-the-users`)
	found, err := a.Software(t.Context())
	check(t, err)
	contains(t, strings.Join(found.Modules, " "), "jupyterlab/4 marimo/0 notebook/6 python/3.")
	equal(t, "conda", found.Conda, []notebook.OwnEnvironment{{Path: "~/miniforge3/envs/torch", Jupyter: true}})
	equal(t, "virtualenvs", found.Venvs, []notebook.OwnEnvironment{{Path: "~/my thesis/.venv"}})
	equal(t, "folders", found.Folders, []string{"$SCRATCH", "~/projects/def-pi/" + a.Name})
}

func TestASurveyThatIsGivenUpLeavesNothingRunning(t *testing.T) {
	a := newAccount(t)
	a.WriteFile(t, ".bash_profile", "module() { : >~/asked; sleep 6000; }")
	ctx, giveUp := context.WithCancel(t.Context())
	failed := make(chan error)
	go func() { _, err := a.Software(ctx); failed <- err }()
	testbed.Eventually(t, "the modules to be asked for", func() bool { _, err := os.Stat(a.Path("asked")); return err == nil })
	giveUp()
	if err := <-failed; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	testbed.Eventually(t, "it to end", func() bool {
		return a.cluster.Root(t, testbed.Login, "pgrep -u "+a.Name+" -x sleep || true; "+testbed.Find("/tmp -maxdepth 1 -user "+a.Name)) == ""
	})
}

func TestNearestModule(t *testing.T) {
	available := []string{"python/3.9.6", "python/3.10.13", "python/3.12.4", "python-build/1", "cuda/12.2", "R/4.3"}
	for wanted, want := range map[string]string{
		"python/3.8": "python/3.9.6", "python/3.11": "python/3.12.4", "python/3.13": "python/3.12.4", "Python/3.10.13": "python/3.10.13",
		"r": "R/4.3", "python/3.10": "", "python": "", "cuda/12.2": "", "gcc/12": "", "": "",
	} {
		equal(t, wanted, notebook.NearestModule(wanted, available), want)
	}
}

func TestTheFirstCardIsTheJobsOwnWhereTheSiteDoesNotSeeToThat(t *testing.T) {
	t.Parallel()
	for _, submit := range submits {
		t.Run(string(submit), func(t *testing.T) {
			a := newAccount(t)
			a.LeaveGPUsUnset(t)
			a.WriteFile(t, ".bash_profile", "export PATH=~/bin:$PATH OMP_NUM_THREADS=1")
			request := scheduler.Resources{Submit: submit, Partition: "gpu", CPUsPerTask: 3, GPUs: scheduler.GPUs{Count: 1}}
			const probe = `echo "$OMP_NUM_THREADS threads, card ${CUDA_VISIBLE_DEVICES-unset}"`

			// Here nvidia-smi lists only the job's card, as number 0, which needs no variable.
			a.WriteFile(t, "bin/nvidia-smi", "#!/bin/sh\necho 'GPU 0: NVIDIA A100 (UUID: GPU-1)'")
			_, seen := a.probeJob(request, probe)
			equal(t, "where the other cards are hidden", seen, "3 threads, card unset")

			a.WriteFile(t, "bin/nvidia-smi", "#!/bin/sh\nseq -f 'GPU %g: NVIDIA A100' 0 7")
			j, seen := a.probeJob(request, probe)
			card := a.Run(t, "scontrol --details show job "+j.status().ID+` | sed -n 's/.*IDX:\([0-9]\).*/\1/p'`)
			equal(t, "where they are not", seen, "3 threads, card "+card)
		})
	}
}

func TestABackgroundCommandThatPrintsTooMuchIsNotReadInPart(t *testing.T) {
	a := newAccount(t)
	a.WriteFile(t, "bin/scontrol", "#!/bin/sh\nyes PartitionName=main | head -c 4100000\n")
	a.WriteFile(t, ".bash_profile", "PATH=~/bin:$PATH\n")
	if _, err := a.Inventory(t.Context()); !errors.Is(err, scheduler.ErrOutputTooLarge) {
		t.Errorf("got %v", err)
	}
}
