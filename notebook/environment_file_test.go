package notebook_test

import (
	"strings"
	"testing"

	"nbferry/notebook"
	"nbferry/testdata/testbed"
)

func TestThePythonsThatAFileAllows(t *testing.T) {
	for versions, want := range map[string]string{
		"": "", "unreadable,<3.8": "3.6 3.7", ">=3.9, <3.12, !=3.10.*": "3.9 3.11", "==3.11.*": "3.11", "==3.11": "3.11", "~=3.11.4": "3.11",
		">3.10,<=3.11": "3.10 3.11", "~=3.29": "3.29 3.30", ">=3.12.4,<3.13": "3.12",
	} {
		equal(t, versions, strings.Join(notebook.EnvironmentFile{Python: versions}.Pythons(), " "), want)
	}
}

func TestAProjectsCodeIsImportedAndAnotherPythonIsSaid(t *testing.T) {
	a := newAccount(t)
	a.WriteFile(t, "survey/src/survey/__init__.py", "version = 'mine'")
	// As after an editable install, neither of these hides anything.
	a.WriteFile(t, "survey/src/json.py", "raise SystemExit('hidden')")
	a.WriteFile(t, "survey/src/tabulate.py", "raise SystemExit('hidden')")
	r := withPackages()
	r.Dir = "survey"
	r.FromFile = notebook.EnvironmentFile{Path: "/laptop/pyproject.toml", Local: true, Requirements: "tabulate\ntermcolor ; os_name == 'nt'", Python: ">=3.13", Imports: "."}
	j := a.expect("imports", r, "cd / && python -c 'import json, tabulate' && echo $("+versionsOf("survey")+") $("+whence("termcolor")+")", "mine none",
		notebook.Note{Kind: notebook.NoteOtherPython, Subjects: []string{"3.11"}})
	contains(t, j.output(), "the packages are those of pyproject.toml")

	trial, err := a.TryRequest(t.Context(), r, nil)
	check(t, err)
	equal(t, "the login node's answer", trial.Python, "3.11")

	r.FromFile.Requirements = "nunpy"
	failed := a.batch(r, notebook.Work{Kind: notebook.WorkCommand, Command: "true"}).ended()
	equal(t, "what was being installed", failed.Status.Subject, "pyproject.toml")
}

// withConda gives the user one of the three programs, which knows only the test cluster's own channel.
func (a *account) withConda(program string) {
	a.WriteFile(a.t, ".condarc", "channels: [file://"+testbed.Software("channel")+"]\npkgs_dirs: [~/pkgs]\nnotify_outdated_conda: false\n")
	a.Run(a.t, "mkdir bin; ln -s "+testbed.Software("miniforge")+"/bin/"+program+" bin; echo 'PATH=~/bin:$PATH' >.bash_profile")
}

// condaFile asks for packages on top of the site's Jupyter.
func condaFile(packages ...string) notebook.Request {
	r := withPackages()
	r.FromFile = notebook.EnvironmentFile{Path: "environment.yml", Local: true, Conda: "dependencies:\n    - " + strings.Join(packages, "\n    - ")}
	return r
}

// whichBzip2 prints the kind of folder that this program comes from.
const whichBzip2 = `type -P bzip2 | grep -oE '(/envs|/nbferry-envs|/built)[/.].*/conda/' | grep -oE '^/[a-z-]+'`

func TestEachProgramBuildsACondaFileThatIsKeptAndCleared(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"micromamba", "mamba", "conda"} {
		t.Run(program, func(t *testing.T) {
			a := newAccount(t)
			a.withConda(program)
			r := condaFile("bzip2=1.0")
			r.FromFile.Conda += "\nvariables:\n    COURSE: ml"
			a.expect("the first job", r, "echo $("+whichBzip2+") $COURSE", "/envs ml")
			equal(t, "the user's own environments", a.Run(t, "grep -s nbferry .conda/environments.txt || true"), "")
			kept := a.environments(notebook.Built)
			if len(kept) != 1 || kept[0].Holds != "bzip2=1.0" || !kept[0].Whole || kept[0].Edited != nil {
				t.Fatalf("it is listed as %+v", kept)
			}
			if program != "micromamba" {
				return
			}
			lacks(t, a.expect("the second job", r, whichBzip2, "/envs").output(), "making a conda")

			a.Run(t, "cd .nbferry/envs/*/current/conda/bin && rm bzip2 && echo mine >my-tool")
			moved := notebook.Note{Kind: notebook.NoteEditsMoved, Subjects: []string{a.Home + "/nbferry-files/environment-" + kept[0].ID}}
			contains(t, a.expect("after a purge", r, whichBzip2, "/envs", moved).output(), "has lost files")
			// Another environment's links to the same files are no edit.
			r.Fresh = true
			a.expect("afresh", r, whichBzip2, "/built")
			a.Run(t, "cd .nbferry/envs/*/current/conda/bin && rm bzgrep && echo edited >bzgrep")
			testbed.Eventually(t, "the jobs to go", func() bool { return len(a.Jobs(t)) == 0 })
			check(t, a.RemoveEnvironment(t.Context(), notebook.KnownJobs{}, kept[0].ID))
			equal(t, "what is left", a.Run(t, "find nbferry-files ! -type d -printf '%f\n' | sort; find .nbferry -name conda"), "bzgrep\nmy-tool")
		})
	}
}

func TestACondaFileThatCannotBeBuilt(t *testing.T) {
	a := newAccount(t)
	r, work := condaFile("nunpy"), notebook.Work{Kind: notebook.WorkCommand, Command: "true"}
	lacksConda := func() bool {
		trial, err := a.TryRequest(t.Context(), r, nil)
		check(t, err)
		return trial.LacksConda
	}
	equal(t, "with no conda", lacksConda(), true)
	equal(t, "exit", a.batch(r, work).ended().Status.Exit, notebook.ExitNoConda)

	a.withConda("micromamba")
	equal(t, "with one", lacksConda(), false)
	failed := a.batch(r, work).ended()
	equal(t, "exit", failed.Status.Exit, notebook.ExitConda)
	contains(t, failed.Output, "nunpy")
	equal(t, "what is left", a.Run(t, "find .nbferry/envs -name 'build.*'"), "")
}

func TestTheLoginNodeBuildsACondaFileForAClassThatHasNoConda(t *testing.T) {
	teacher := newAccount(t)
	student := anotherAccount(t)
	teacher.withConda("micromamba")
	project := teacher.AddProject(t)
	teacher.Run(t, "chmod 2750 "+project)
	r := condaFile("bzip2")
	r.FromFile.Requirements, r.SharedEnv, r.Download = "tabulate", project+"/course", true
	r.Modules = []string{"jupyterlab/4"}
	check(t, teacher.Download(t.Context(), "course", r, nil))
	teacher.Run(t, "rm bin/micromamba; test ! -e .nbferry/downloads")

	command := "echo $(" + whichBzip2 + ") $(" + whence("tabulate") + ")"
	teacher.expect("the teacher's job", r, command, "/nbferry-envs shared")
	check(t, student.Download(t.Context(), "course", r, nil))
	student.expect("a student's job", r, command, "/nbferry-envs shared")
	equal(t, "what the student has downloaded", len(student.environments(notebook.Downloaded)), 0)
	equal(t, "what is closed or writable", student.Run(t, "find "+r.SharedEnv+` ! -type l \( ! -readable -o -writable \)`), "")
}

// withUV puts the real uv behind a script that notes its arguments.
func (a *account) withUV() {
	a.WriteFile(a.t, ".local/bin/uv", "#!/bin/sh\necho \"$@\" >>~/uv.log\nexec "+testbed.Software("uv")+"/bin/uv \"$@\"")
}

func fromWheels(packages ...string) notebook.Request {
	return notebook.Request{Setup: testbed.QuickVirtualenv, Packages: packages}
}

func TestUVInstallsWithPipsSettings(t *testing.T) {
	a := newAccount(t)
	a.withUV()
	a.addWheels("helper-1.0", "helper-2.0")
	a.AddWheel(t, "served/private", "private", "1.0", "helper")
	a.WriteFile(t, "server.py", `import base64, http.server as h
class Handler(h.SimpleHTTPRequestHandler):
    def send_head(self):
        if self.headers["Authorization"] == "Basic " + base64.b64encode(b"ada:sesame-0123456789").decode():
            return super().send_head()
        self.send_error(401)
h.test(Handler, port=0, bind="127.0.0.1")`)
	port := a.On(t, testbed.C1, `cd served; python3 -u ~/server.py </dev/null >~/served.log 2>&1 &
		until grep -oP 'port \K\d+' ~/served.log; do sleep 0.1; done`)
	a.WriteFile(t, "limits.txt", "helper<2")
	// None of uv's own settings count.
	a.WriteFile(t, "uv.toml", "no-index = true")
	r := fromWheels("private")
	r.Setup += "export UV_OFFLINE=1 PIP_CONSTRAINT=~/limits.txt PIP_ONLY_BINARY=:all: PIP_INDEX_URL=http://ada:sesame-0123456789@127.0.0.1:" + port
	j := a.expect("versions", r, versionsOf("private", "helper"), "1.0 1.0")
	contains(t, j.output(), "+ private==1.0")
	lacks(t, j.output()+a.Run(t, "cat uv.log"), "sesame", "pip is used")
	equal(t, "what counts as the user's", a.environments(notebook.Built)[0].Edited, []string(nil))
	equal(t, "uv's cache", a.Run(t, "ls -d .cache/uv .local/share/uv 2>/dev/null || true"), "")
}

func TestPipDoesWhatUVCannot(t *testing.T) {
	a := newAccount(t)
	a.withUV()
	a.addWheels("mylib-1.0", "other-1.0")
	a.addSource("source", "local", "version = 1")
	unknown := fromWheels("mylib")
	unknown.Setup += "export PIP_IGNORE_REQUIRES_PYTHON=1"
	a.expect("a setting that uv lacks", unknown, versionsOf("mylib"), "1.0")
	a.expect("a folder", fromWheels("./source"), versionsOf("local"), "1")
	a.expect("the site's own packages", withPackages("other"), versionsOf("other"), "1.0")
	equal(t, "uv's runs", a.Run(t, "cat uv.log 2>/dev/null || true"), "")

	failed := a.batch(fromWheels("nunpy"), notebook.Work{Kind: notebook.WorkCommand, Command: "true"})
	equal(t, "the missing package", failed.ended().MissingPackage(), "nunpy")
	contains(t, failed.output(), "uv could not do it")
}
