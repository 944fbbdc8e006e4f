package notebook_test

import (
	"regexp"
	"strings"
	"testing"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

const whichPython = "import sys; print(sys.prefix)"

// virtualenvWithAGate runs the real one. pip then waits for ~/go-on before it writes tabulate, so that the test cannot miss that step.
const virtualenvWithAGate = `#!/bin/bash
PATH=${PATH//$HOME\/bin:/} virtualenv "$@" || exit
cd "${!#}"/lib/*/site-packages
echo import gate >gate.pth
cat >gate.py <<END
import os, sys, time
def wait(event, args):
    while event == "os.mkdir" and str(args[0]).endswith("/site-packages/tabulate") and not os.path.exists("$HOME/go-on"):
        time.sleep(0.1)
if "install" in sys.orig_argv:
    sys.addaudithook(wait)
END`

func TestAVirtualenvFromTheWheelhouse(t *testing.T) {
	a := newAccount(t)
	// Neither may get in the way of the new environment.
	a.WriteFile(t, ".config/pip/pip.conf", "[install]\nuser = true\n")
	a.WriteFile(t, ".local/share/jupyter/kernels/python3/kernel.json", `{"argv": ["false"], "display_name": "old", "language": "python"}`)
	a.WriteFile(t, "bin/virtualenv", virtualenvWithAGate)
	j := a.launch(notebook.Request{Modules: []string{"python"}, Setup: "PATH=~/bin:$PATH", Packages: []string{"tabulate>=0.1"}})
	installing := regexp.MustCompile(`^tabulate \(\d+/\d\d+\)$`)
	j.await("tabulate being installed", "subject=tabulate (", func(r notebook.Report) bool { return r.Status != nil && installing.MatchString(r.Status.Subject) })
	a.Run(t, "touch go-on")

	kernel := j.connect().Kernel()
	contains(t, kernel.Run("import tabulate; print(tabulate.__file__)"), a.Home+"/.nbferry/envs/")
	equal(t, "folder", shell(kernel, "pwd"), a.Home)
	contains(t, j.output(), "--no-index")
}

func TestPackagesOnTopOfTheSitesJupyter(t *testing.T) {
	a := newAccount(t)
	j := a.launch(notebook.Request{Modules: []string{"python/3.11 jupyterlab/4"}, Packages: []string{"termcolor"}})
	contains(t, j.connect().Kernel().Run("import termcolor; print(termcolor.__file__)"), a.Home+"/.nbferry/envs/")
	contains(t, j.output(), "Successfully installed termcolor")
}

func TestTheUsersOwnVirtualenv(t *testing.T) {
	t.Parallel()
	for name, packages := range map[string][]string{"as it is": nil, "with more packages": {"termcolor"}} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t)
			// Its Jupyter is borrowed from the site's, as installing another takes long.
			a.Run(t, `python3 -m venv --without-pip "my env" && cd "my env"
				(module load jupyterlab/4; python3 -c 'import site; print(site.getsitepackages()[0])') >"$(echo lib/*/site-packages)/site.pth"
				ln -s "$(module load jupyterlab/4; python3 -c 'import sys; print(sys.prefix)')/share" share
				echo ~/editable >"$(echo lib/*/site-packages)/editable.pth"`)
			a.WriteFile(t, "editable/thesis.py", "answer = 42")
			a.WriteFile(t, "my env/bin/my-tool", "#!/bin/sh\necho my tool ran")
			const listing = `find "my env" -printf '%p %s %T@\n'`
			before := a.Run(t, listing)

			kernel := a.launch(notebook.Request{Setup: testbed.QuickVirtualenv, Venv: "~/my env", Packages: packages}).connect().Kernel()
			equal(t, "an editable install", kernel.Run("import thesis; thesis.answer"), "42")
			equal(t, "a program", shell(kernel, "my-tool"), "my tool ran")
			if packages == nil {
				equal(t, "Python", kernel.Run(whichPython), a.Home+"/my env")
			} else {
				contains(t, kernel.Run("import termcolor; print(termcolor.__file__)"), a.Home+"/.nbferry/envs/")
			}
			equal(t, "the virtualenv's files", a.Run(t, listing), before)
		})
	}
}

func TestAnOwnVirtualenvWithNoJupyterIsTheKernelOfAKeptOne(t *testing.T) {
	a := newAccount(t)
	a.Run(t, `python3 -m venv --without-pip mine && echo 'answer = 42' >"$(echo mine/lib/*/site-packages)/thesis.py"`)
	const listing = `find mine -name __pycache__ -prune -o -type f -printf '%p %s %T@\n'`
	before := a.Run(t, listing)
	// This JupyterLab only leads to the site's, as installing another takes long.
	a.WriteFile(t, "wheel/site.pth", a.Run(t, "echo "+testbed.Software("jupyterlab")+"/lib/*/site-packages"))
	a.AddWheel(t, "wheel", "jupyterlab", "4.0")
	a.Run(t, `cd wheel && python3 -m zipfile -e *.whl . && rm *.whl && python3 -m zipfile -c jupyterlab-4.0-py3-none-any.whl site.pth *.dist-info`)
	kernel := a.launch(notebook.Request{Setup: testbed.QuickVirtualenv + "export PIP_FIND_LINKS=~/wheel", Venv: "mine"}).connect().Kernel()
	equal(t, "the kernel", kernel.Run("import sys, thesis; print(sys.prefix, thesis.answer)"), a.Home+"/mine 42")
	equal(t, "the virtualenv's files", a.Run(t, listing), before)
}

// The scheduler signals a job's processes one by one, and a set-up line may come before the wrapper.
func TestASignalToASetUpLineIsNoFailureOfItsOwn(t *testing.T) {
	j := newAccount(t).launch(notebook.Request{Setup: "bash -c 'kill $$'"})
	equal(t, "exit", j.ended().Status.Exit, notebook.ExitSignal)
}

func TestSetUpLines(t *testing.T) {
	a := newAccount(t)
	a.WriteFile(t, "lab.sh", "grep -q absent /dev/null\ndeclare -x DECLARED=yes\n[ -f ~/absent ] && echo there\n")
	a.Run(t, "mkdir scratch scratch/thesis")
	// As a Windows editor saves them, and with what scripts often begin with.
	setup := "\ufeff" + strings.Join([]string{
		"source ~/lab.sh", `. "$HOME/lab.sh" with arguments`, "source $(echo ~)/lab.sh", "set -euo pipefail", "IFS=$'\\n\\t'", "trap 'echo bye' EXIT", "module load notebook/6",
		`export WHERE="$(hostname)" SCRATCH=~/scratch ARGUMENTS=$#`, "cd /tmp",
	}, "\r\n")
	j := a.launch(notebook.Request{Setup: setup, Dir: "$SCRATCH/thesis"})
	equal(t, "kernel", shell(j.connect().Kernel(), "echo $DECLARED $WHERE $ARGUMENTS $PWD"), "yes c1 0 "+a.Home+"/scratch/thesis")
	equal(t, "folder", j.report().Status.Dir, a.Home+"/scratch/thesis")
}

func TestAJobThatHasToReadItsOwnProfile(t *testing.T) {
	t.Parallel()
	for name, last := range map[string]string{"that ends": "", "that starts another shell": `[ -z "$SLURM_JOB_ID" ] || exec zsh`} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t)
			a.WriteFile(t, ".bash_profile", "export -nf module\n"+last+"\n")
			request := standInServer()
			request.Submit = scheduler.SubmitBatch
			j := a.launch(request)
			a.Run(t, "scancel "+j.serving().Status.JobID)
			equal(t, "exit", j.ended().Status.Exit, notebook.ExitSignal)
		})
	}
}

// killSalloc does what a crash of the login node does, so that only the job is left to release itself.
func (j *run) killSalloc() {
	j.t.Helper()
	// Each would end the job on seeing another die, and the kernel wakes a stopped child whose parent has.
	j.cluster.Root(j.t, testbed.Login, "salloc=$(pgrep -u "+j.Name+` -x salloc); srun=$(pgrep -x srun -P "$(pgrep -P $salloc)")
		kill -STOP $salloc $srun; kill -KILL $(pgrep -x srun -P $srun) $srun $salloc`)
}

func TestAFailedStartReleasesTheAllocation(t *testing.T) {
	t.Parallel()
	step := func(s notebook.Step) notebook.Exit { return notebook.Exit(s) }
	type request = notebook.Request
	for _, c := range []struct {
		name           string
		request        request
		exit           notebook.Exit
		subject, words string
	}{
		{"unknown module", request{Modules: []string{"python", "pytorch/9"}}, step(notebook.StepModule), "pytorch/9", "unknown"},
		{"failing line", request{Setup: "true\nls /absent\ntrue"}, step(notebook.StepSetup), "2", "/absent"},
		{"silent line", request{Setup: "true\ntest -d /absent"}, step(notebook.StepSetup), "2", "line 2 ended with status 1: test -d /absent"},
		{"no file to source", request{Setup: "source ~/.absent"}, step(notebook.StepSetup), "1", "No such file"},
		{"syntax error", request{Setup: "echo 'open"}, step(notebook.StepSetup), "", "matching"},
		{"exit", request{Setup: "echo leaving; exit 0"}, step(notebook.StepSetup), "", "leaving"},
		{"silent exit", request{Setup: "exit 3"}, step(notebook.StepSetup), "", "the set-up lines exited with status 3"},
		{"own exit trap", request{Setup: "trap 'echo bye' EXIT\nls /absent"}, step(notebook.StepSetup), "2", "/absent"},
		{"emptied PATH", request{Setup: "export PATH=/opt/mine"}, notebook.ExitPython, "", ""},
		{"no virtualenv", request{Venv: "~/gone"}, step(notebook.StepActivate), "~/gone", "No such file"},
		{"no conda", request{Conda: "torch"}, step(notebook.StepActivate), "torch", "no conda environment is named torch"},
		{"no folder", request{Dir: "$UNSET/work"}, notebook.ExitFolder, "$UNSET/work", "No such file"},
		{"Jupyter exits at once", request{Venv: "mine", Setup: "python3 -m venv --without-pip mine; cd mine/lib/*/site-packages; mkdir notebook\n" +
			"touch notebook/__init__.py; echo 'raise SystemExit(\"broken\")' >notebook/app.py"},
			step(notebook.StepJupyter), "", "broken"},
		{"no such package", request{Modules: []string{"python"}, Packages: []string{"nunpy"}}, step(notebook.StepInstall), "nunpy jupyterlab", "nunpy"},
		{"no requirements", request{Modules: []string{"notebook/6"}, Requirements: "/gone.txt"}, notebook.ExitRequirements, "/gone.txt", "No such file"},
	} {
		for _, submit := range submits {
			if submit == scheduler.SubmitBatch && !testbed.All() && c.name != "unknown module" {
				continue
			}
			t.Run(c.name+"/"+string(submit), func(t *testing.T) {
				a := newAccount(t)
				request := c.request
				request.Submit = submit
				r := a.launch(request).ended()
				equal(t, "exit", r.Status.Exit, c.exit)
				equal(t, "subject", r.Status.Subject, c.subject)
				contains(t, r.Output, c.words)
				lacks(t, r.Output, "srun:", "command not found")
				equal(t, "the missing package is named", r.MissingPackage() == "nunpy", c.exit == step(notebook.StepInstall))
			})
		}
	}
}

func TestTheJobReleasesItselfWithoutItsSalloc(t *testing.T) {
	t.Parallel()
	t.Run("set-up fails", func(t *testing.T) {
		a := newAccount(t)
		j := a.launch(notebook.Request{Setup: "touch began; until [ -e go ]; do sleep 0.2; done\nexport SCANCEL_PARTITION=gpu PATH=/opt/mine\nfalse"})
		testbed.Eventually(t, "the set-up to begin", func() bool { return a.Run(t, "ls") == "began" })
		j.killSalloc()
		equal(t, "phase", j.status().Phase, scheduler.Running)
		a.Run(t, "touch go")
		equal(t, "exit", j.ended().Status.Exit, notebook.Exit(notebook.StepSetup))
	})
	for signal, exit := range map[string]notebook.Exit{"KILL": notebook.ExitKilled, "USR2": notebook.ExitCrash} {
		t.Run("Jupyter gets "+signal, func(t *testing.T) {
			a := newAccount(t)
			j := a.launch(standInServer())
			j.serving()
			j.killSalloc()
			j.connect()
			a.cluster.Root(t, testbed.C1, "kill -"+signal+" $(pgrep -u "+a.Name+" -f '/[l]auncher.py ')")
			equal(t, "exit", j.ended().Status.Exit, exit)
		})
	}
}

func TestAFullHome(t *testing.T) {
	a := newAccount(t)
	room, err := a.CheckDisk(t.Context())
	check(t, err)
	if room.FreeBytes < 1<<20 {
		t.Errorf("an empty home has %d bytes free", room.FreeBytes)
	}
	j := a.launch(notebook6.with(testbed.QuickSupervisor))
	kernel := j.connect().Kernel()
	kernel.Run("x = 42")

	a.FillHome(t)
	_, err = a.CheckDisk(t.Context())
	contains(t, folderError(t, err), "No space left")
	contains(t, folderError(t, a.Launch(t.Context(), notebook.Manifest{ID: "second"}, 1, notebook.BindAll)), "No space left")
	testbed.Eventually(t, "a heartbeat to be missed", func() bool { return j.report().Status.Silence.Seconds() > 2 })
	// IPython may also print that it cannot save its history.
	contains(t, kernel.Run("x"), "42")
	equal(t, "jobs", len(a.Jobs(t)), 1)
	_, err = a.Stop(t.Context(), notebook.Tracked{Job: j.job}, "stopped")
	check(t, err)
	testbed.Eventually(t, "the job to end", func() bool { return len(a.Jobs(t)) == 0 })
}
