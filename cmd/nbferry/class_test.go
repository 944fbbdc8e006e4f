//go:build linux

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
)

func TestAnExportedProfileStartsANotebookForAnotherUserAndItsSecondStartRunsNoPip(t *testing.T) {
	options := testbed.UserOptions{Accounting: true}
	teacher, site := newStudentWith(t, options), testbed.Cluster(t)
	student := newLaptop(t, site.NewUser(t, options)).quickEnvironments()
	student.answer("password", student.user.Password)
	reservation := "class-" + student.user.Name
	teacher.user.Admin(t, "scontrol create reservation reservationname="+reservation+" starttime=now duration=60 nodes=c1 corecnt=2 "+
		"flags=ignore_jobs,flex users="+teacher.user.Name+","+student.user.Name)
	teacher.user.WriteFile(t, "course/requirements.txt", "termcolor\r\n")
	teacher.user.Run(t, "chmod 700 ~")
	if _, err := student.user.Try(testbed.Login, "cat "+teacher.user.Home+"/course/requirements.txt"); err == nil {
		t.Fatal("the student can read the teacher's files")
	}
	teacher.ok("profile", "save", "Course", "-A", "def-class", "--reservation", reservation, "--module", "notebook/6", "--package", "tabulate",
		"--requirements", "requirements.txt", "--dir", teacher.user.Home+"/course", "--setup", "export DATA="+teacher.user.Home+"/data")
	text := teacher.ok("profile", "export", "course").stdout.String()
	holds(t, text, site.Fingerprint, "termcolor")
	lacks(t, text, teacher.user.Name, teacher.user.KeyFile)
	must(t, os.WriteFile(filepath.Join(student.home, "course.nbferry"), []byte(text), 0o600))

	student.onTerminal("profile", "import", "course.nbferry").shows("Add this profile?").press(enter).exits(1)
	equal(t, "the settings after a no", student.read("config.toml"), "")
	student.onTerminal("profile", "import", "course.nbferry").shows(testbed.LoginName).shows("export DATA=").shows("pip install tabulate").
		shows("termcolor").shows("Add this profile?").press("y" + enter).shows("Your user name").press(student.user.Name + enter).exits(0)

	start := func(flags ...string) *command {
		return student.begin(append([]string{"start", "Course", "--json", "--no-browser"}, flags...)...)
	}
	const cell = `import os, tabulate, termcolor; print(os.getcwd(), *map(os.environ.get, ["DATA", "SLURM_JOB_ACCOUNT", "SLURM_JOB_RESERVATION"]))`
	home := student.user.Home
	first := decode[session](start().exits(0))
	student.wasAsked("password")
	equal(t, "the kernel's view", testbed.Jupyter(t, first.URL).Kernel().Run(cell), home+"/course "+home+"/data def-class "+reservation)
	holds(t, student.ok("logs", first.ID).stdout.String(), "Successfully installed")
	holds(t, student.ok("env", "list").stdout.String(), "Course", " MB ", "in use", "tabulate termcolor")
	holds(t, student.begin("env", "remove", "Course").exits(1).String(), "A notebook is running")
	student.ok("stop", first.ID)

	testbed.Eventually(t, "the job to go", func() bool { return len(student.user.Jobs(t)) == 0 })
	teacher.user.Admin(t, "scontrol delete reservationname="+reservation)
	holds(t, start().exits(1).String(), "Start without the reservation: --reservation=")
	// With this setting, any run of pip leaves a file.
	student.user.WriteFile(t, ".config/pip/pip.conf", "[global]\nlog = "+home+"/pip.log\n")
	second := decode[session](start("--reservation=").exits(0))
	equal(t, "the kernel's view", testbed.Jupyter(t, second.URL).Kernel().Run(cell), home+"/course "+home+"/data def-class None")
	equal(t, "pip's log", student.user.Run(t, "ls pip.log 2>/dev/null || true"), "")
	student.ok("stop", second.ID)

	student.ok("env", "rebuild", "Course")
	if testbed.All() {
		student.ok("stop", decode[session](start("--reservation=").exits(0)).ID)
		holds(t, student.user.Run(t, "cat pip.log"), "Successfully installed")
		student.ok("env", "remove", "Course")
	}
	equal(t, "what is kept", student.ok("env", "list", "--json").stdout.String(), "[]\n")
}

func TestWhatATeacherSharesStartsForAStudentOnceTheWayIsOpen(t *testing.T) {
	teacher := newStudent(t)
	student := newLaptop(t, testbed.Cluster(t).NewUser(t, testbed.UserOptions{}))
	student.addWithKey(&testbed.Cluster(t).Endpoint)
	home, project := teacher.user.Home, teacher.user.AddProject(t)
	teacher.user.Run(t, `chmod 700 ~ && chmod 750 `+project+` && ln -s `+project+` project && umask 022 && mkdir -p course/data project/sets .conda/envs/ml/conda-meta
		echo 'export GREETING=hello' >course/env.sh && echo 42 >course/data/answer && chmod 600 course/data/answer
		bash -lc 'module load python/3.11 && python -m venv --without-pip course/env'
		echo 'answer = 7' >"$(echo course/env/lib/python*/site-packages)/ours.py"`)
	teacher.ok("profile", "save", "Course", "--module", "python/3.11", "--dir", "~/course", "--venv", "~/course/env", "--setup", `source course/env.sh
export DATA="$HOME/course/data" SETS=~/project/sets OUT_DIR=~/out MINE=~/course
false && conda activate ml; true`)

	type path struct {
		Path, Exported, Access, Remedy string
		Shared                         bool
	}
	export := func() (text string, paths []path) {
		// The teacher's shell has filled in the tilde.
		made := decode[struct {
			Text  string
			Paths []path
		}](teacher.ok("profile", "export", "Course", "--json", "--own", teacher.home+"/course", "--instructions", "sheet.html"))
		return made.Text, made.Paths
	}
	_, paths := export()
	letIn := "chmod go+x " + home
	require.Equal(t, []path{
		{"~/course", "~/course", "", "", false},
		{"~/course/env", home + "/course/env", "closed", letIn, true},
		{"course/env.sh", home + "/course/env.sh", "closed", letIn, true},
		{"$HOME/course/data", home + "/course/data", "closed", letIn + " && chmod -R go+rX " + home + "/course/data", true},
		{"~/project/sets", project + "/sets", "group", "", true},
		{"~/out", "~/out", "", "", false},
		{"~/course", "~/course", "", "", false},
		{"ml", home + "/.conda/envs/ml", "closed", letIn, true},
	}, paths)
	require.FileExists(t, filepath.Join(teacher.home, "sheet.html"))
	equal(t, "the home's mode", teacher.user.Run(t, "stat -c %a ~"), "700")
	holds(t, teacher.ok("profile", "export", "Course").String(), "Warning: Other accounts cannot enter "+home, letIn)
	holds(t, teacher.begin("profile", "export", "Course", "--shared", "~/typo").exits(2).String(), "no path ~/typo")

	teacher.user.Run(t, paths[3].Remedy)
	text, paths := export()
	equal(t, "who can read them", paths[1].Access+" "+paths[2].Access+" "+paths[3].Access, "open open open")
	must(t, os.WriteFile(filepath.Join(student.home, "course.nbferry"), []byte(text), 0o600))
	student.ok("profile", "import", "course.nbferry", "--yes")
	student.quickEnvironments()
	s := decode[session](student.ok("start", "Course", "--json", "--no-browser"))
	const cell = `import os, ours; e = os.environ; print(ours.answer, os.getcwd(), e["GREETING"], open(e["DATA"] + "/answer").read().strip(), e["MINE"], os.listdir(e["SETS"]))`
	kernel, own := testbed.Jupyter(t, s.URL).Kernel(), student.user.Home+"/course"
	equal(t, "the kernel's view", kernel.Run(cell), "7 "+own+" hello 42 "+own+" []")

	student.ok("profile", "save", "Course", "--mem", "1G")
	teacher.ok("profile", "save", "Course", "--time", "2h")
	text, _ = export()
	must(t, os.WriteFile(filepath.Join(student.home, "course.nbferry"), []byte(text), 0o600))
	before := student.read("config.toml")
	student.onTerminal("profile", "import", "course.nbferry", "--replace").shows("time: (not set) -> 2h").shows("mem: (not set) -> 1G").
		shows("Update this profile?").press(enter).exits(1)
	holds(t, student.begin("profile", "import", "course.nbferry", "--replace").exits(1).String(), "--yes")
	equal(t, "the settings after a no", student.read("config.toml"), before)
	holds(t, student.ok("profile", "import", "course.nbferry", "--replace", "--yes", "--json").stdout.String(),
		`"name":"Course"`, `"additions":"Course"`, `"replaced":true`, `"changes":[{"field":"time","before":"","after":"2h"}]`, `"kept":[{"field":"mem","before":"","after":"1G"}]`)
	holds(t, student.ok("profile", "import", "course.nbferry", "--replace").String(), "up to date")
	equal(t, "the running notebook", kernel.Run("ours.answer"), "7")

	must(t, os.WriteFile(filepath.Join(student.home, "course.nbferry"), []byte(strings.Replace(text, "'2h'", "'3h'", 1)), 0o600))
	holds(t, student.ok("profile", "import", "course.nbferry", "--yes").String(), "--replace", "Course 2")
}

func TestAProfilesAccountAndReservationNeedNoAccounting(t *testing.T) {
	l := newStudent(t)
	reservation := "class-" + l.user.Name
	l.user.Admin(t, "scontrol create reservation reservationname="+reservation+" starttime=now duration=60 nodes=c1 corecnt=2 "+
		"flags=ignore_jobs,flex users="+l.user.Name)
	l.ok("profile", "save", "Course", "-A", "def-class", "--reservation", reservation)
	const facts = `echo "[$SLURM_JOB_ACCOUNT $SLURM_JOB_RESERVATION]"`
	equal(t, "the job's view", l.setUpPrints(facts, "Course"), "[def-class "+reservation+"]")
	l.user.Admin(t, "scontrol delete reservationname="+reservation)
	holds(t, l.beginStart("Course").exits(1).String(), "Start without the reservation: --reservation=")
	equal(t, "the job's view", l.setUpPrints(facts, "Course", "--reservation="), "[def-class ]")
}

func TestAMissingPackageIsNamedAndCanBeDownloadedOnTheLoginNode(t *testing.T) {
	l := newStudent(t).quickEnvironments()
	// The index is on the login node's loopback, where no job can reach it.
	port := l.user.Run(t, `mkdir -p index/{rare,made/rare-1.dist-info} && cd index/made && echo 'answer = 42' >rare.py && : >rare-1.dist-info/RECORD
		printf 'Metadata-Version: 2.1\nName: rare\nVersion: 1\n' >rare-1.dist-info/METADATA
		printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >rare-1.dist-info/WHEEL
		python3 -m zipfile -c ../rare/rare-1-py3-none-any.whl * && cd ..
		python3 -u -m http.server --bind 127.0.0.1 0 </dev/null >~/index.log 2>&1 &
		until grep -oP 'port \K\d+' ~/index.log; do sleep 0.1; done`)
	l.user.WriteFile(t, ".config/pip/pip.conf", "[global]\nindex-url = http://127.0.0.1:"+port+"\n")
	must(t, os.WriteFile(filepath.Join(l.home, "needs.txt"), []byte("\ufeffrare\r\n"), 0o600))

	failed := l.beginStart("--requirements", "needs.txt").exits(1)
	holds(t, failed.String(), "The package rare is not available", "Download it before the job: --download")
	holds(t, l.runs("--module", "notebook/6", "--requirements", "needs.txt", "--download", "--", "python", "-c", "import rare; print('it is', rare.answer)"), "it is 42")
	s := l.start("--package", "http://127.0.0.1:"+port+"/rare/rare-1-py3-none-any.whl", "--download")
	equal(t, "the package", testbed.Jupyter(t, s.URL).Kernel().Run("import rare; rare.answer"), "42")

	equal(t, "a package that is nowhere", decode[session](l.beginStart("--package", "nompy", "--download").exits(1)).Problem.Code, "package-missing")
	equal(t, "a file that is nowhere", decode[session](l.beginStart("--requirements", "gone.txt").exits(1)).Problem.Code, "requirements-unreadable")
	l.hasJobs(s.JobID)
}
