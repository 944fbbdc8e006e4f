package notebook_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"nbferry/notebook"
	"nbferry/testdata/testbed"
)

// withPackages builds on the site's Jupyter, so that there is little to install.
func withPackages(packages ...string) notebook.Request {
	r := notebook6.with(testbed.QuickVirtualenv)
	r.Packages = packages
	return r
}

func (j *run) stop() {
	j.t.Helper()
	_, err := j.Stop(j.t.Context(), notebook.Tracked{Job: j.job}, "stopped")
	check(j.t, err)
	j.ended()
}

func (a *account) environments(kind notebook.EnvironmentKind) []notebook.Environment {
	a.t.Helper()
	all, err := a.Environments(a.t.Context(), notebook.KnownJobs{})
	check(a.t, err)
	return slices.DeleteFunc(all, func(e notebook.Environment) bool { return e.Kind != kind })
}

const canImport = "import importlib.util as u; print(*[bool(u.find_spec(n)) for n in ('tabulate', 'termcolor')])"

func TestPipInACellLastsForItsProfileAlone(t *testing.T) {
	t.Parallel()
	for name, request := range map[string]notebook.Request{"a built environment": withPackages("tabulate"), "the site's Jupyter": withPackages()} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t)
			hasTabulate := map[bool]string{true: "True", false: "False"}[request.Packages != nil]
			a.profile = "thesis"
			first := a.launch(request)
			kernel := first.connect().Kernel()
			contains(t, kernel.Run("%pip install --no-index termcolor"), "Successfully installed termcolor")
			kernel.Run("%pip uninstall --yes tabulate")
			first.stop()

			again := a.launch(request)
			a.profile = "course"
			seen, other := a.work(request, "python -c "+testbed.Quote(canImport))
			equal(t, "the same profile", again.connect().Kernel().Run(canImport), hasTabulate+" True")
			equal(t, "another profile", seen, hasTabulate+" False")
			lacks(t, again.output()+other.output(), "pip install", "making a virtualenv")

			if request.Packages != nil {
				equal(t, "the profiles that share what was built", a.environments(notebook.Built)[0].Profiles, []string{"course", "thesis"})
			}
			added := a.environments(notebook.Added)
			if len(added) != 1 || !slices.Equal(added[0].Profiles, []string{"thesis"}) || !strings.HasPrefix(added[0].Holds, "termcolor-") {
				t.Errorf("what was added is listed as %+v", added)
			}
		})
	}
}

// gatedPackage is a package whose install waits until ~/go is there, after making a file in ~/waiting.
func (a *account) gatedPackage() string {
	a.WriteFile(a.t, "gated/pyproject.toml", ownBackend)
	a.WriteFile(a.t, "gated/backend.py", `import os, time, zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    open(os.path.expanduser("~/waiting/" + os.environ.get("SLURM_JOB_ID", "login")), "w").close()
    while not os.path.exists(os.path.expanduser("~/go")): time.sleep(0.1)
    with zipfile.ZipFile(folder + "/gated-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("gated.py", "answer = 42")
        wheel.writestr("gated-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: gated\nVersion: 1\n")
        wheel.writestr("gated-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("gated-1.dist-info/RECORD", "")
    return "gated-1-py3-none-any.whl"
`)
	a.Run(a.t, "mkdir waiting")
	return a.Home + "/gated"
}

func (a *account) awaitInstalls(n int) {
	a.t.Helper()
	testbed.Eventually(a.t, "the installs to be halfway", func() bool {
		waiting, _ := os.ReadDir(a.Path("waiting"))
		return len(waiting) >= n
	})
}

func TestNeitherAKilledBuildNorTwoAtOnceBreakTheCache(t *testing.T) {
	a := newAccount(t)
	request := withPackages(a.gatedPackage())
	launch := func() *run {
		return a.batch(request, notebook.Work{Kind: notebook.WorkCommand, Command: "python -c 'import gated; print(gated.answer, gated.__file__)'; sleep 3000"})
	}
	killed := launch()
	a.awaitInstalls(1)
	a.cluster.Root(t, testbed.C1, "kill -KILL $(pgrep -u "+a.Name+" -f '[e]nvironments.py')")
	equal(t, "exit", killed.ended().Status.Exit, notebook.ExitKilled)
	if left := a.environments(notebook.Built); len(left) != 1 || left[0].Whole || left[0].InUse {
		t.Errorf("the killed build is listed as %+v", left)
	}

	both := []*run{launch(), launch()}
	a.awaitInstalls(3)
	a.WriteFile(t, "go", "")
	var places []string
	for _, j := range both {
		testbed.Eventually(t, "the import", func() bool { return strings.Contains(j.output(), "gated.py\n") })
		places = append(places, a.Run(t, "cat "+j.report().Status.Files.Output))
	}
	contains(t, places[0], "42 "+a.Home+"/.nbferry/envs/")
	equal(t, "the second job's package", places[1], places[0])
	built := a.environments(notebook.Built)
	if len(built) != 1 || !built[0].Whole || !built[0].InUse || built[0].Bytes < 1<<20 || built[0].Files < 100 {
		t.Fatalf("the cache holds %+v", built)
	}
	builds := "ls -d .nbferry/envs/" + built[0].ID + "/build.* | wc -l"
	equal(t, "builds that are kept", a.Run(t, builds), "1")

	// While it is in use it cannot be removed, and a rebuild leaves the running jobs their files.
	if err := a.RemoveEnvironment(t.Context(), notebook.KnownJobs{}, built[0].ID); !errors.Is(err, notebook.ErrInUse) {
		t.Errorf("removing it gave %v", err)
	}
	check(t, a.RebuildEnvironment(t.Context(), notebook.KnownJobs{}, built[0].ID))
	equal(t, "builds after the rebuild", a.Run(t, builds), "1")
	equal(t, "whole", a.environments(notebook.Built)[0].Whole, false)
	for _, j := range both {
		j.stop()
	}
	check(t, a.RemoveEnvironment(t.Context(), notebook.KnownJobs{}, built[0].ID))
	equal(t, "environments", len(a.environments(notebook.Built)), 0)
}

func TestRequirementsOnTheClusterAreReadHoweverTheyWereSaved(t *testing.T) {
	a := newAccount(t)
	a.WriteFile(t, "course/requirements.txt", "# for the course\ntabulate\n-r more/colours.txt\n")
	a.WriteFile(t, "course/more/colours.txt", "termcolor >= 1\n")
	request := withPackages()
	request.Dir, request.Requirements = "course", "requirements.txt"
	a.expect("packages", request, "python -c "+testbed.Quote(canImport), "True True")

	// As Notepad saves it. Being the same requirements, they need no other environment.
	a.Run(t, `printf '  tabulate \r\n\r\n-r more/colours.txt\r\n' | iconv -t UTF-16 >course/requirements.txt`)
	_, second := a.work(request, "true")
	lacks(t, second.output(), "pip install")

	// As poetry exports them, with a link that is no file.
	a.Run(t, `wheel=$(echo "$(sed -n 's/^find-links = //p' /etc/pip.conf)"/termcolor-*.whl) version=${wheel#*/termcolor-}
		printf -- '--find-links=file:///nothing\ntermcolor==%s \\\n  --hash=sha256:%.64s\n' "${version%%-*}" "$(sha256sum "$wheel")" >hashed.txt`)
	hashed := withPackages("tabulate")
	hashed.RequirementsText = a.Run(t, "cat hashed.txt")
	_, third := a.work(hashed, "true")
	contains(t, third.output(), "Successfully installed termcolor", "Successfully installed tabulate", "file:///nothing")
	lacks(t, third.output(), "=file:")

	a.WriteFile(t, "course/more/colours.txt", "nunpy\n")
	equal(t, "the missing package", a.launch(request).ended().MissingPackage(), "nunpy")
}
