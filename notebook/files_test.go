package notebook_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

func (a *account) batch(r notebook.Request, work notebook.Work) *run {
	a.t.Helper()
	r.Submit = scheduler.SubmitBatch
	return a.launchWork(r, &work, notebook.BindAll)
}

// clearAway removes the folders of sessions that are over, and returns the files that are then visible or still hidden.
func (a *account) clearAway(jobs ...*run) string {
	a.t.Helper()
	for _, j := range jobs {
		check(a.t, a.CloseSession(a.t.Context(), j.job.Session))
	}
	check(a.t, a.ClearEnded(a.t.Context()))
	return a.Run(a.t, "find .nbferry/sessions nbferry-files ! -type d 2>/dev/null | sort")
}

// wholeLog reads as `logs` does.
func (j *run) wholeLog(offset int64) (text string, next int64) {
	j.t.Helper()
	for out := (notebook.Output{Next: offset, Size: offset + 1}); out.Next < out.Size; text, next = text+out.Text, out.Next {
		var err error
		out, err = j.Output(j.t.Context(), j.job, out.Next)
		check(j.t, err)
	}
	return text, next
}

func (j *run) logKiB() (kib int) {
	j.t.Helper()
	_, err := fmt.Sscan(j.Run(j.t, "du -k "+j.path("output")), &kib)
	check(j.t, err)
	return kib
}

func TestWorkLeavesItsFilesWhereTheUserLooks(t *testing.T) {
	a := newAccount(t)
	script := func(file, text string) notebook.Work {
		return notebook.Work{Kind: notebook.WorkScript, File: file, Text: text}
	}
	onCluster := func(file, text string) notebook.Work {
		a.WriteFile(t, file, text)
		work := script("~/"+file, text)
		work.OnCluster = true
		return work
	}
	work := notebook.Request{Dir: "my.work", Modules: []string{"python"}}
	// The script empties its original, as an editor might while it runs.
	own := onCluster("code/job", "cd \"$(dirname \"${BASH_SOURCE[0]}\")\"; : >job\n"+strings.Repeat("#\n", 9000)+"cp data own\n")
	shared := onCluster("course/job.sh", `cp "$(dirname "$0")/data" shared`)
	shared.Streams.Output = "~/course/log"
	a.Run(t, "mkdir my.work locked; echo 1 | tee code/data course/data my.work/job.sh; chmod a-w course locked")
	locked := notebook.Request{Dir: "locked"}
	jobs := []*run{
		a.batch(work, script("job.sh", `cd "$(dirname "$0")" && echo >sent`)),
		a.batch(work, script("job", "#!/usr/bin/env python3\nimport os\nopen(os.path.join(os.path.dirname(__file__), 'python'), 'w')\n")),
		a.batch(work, notebook.Work{Kind: notebook.WorkCommand, Command: `cd "$(dirname "$0")" && cd "$(dirname "$BASH_SOURCE")" && echo >command`}),
		a.batch(work, own), a.batch(work, shared),
		a.batch(locked, script("job.sh", `cd "$(dirname "$0")" && echo >result; echo printed`)),
	}
	var last notebook.Status
	for _, j := range jobs {
		last = *j.ended().Status
		equal(t, "the exit code", last.ExitCode, new(0))
	}
	equal(t, "the folders", a.Run(t, "echo $(ls -A my.work code -I '*.out'; cat my.work/job.sh)"), "code: data job own my.work: command job.sh python sent shared 1")
	contains(t, jobs[4].output(), "course/log cannot be written, so the output goes to "+a.Home+"/my.work/")

	visible := "nbferry-files/session-" + jobs[5].job.Session
	output := visible + "/" + last.Node + "-" + last.JobID + ".out"
	equal(t, "the output file", last.Files.Output, a.Home+"/"+output)
	equal(t, "what a clean-up leaves", a.clearAway(jobs...), output+"\n"+visible+"/result")
	equal(t, "the output", a.Run(t, "cat "+output), "printed")
}

// serverIDs is a scheduler whose jobs know themselves by an id that is no number.
type serverIDs struct{ scheduler.Scheduler }

func (s serverIDs) Plan(name string, r scheduler.Resources) scheduler.Plan {
	plan := s.Scheduler.Plan(name, r)
	plan.Prelude += "nbf_job_id='123[4].pbs01'\n"
	return plan
}

func TestAJobsIDIsTextInItsStatusAndFileNames(t *testing.T) {
	a := newAccount(t)
	a.Scheduler = serverIDs{a.Scheduler}
	status := a.batch(notebook.Request{}, notebook.Work{
		Kind: notebook.WorkScript, File: "job.sh", Text: `echo "${0##*/}"`, Streams: scheduler.Streams{Output: "log-%8j.txt"},
	}).ended().Status
	equal(t, "the id", status.JobID, "123[4].pbs01")
	equal(t, "the output file", status.Files.Output, a.Home+"/log-123[4].pbs01.txt")
	equal(t, "the script's copy", a.Run(t, "cat log-*"), "job-123[4].pbs01.sh")
}

func TestScratchInTheJobsFolderIsNotThrownAway(t *testing.T) {
	a := newAccount(t)
	// The node has no temporary folder that takes a file.
	a.WriteFile(t, "bin/mktemp", "#!/bin/bash\n[[ $* != */nbferry.X* || -z $SLURM_JOB_ID ]] && exec /usr/bin/mktemp \"$@\"\n")
	a.WriteFile(t, ".bash_profile", "PATH=~/bin:$PATH\n")
	j := a.batch(notebook.Request{Modules: []string{"python"}, Setup: "unset SLURM_TMPDIR; shopt -s failglob"},
		notebook.Work{Kind: notebook.WorkCommand, Command: `echo >"$SLURM_TMPDIR/checkpoint"`})
	visible := "nbferry-files/session-" + j.job.Session
	equal(t, "the notes", j.ended().Notes, []notebook.Note{{Kind: notebook.NoteFilesKept, Subjects: []string{a.Home + "/" + visible}}})
	contains(t, j.output(), "are now in "+a.Home+"/"+visible)
	equal(t, "what a clean-up leaves", a.clearAway(j), visible+"/checkpoint")
}

func TestAFloodOfOutputTakesLittleRoom(t *testing.T) {
	a := newAccount(t)
	// The set-up's flood goes straight to the log, and Jupyter's through the supervisor.
	j := a.launch(notebook.Request{Modules: []string{"notebook/6"}, Setup: `echo first words; yes set-up | head -c 70000000; until [[ -e ~/go ]]; do sleep 0.1; done`})
	testbed.Eventually(t, "the set-up's lines to be trimmed", func() bool {
		log, err := os.Stat(a.Path(j.path("output")))
		return err == nil && log.Size() > 70000000 && j.logKiB() < 4200
	})
	a.WriteFile(t, "go", "")
	kernel := j.connect().Kernel()
	_, followed := j.wholeLog(0)

	// The kernel's own stdout is what ipykernel copies a subprocess's to.
	const flood = `import os, sys, time
log = getattr(sys.stdout, "_original_stdstream_copy", 1)
for _ in range(80): os.write(log, b"a line of progress\n" * 140000); time.sleep(0.05)
os.write(log, b"last words\n")`
	kernel.Run(flood)
	testbed.Eventually(t, "the last words", func() bool { return strings.Contains(j.report().Output, "last words") })
	if kib := j.logKiB(); kib > 5000 {
		t.Errorf("the log takes %d KiB", kib)
	}
	if j.report().Server == nil {
		t.Error("the server was lost once its URL had scrolled away")
	}
	rest, _ := j.wholeLog(followed)
	contains(t, rest, "\nnbferry: lines were left out here", "\na line of progress\nlast words\n")
	lacks(t, rest, "set-up", "\x00")
	whole, _ := j.wholeLog(0)
	contains(t, whole, "first words\n", "set-up\nnbferry: older lines were cut out here", "last words\n")
	if longest := a.longest.Load(); len(whole) > 5<<20 || longest > 300<<10 {
		t.Errorf("the log reads as %d bytes, and one answer from the cluster had %d", len(whole), longest)
	}
	j.stop()
	equal(t, "what a clean-up leaves", a.clearAway(j), "")
}

// editablePackage is a Git repository whose package can be installed with -e.
func (a *account) editablePackage() string {
	a.WriteFile(a.t, "mine/pyproject.toml", ownBackend)
	a.WriteFile(a.t, "mine/mine.py", "answer = 1\n")
	a.WriteFile(a.t, "mine/backend.py", `import os, zipfile
def build_editable(folder, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(folder + "/mine-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("mine.pth", os.getcwd())
        wheel.writestr("mine-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
        wheel.writestr("mine-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("mine-1.dist-info/RECORD", "")
    return "mine-1-py3-none-any.whl"
`)
	a.Run(a.t, "cd mine && git init -q && git add . && git -c user.name=me -c user.email=me@test commit -qm first")
	return "-e git+file://localhost" + a.Home + "/mine#egg=mine\n"
}

func TestAnEnvironmentInUseAndItsEditsAreKept(t *testing.T) {
	a := newAccount(t)
	request := notebook.Request{Modules: []string{"python"}, RequirementsText: a.editablePackage()}
	command := func(line string) *run {
		return a.batch(request, notebook.Work{Kind: notebook.WorkCommand, Command: line})
	}
	const edit = `echo answer = 42 >"$(python -c 'import mine; print(mine.__file__)')"`
	equal(t, "the exit code", command("python -c 'import mine'").ended().Status.ExitCode, new(0))
	built := a.environments(notebook.Built)[0]
	equal(t, "the edits after an import", built.Edited, nil)
	inCheckout := "cd .nbferry/envs/" + built.ID + "/current/src/mine && "
	a.Run(t, inCheckout+"git -c user.name=me -c user.email=me@test commit -q --allow-empty -m mine && touch ../../origin.json")
	equal(t, "the edits that no time shows", a.environments(notebook.Built)[0].Edited, []string{"src/mine"})
	a.Run(t, inCheckout+"git reset -q HEAD~ && touch ../../origin.json")

	// As with a full quota of files, the job can make no link to say that it uses the build.
	a.Run(t, "chmod a-w .nbferry/envs/"+built.ID+"/current/users")
	j := command(edit + "; echo edited; sleep 3000")
	testbed.Eventually(t, "the edit", func() bool { return strings.Contains(j.output(), "edited\n") })
	a.Run(t, "chmod u+w .nbferry/envs/"+built.ID+"/current/users")
	equal(t, "the edits", a.environments(notebook.Built)[0].Edited, []string{"src/mine"})
	free, status := a.FillHome(t), a.Path(j.path("status"))
	check(t, os.Chtimes(status, time.Time{}, time.Now().Add(-48*time.Hour)))
	testbed.Eventually(t, "a sign of life", func() bool {
		file, err := os.Stat(status)
		return err == nil && time.Since(file.ModTime()) < time.Hour
	})
	if err := a.RemoveEnvironment(t.Context(), notebook.KnownJobs{}, built.ID); !errors.Is(err, notebook.ErrInUse) {
		t.Errorf("removing it gave %v", err)
	}
	free()

	// The next job sweeps the build that was in use at the rebuild. Its own is gone with its scratch folder.
	check(t, a.RebuildEnvironment(t.Context(), notebook.KnownJobs{}, built.ID))
	j.stop()
	visible := a.Home + "/nbferry-files/environment-" + built.ID
	sweeping := a.batch(notebook.Request{Modules: request.Modules}, notebook.Work{Kind: notebook.WorkCommand, Command: "true"})
	request.Fresh = true
	fresh := command(edit)
	equal(t, "the notes", sweeping.ended().Notes, []notebook.Note{{Kind: notebook.NoteEditsMoved, Subjects: []string{visible}}})
	fresh.ended()
	equal(t, "what is kept", a.Run(t, "echo $(ls -A nbferry-files/*/ | grep -v :; cat nbferry-files/*/src/mine/mine.py)"), "src src answer = 42 answer = 42")
}

func (a *account) copyJobFiles(names ...string) {
	for _, name := range names {
		text, err := os.ReadFile("internal/job/core/" + name)
		check(a.t, err)
		a.WriteFile(a.t, name, string(text))
	}
}

func TestALogThatFilledTheDiskIsTrimmedWhereNoHoleCanBePunched(t *testing.T) {
	a := newAccount(t)
	a.copyJobFiles("job_log.py", "status.py")
	size := a.Run(t, "seq 3000000 >output; wc -c <output")
	a.FillHome(t)
	a.Run(t, `module load python/3.6; python3 -Bc 'import job_log; job_log.punch_hole = lambda *_: False; job_log.trim()'`)
	equal(t, "its size, megabytes and ends", a.Run(t, `echo $(wc -c <output; du -m output; head -n 1 output; tail -n 1 output)`), size+" 2 output 1 3000000")
	contains(t, a.Run(t, `read -r _ end <output.gap; tail -c +$((end + 1)) output | head -n 1`), "older lines were cut out")
}

// statvfs shows no quota of a user's, so here it shows plenty while the disk really refuses.
func TestAQuotaIsFoundByAskingForRoom(t *testing.T) {
	a := newAccount(t)
	a.copyJobFiles("disk_watch.py", "status.py")
	look := func() string {
		return a.Run(t, `module load python/3.6; python3 -Bc 'import os, disk_watch
plenty = os.statvfs("/dev/shm")
os.statvfs = lambda _: plenty
print(disk_watch.Watch(".").check(), *[name for name in os.listdir() if "nbferry" in name])'`)
	}
	equal(t, "with room", look(), "disk-fine")
	a.Run(t, "head -c 4000000 /dev/zero >spare")
	a.FillHome(t)
	equal(t, "with none", look(), "disk-full")
	a.Run(t, "rm spare")
	equal(t, "with 4 MB", look(), "disk-low")
}

func TestAFileSystemWithNoLimitOnFilesIsNotTakenForFull(t *testing.T) {
	a := newAccount(t)
	a.copyJobFiles("disk_watch.py", "status.py")
	got := a.Run(t, `module load python/3.6; python3 -Bc 'import os, disk_watch
for total, left in (0, 0), (5000, -1), (5000, 4000), (5000, 50), (5000, 0):
    os.statvfs = lambda _: os.statvfs_result((4096, 4096, 1 << 30, 1 << 29, 1 << 29, total, left, left, 0, 255))
    print(disk_watch.state_from_statvfs(".", 1))' | xargs`)
	equal(t, "the states", got, "disk-fine disk-fine disk-fine disk-low disk-full")
}
