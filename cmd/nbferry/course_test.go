//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
)

const firstNotebook = "week 1/Leçon #1? 100%.ipynb"

// showsFirstNotebook follows a session's link in a browser.
func showsFirstNotebook(browser *testbed.Chromium, url, code string) *testbed.Tab {
	tab := browser.Open(url)
	tab.Wait("the first notebook", fmt.Sprintf(`[...document.querySelectorAll(".jp-CodeCell, .code_cell")].some(cell => cell.innerText.includes(%q))`, code))
	return tab
}

func TestAClassGetsItsFilesAndTheirUpdatesAndKeepsItsWork(t *testing.T) {
	teacher := newStudent(t)
	student := newLaptop(t, testbed.Cluster(t).NewUser(t, testbed.UserOptions{}))
	student.addWithKey(&testbed.Cluster(t).Endpoint)
	teacher.user.WriteNotebook(t, "stats/"+firstNotebook, "first_version")
	teacher.user.Run(t, "chmod 700 ~ && cd stats && echo 1 >helper.py && echo 1 >answers")
	teacher.ok("profile", "save", "Course", "--module", "notebook/6", "--handout", "~/stats", "--open", firstNotebook)
	exported := teacher.ok("profile", "export", "Course", "--instructions", "sheet.html")
	holds(t, exported.String(), "Other accounts cannot enter "+teacher.user.Home)
	sheet, err := os.ReadFile(filepath.Join(teacher.home, "sheet.html"))
	must(t, err)
	holds(t, string(sheet), teacher.user.Home+"/stats", "Leçon #1?", "never overwrites")
	must(t, os.WriteFile(filepath.Join(student.home, "course.nbferry"), []byte(exported.stdout.String()), 0o600))
	holds(t, student.ok("profile", "import", "course.nbferry", "--yes").String(), "cd ~/stats", teacher.user.Home+"/stats", firstNotebook)
	start := func() *command { return student.begin("start", "Course", "--json", "--no-browser") }
	holds(t, start().exits(1).String(), "handout-failed", "You may not read")
	student.hasJobs()

	teacher.user.Run(t, "chmod go+x ~ && chmod -R a+rX,a-w stats && chmod go-r stats/answers")
	first := decode[session](start().exits(0))
	equal(t, "Jupyter's folder", first.Dir, student.user.Home+"/stats")
	holds(t, student.ok("list", "--json").String(), "handout-skipped", "answers")
	browser := testbed.Browser(t)
	tab := showsFirstNotebook(browser, first.URL, "first_version")
	tab.Wait("a save with no edit", `Jupyter.notebook.kernel?.info_reply.status && Jupyter.notebook.save_notebook().then(() => true)`)
	tab.Close()
	student.ok("stop", first.ID)
	holds(t, student.user.Run(t, "cat stats/week*/*.ipynb"), "language_info")

	student.user.Run(t, "echo mine >stats/helper.py")
	teacher.user.Run(t, "chmod -R u+w stats && cd stats && echo 2 >helper.py && sed -i s/first_version/second_version/ week*/*.ipynb")
	holds(t, student.ok("run", "Course", "--follow", "--", "cat helper.py helper.new.py && grep -o second_version week*/*").String(), "mine\n2\nsecond_version\n", "new version is helper.new.py")
	holds(t, student.ok("list", "--json").String(), "handout-kept", "beside them: helper.new.py")

	teacher.user.Run(t, "mv stats gone")
	holds(t, student.ok("run", "Course", "--follow", "--", "cat helper.py").String(), "mine\n", "could not be brought up to date: missing")
}

func TestACourseInGitReachesANodeThatCannotFetchIt(t *testing.T) {
	l := newStudent(t)
	l.user.WriteNotebook(t, "stats.src/"+firstNotebook, "first_version")
	// Only the login node has this name for itself.
	l.user.Run(t, `cd stats.src && git init -q && git add . && git -c user.name=Ada -c user.email=ada@example.org commit -qm First && cd &&
		ssh-keygen -q -t ed25519 -N '' -f .ssh/forge && cat .ssh/forge.pub >>.ssh/authorized_keys`)
	url := fmt.Sprintf("ssh://127.0.0.1:%d/~/stats.src", testbed.Cluster(t).Port)
	holds(t, l.beginStart("--handout", url).exits(1).String(), "handout-failed", "Host key verification failed")
	l.user.WriteFile(t, ".ssh/config", "IdentityFile ~/.ssh/forge\nStrictHostKeyChecking accept-new\n")
	holds(t, l.beginStart("--handout", url, "--open", "Leçon #1? 100%").exits(1).String(), "open-missing", "Open "+firstNotebook)
	l.hasJobs()

	l.ok("profile", "save", "Course", "--handout", url, "--dir", "~/unused", "--requirements", "requirements.txt")
	holds(t, l.begin("profile", "export", "Course").exits(1).String(), "requirements.txt could not be read")
	l.user.Run(t, "cd stats.src && echo six >requirements.txt && git add . && git -c user.name=Ada -c user.email=ada@example.org commit -qm Second")
	holds(t, l.ok("profile", "export", "Course").stdout.String(), "requirements = 'requirements.txt'")

	browser := testbed.Browser(t)
	for _, face := range []string{"lab", "notebook"} {
		s := decode[session](l.ok("start", "--json", "--no-browser", "--module", "jupyterlab/4", "--interface", face,
			"--handout", url, "--open", firstNotebook, "--dir", "$SLURM_TMPDIR"))
		equal(t, "the folder on the node", filepath.Base(s.Dir), "stats.src")
		holds(t, l.open(s.ID).URL, "/?token=")
		showsFirstNotebook(browser, s.URL, "first_version").Close()
		l.ok("stop", s.ID)
	}
}

func TestAFullQuotaLeavesWholeFilesAndTheNextStartGoesOn(t *testing.T) {
	l := newStudent(t)
	source := l.user.AddProject(t)
	l.user.Run(t, "cd "+source+" && head -c 300000 /dev/urandom >a && cp a b && head -c 450000 /dev/urandom >~/room")
	free := l.user.FillHome(t)
	l.user.Run(t, "rm room")
	holds(t, l.begin("run", "--json", "--handout", source, "--dir", "~/stats", "--", "true").exits(1).String(), "cluster-disk", "~/stats")
	equal(t, "the files", l.user.Run(t, "find stats -type f ! -name record.json"), "stats/a")
	free()
	holds(t, l.runs("--handout", source, "--dir", "~/stats", "--", "cmp a "+source+"/a && cmp a b && echo whole"), "whole")
}

func TestACourseComesIntoAProjectAfterTheStudentsOwnFiles(t *testing.T) {
	l := newStudent(t)
	l.user.Run(t, "mkdir teacher && echo theirs >teacher/lab && echo new >teacher/next")
	l.user.Run(t, `cd teacher && mkdir src && echo "week = 7" >src/stats.py && echo "project.name = 'stats'" >pyproject.toml &&
		printf '#!/bin/sh\n#SBATCH --array=1-2\ntest -s next && python3 -c "import stats; print(stats.week)" >week$NBFERRY_INDEX\n' >job.sh`)
	project := t.TempDir()
	must(t, os.WriteFile(filepath.Join(project, "lab"), []byte("mine\n"), 0o600))
	l.runs("--project", project, "--handout", "~/teacher", "--environment", "pyproject.toml", "--script", "job.sh")
	testbed.Eventually(t, "the course's files to reach the laptop", func() bool {
		arrived, _ := filepath.Glob(filepath.Join(project, "*ne[wx]*"))
		return slices.Contains(arrived, filepath.Join(project, "next")) && slices.Contains(arrived, filepath.Join(project, "lab.new"))
	})
	for name, want := range map[string]string{"lab": "mine\n", "lab.new": "theirs\n", "next": "new\n", "week1": "7\n", "week2": "7\n"} {
		got, err := os.ReadFile(filepath.Join(project, name))
		must(t, err)
		equal(t, name, string(got), want)
	}
	require.NoDirExists(t, filepath.Join(project, ".nbferry-handout"))
}
