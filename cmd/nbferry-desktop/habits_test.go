//go:build linux && !ci

package main

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
)

func TestAnAccountWithEveryHabitGetsItsGPUsAndItsPackage(t *testing.T) {
	t.Parallel()
	site := testbed.Cluster(t)
	user, neighbour := site.NewUser(t, testbed.UserOptions{Accounting: true}), site.NewUser(t, testbed.UserOptions{Accounting: true})
	user.LiveIn(t)
	user.AddWheel(t, "wheels", "mylib", "1.0")
	user.AddWheel(t, "wheels", "mylib", "2.0")
	user.WriteFile(t, ".config/pip/pip.conf", fmt.Sprintf("[global]\nfind-links = %s %s/wheels\n", testbed.Software("wheelhouse"), user.Home))
	user.WriteFile(t, "code/mylib.py", "version = 'on PYTHONPATH'")
	user.Run(t, "ln -s "+user.AddProject(t)+" project; echo 'ulimit -S -v 4000000; export SLURM_MPI_TYPE=pmi2 CUDA_VISIBLE_DEVICES=7' >>.bash_profile")

	l := signedInAs(t, user)
	l.command("profile", "save", "My notebook", "--module", "notebook/6", "--setup", "source ~/.bashrc", "--dir", "~/project")
	// An earlier day's work.
	var earlier struct{ ID, URL string }
	l.commandJSON(&earlier, "start", "My notebook", "--no-browser")
	require.Contains(t, testbed.Jupyter(t, earlier.URL).Kernel().Run("%pip install mylib==1.0 termcolor"), "Successfully installed")
	l.command("stop", "--yes", earlier.ID)

	l.sees("[Start notebook]")
	l.click("Edit")
	l.fill("Profile name", "Thesis")
	l.fill("Cores", "2")
	l.addOption("GPUs")
	l.fill("GPUs", "a100:2")
	l.fill("Packages", "mylib==2.0")
	l.click("Save")
	// The two cards that this leaves are beside different sockets.
	neighbour.Run(t, "salloc --no-shell --nice=10000 --partition=gpu --nodes=1 --sockets-per-node=2 --gpus-per-socket=3 --cpus-per-task=2")
	l.click("Start notebook")
	testbed.Eventually(t, "the grant", func() bool {
		return slices.ContainsFunc(user.Jobs(t), func(job testbed.Job) bool { return job.State == "RUNNING" })
	})
	neighbour.Run(t, "scancel --me")

	tab := testbed.Browser(t).Open(l.browsed(1))
	tab.OpenNotebook("thesis.ipynb")
	require.Equal(t, "[0, 1] 2.0 42", tab.RunCell("import os, mmap, mylib, termcolor, thesis; mmap.mmap(-1, 6 << 30, prot=0); "+
		"print([int(card) // 4 for card in os.environ['CUDA_VISIBLE_DEVICES'].split(',')], mylib.version, thesis.answer)"))
	l.sees("An old package in your home folder")
	l.shot("row-note")
	l.closeWindow()
	l.shotOfTray("tray-habits")
	l.stopFromTray()
	awaitNoJobs(t, user)
}
