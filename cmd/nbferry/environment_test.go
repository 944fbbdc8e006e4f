//go:build linux

package main

import (
	"os"
	"path/filepath"
	"testing"

	"nbferry/testdata/testbed"
)

func TestACondaFileIsRefusedWithoutCondaAndRunsANotebookWithIt(t *testing.T) {
	l := newStudent(t).quickEnvironments()
	channel := "file://" + testbed.Software("channel")
	must(t, os.WriteFile(filepath.Join(l.home, "environment.yml"),
		[]byte("name: ml\r\nchannels:\r\n  - "+channel+"\r\ndependencies:\r\n  - python=3.11\r\n  - zeromq\r\n  - six\r\n  - pip:\r\n    - termcolor\r\nprefix: C:\\envs\\ml\r\n"), 0o600))
	l.ok("profile", "save", "ML", "--environment", "environment.yml")

	holds(t, l.begin("start", "ML").exits(1).String(), "environment.yml needs conda", "Install with pip: --no-conda")
	l.hasJobs()
	const cell = "import sys, six, termcolor; print('from conda:', '/conda' in sys.base_prefix, '/conda/' in six.__file__)"
	holds(t, l.runs("ML", "--no-conda", "--module", "notebook/6", "--", "python", "-c", cell), "from conda: False False")

	l.user.Run(t, "mkdir bin; ln -s "+testbed.Software("miniforge")+"/bin/micromamba bin; echo 'PATH=~/bin:$PATH' >>.bash_profile")
	kernel := testbed.Jupyter(t, l.start("ML").URL).Kernel()
	equal(t, "the kernel", kernel.Run(cell), "from conda: True True")
	kernel.Run("%pip install --no-index tabulate")
	lacks(t, kernel.Run("import tabulate; tabulate.__file__"), "/conda/")
	holds(t, l.ok("env", "list").stdout.String(), "python=3.11 zeromq six")
	holds(t, l.ok("profile", "export", "ML").stdout.String(), "environment-text", "- python=3.11", "requirements-text = ", "termcolor")
}

func TestAProjectBringsItsPackagesAndARenewalSeesAChange(t *testing.T) {
	l := newStudent(t).quickEnvironments()
	save := func(name, text string) {
		name = filepath.Join(l.home, "survey", name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		must(t, os.WriteFile(name, []byte(text), 0o600))
	}
	save("pyproject.toml", "[project]\nname = 'survey'\ndependencies = ['tabulate']\n")
	save("src/survey/__init__.py", "answer = 42\n")
	l.ok("profile", "save", "Survey", "--project", "survey", "--module", "notebook/6")
	started := l.beginStart("Survey").exits(0)
	holds(t, started.stderr.String(), "Packages come from the project's pyproject.toml.")
	s := decode[session](started)
	equal(t, "the first job", testbed.Jupyter(t, s.URL).Kernel().Run("import survey, tabulate; survey.answer"), "42")

	save("pyproject.toml", "[project]\nname = 'survey'\ndependencies = ['termcolor']\n")
	l.ok("renew", s.ID, "--yes")
	holds(t, testbed.Jupyter(t, s.URL).Kernel().Run("import survey, termcolor; termcolor.__file__"), "/.nbferry/envs/")
}
