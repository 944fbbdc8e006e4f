package notebook_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/testdata/testbed"
)

const ownBackend = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n"

// addSource makes a package that pip builds from a folder. Its version stays 1, whatever its module says.
func (a *account) addSource(folder, name, code string) {
	a.WriteFile(a.t, folder+"/pyproject.toml", ownBackend)
	a.WriteFile(a.t, folder+"/"+name+".py", code)
	a.WriteFile(a.t, folder+"/backend.py", fmt.Sprintf(`import zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(folder + "/%[1]s-1-py3-none-any.whl", "w") as wheel:
        wheel.write("%[1]s.py")
        wheel.writestr("%[1]s-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: %[1]s\nVersion: 1\n")
        wheel.writestr("%[1]s-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("%[1]s-1.dist-info/RECORD", "")
    return "%[1]s-1-py3-none-any.whl"
`, name))
}

// addWheels gives the user a folder of packages, each as NAME-VERSION, and sets their pip to look there too.
func (a *account) addWheels(wheels ...string) {
	for _, wheel := range wheels {
		name, version, _ := strings.Cut(wheel, "-")
		a.AddWheel(a.t, "wheels", name, version)
	}
	a.WriteFile(a.t, ".config/pip/pip.conf", fmt.Sprintf("[global]\nfind-links = %s %s/wheels\n", testbed.Software("wheelhouse"), a.Home))
}

// work runs a command as a batch job, which has the layers of a notebook's kernel and is quicker. It returns the last line printed.
func (a *account) work(r notebook.Request, command string) (string, *run) {
	a.t.Helper()
	r.Submit = scheduler.SubmitBatch
	j := a.launchWork(r, &notebook.Work{Kind: notebook.WorkCommand, Command: command}, notebook.BindAll)
	status := j.await("an ending", "ending=", func(r notebook.Report) bool { return r.Status != nil && r.Status.Exit != "" }).Status
	if status.ExitCode == nil || *status.ExitCode != 0 {
		a.t.Fatalf("%q ended as %+v:\n%s", command, status, j.output())
	}
	return a.Run(a.t, "tail -n 1 "+testbed.Quote(status.Files.Output)), j
}

func (a *account) expect(what string, r notebook.Request, command, want string, notes ...notebook.Note) *run {
	a.t.Helper()
	got, j := a.work(r, command)
	equal(a.t, what, got, want)
	equal(a.t, what+", its notes", j.report().Notes, notes)
	return j
}

func versionsOf(names ...string) string {
	return fmt.Sprintf(`python -c 'import %s; print(%s.version)'`, strings.Join(names, ", "), strings.Join(names, ".version, "))
}

func TestTheLaterWordOnAPackageWins(t *testing.T) {
	a := newAccount(t)
	a.addWheels("mylib-1.0", "mylib-2.0", "helper-1.0", "helper-2.0", "other-1.0")
	a.AddWheel(t, "wheels", "mylib", "2.0", "helper>=2")
	a.profile = "thesis"
	all := versionsOf("mylib", "helper", "other")
	a.expect("added", withPackages(), "pip install -q mylib==1.0 helper==1.0 other && "+all, "1.0 1.0 1.0")
	pinned := withPackages("mylib==2.0")
	a.expect("pinned, and then installed again", pinned, "echo $("+all+") $(pip install -q mylib==1.0 && "+all+")", "2.0 2.0 1.0 1.0 2.0 1.0")

	a.profile, pinned.Additions = "final thesis", "thesis"
	a.expect("at the next start, renamed", pinned, all, "1.0 2.0 1.0", notebook.Note{Kind: notebook.NoteAddedWins, Subjects: []string{"mylib 1.0"}})
	equal(t, "whose additions they are", a.environments(notebook.Added)[0].Profiles, []string{"final thesis"})
}

// The first release kept no record of what was named, of an environment's files, or of what it was built from.
func TestEnvironmentsWithNoRecordsAreUsedAsTheyAre(t *testing.T) {
	a := newAccount(t)
	a.addWheels("mylib-1.0", "mylib-2.0", "other-1.0", "other-2.0")
	a.profile = "thesis"
	pinned := withPackages("mylib==2.0", "other==2.0")
	// What this one puts into an environment has records of files that were never made.
	pinned.Setup = "PATH=$PATH:" + testbed.Software("virtualenv2017") + "/bin"
	a.work(pinned, "pip install -q mylib==1.0 other==1.0")
	a.Run(t, `cd .nbferry/envs; rm */current/*.json */current/lib/*/site-packages/nbferry_layers.py
		touch -d yesterday */current/lib/*/site-packages/other-1.0.dist-info`)
	j := a.expect("what was added after the build, and before it", pinned, versionsOf("mylib", "other"), "1.0 2.0",
		notebook.Note{Kind: notebook.NoteAddedWins, Subjects: []string{"mylib 1.0"}})
	lacks(t, j.output(), "pip install")
}

func TestANamedPackageBeatsPythonpathAndFollowsWhatItBorrows(t *testing.T) {
	a := newAccount(t)
	a.addWheels("mylib-1.0", "mylib-2.0", "lent-1.0", "lent-2.0", "rest-1.0", "rest-2.0")
	a.Run(t, "python3 -m pip install -q --no-index --target site mylib==1.0 lent==1.0 rest==1.0")
	a.Admin(t, "chown -R root "+a.Home+"/site")
	a.WriteFile(t, "modules/stack/1.lua", `prepend_path("PYTHONPATH", "`+a.Home+`/site")`)
	a.WriteFile(t, "code/statistics.py", "version = 'mine'")
	a.WriteFile(t, ".bash_profile", "module use ~/modules; export PYTHONPATH=~/code")
	r := withPackages("mylib==2.0", "lent==1.0")
	r.Modules = append(r.Modules, "stack")
	all := versionsOf("mylib", "lent", "rest", "statistics")
	a.expect("over a module", r, "echo $("+all+") $(pip install -q rest==2.0 && "+versionsOf("rest")+")", "2.0 1.0 1.0 mine 2.0")

	a.Admin(t, "chown -R "+a.Name+" "+a.Home+"/site")
	a.Run(t, "rm -r site/lent*; python3 -m pip install -q --no-index --target site lent==2.0")
	a.Admin(t, "chown -R root "+a.Home+"/site")
	a.expect("once the module has another version", r, all, "2.0 1.0 2.0 mine")
}

func TestWhatTheProfileNamesBeatsOldCopiesOfItAndOfWhatItNeeds(t *testing.T) {
	a := newAccount(t)
	a.addWheels("mylib-1.0", "helper-1.0", "helper-2.0")
	a.AddWheel(t, "wheels", "light", "1.0", "helper>=2")
	a.Run(t, `python3 -m pip install -q --no-index --target .local/lib/python3.11/site-packages mylib==1.0 helper==2.0
		python3 -m pip install -q --no-index --target old helper==1.0; echo 'export PYTHONPATH=~/old' >.bash_profile`)
	a.WriteFile(t, "src/mylib/__init__.py", "version = 'edited'")
	a.WriteFile(t, "src/pyproject.toml", "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n[project]\nname = 'mylib'\nversion = '3'\n"+
		"[tool.setuptools]\npackages = ['mylib']\n")
	a.WriteFile(t, "src/backend.py", "import sys; sys.path.append('"+testbed.Software("base")+"/lib/python3.11/site-packages')\nfrom setuptools.build_meta import *")
	r := withPackages("light")
	r.RequirementsText = "-e ./src"
	a.expect("an editable one, and a dependency", r, versionsOf("mylib", "helper"), "edited 2.0")
}

func TestAPackageFollowsItsSource(t *testing.T) {
	t.Parallel()
	for _, download := range []bool{false, true} {
		t.Run(fmt.Sprint("download=", download), func(t *testing.T) {
			a := newAccount(t)
			edit := func(version string) {
				a.addSource("thesis/src", "near", "version = "+version)
				a.addSource("repo", "far", "version = "+version)
				a.Run(t, "cd repo; git init -qb main; git add .; git -c user.name=me -c user.email=me@cluster.test commit -qm edit")
			}
			r := withPackages("./src", "tabulate")
			r.Dir, r.RequirementsText, r.Download = "thesis", "far @ git+file://localhost"+a.Home+"/repo@main", download
			expect := func(what, want string, notes ...notebook.Note) string {
				if download {
					check(t, a.Download(t.Context(), "", r, nil))
				}
				return a.expect(what, r, versionsOf("near", "far"), want, notes...).output()
			}
			edit("1")
			expect("at first", "1 1")
			edit("2")
			lacks(t, expect("edited", "2 2"), "making a virtualenv")
			if download {
				return
			}
			a.Run(t, "mv repo away")
			lacks(t, expect("unchanged, and out of reach", "2 2", notebook.Note{
				Kind: notebook.NoteOutOfReach, Subjects: []string{r.RequirementsText},
			}), "pip install")
		})
	}
}

func TestWhatAPurgeHasThinnedOutIsMadeWhole(t *testing.T) {
	a := newAccount(t)
	a.addWheels("mylib-1.0", "mine-1.0")
	a.profile = "thesis"
	r := withPackages("mylib")
	const use = "python -c 'import mylib.deep.rare, mine.deep.rare; print(42)'"
	a.work(r, "pip install -q mine && "+use)
	lacks(t, a.expect("untouched", r, use, "42").output(), "pip install")
	a.Run(t, "cd .nbferry/envs; rm */current/lib/*/site-packages/{mylib,mine}/deep/rare.py $(dirname $(grep -l kind=added */about))/current/pyvenv.cfg")
	contains(t, a.expect("thinned out", r, use, "42").output(), "has lost files, so it is built again")

	a.Run(t, "rm wheels/mine-* .nbferry/envs/*/current/lib/*/site-packages/mine/deep/rare.py")
	j := a.expect("an addition that cannot be had again", r, versionsOf("mylib"), "1.0", notebook.Note{Kind: notebook.NoteAddedDamaged, Subjects: []string{"mine 1.0"}})
	lacks(t, j.output(), "built again")

	a.AddWheel(t, "wheels", "mine", "2.0")
	a.Run(t, "rm .nbferry/envs/*/current/lib/*/site-packages/mine-1.0.dist-info/RECORD")
	got, _ := a.work(withPackages("mine==2.0"), versionsOf("mine"))
	equal(t, "named, where pip cannot remove the addition", got, "2.0")
}

func TestPipDoesWhatItWouldByHand(t *testing.T) {
	a := newAccount(t)
	// As PyTorch's index does, this one has a few packages and no Jupyter. The user's usual index has the rest.
	a.AddWheel(t, "torch-index/torch", "torch", "1.0")
	a.AddWheel(t, "usual/torch", "torch", "2.0")
	a.AddWheel(t, "usual/vision", "vision", "1.0", "torch")
	a.AddWheel(t, "usual/vision", "vision", "2.0", "torch>=2")
	a.AddWheel(t, "wheels", "vision", "0.1")
	port, err := a.Try(testbed.C1, `python3 -u -m http.server --bind 127.0.0.1 0 </dev/null >index.log 2>&1 &
		until grep -oP 'port \K\d+' index.log; do sleep 0.1; done`)
	check(t, err)
	a.WriteFile(t, ".config/pip/pip.conf", fmt.Sprintf(
		"[global]\nindex-url = http://127.0.0.1:%s/usual\nfind-links = %s/wheels\nquiet = 1\n[install]\ntarget = %[2]s/elsewhere\n", port, a.Home))
	a.AddWheel(t, "torch-index/audio", "audio", "1.0", "torch==1.0")
	a.AddWheel(t, "own-wheels", "rare", "1.0")
	r := withPackages("vision", "rare")
	r.RequirementsText = "--index-url http://127.0.0.1:" + port + "/torch-index\n--find-links own-wheels\naudio"
	a.expect("the file's torch, and the vision that fits it", r, versionsOf("torch", "vision"), "1.0 1.0")
	if _, err := os.Stat(a.Path("elsewhere")); err == nil {
		t.Error("pip installed outside the environment")
	}
}

func TestAVirtualenvThatIsOlderThanItsPython(t *testing.T) {
	a := newAccount(t)
	r := notebook.Request{
		Setup:    fmt.Sprintf("PATH=%s/bin:$PATH:%s/bin", testbed.Software("python312"), testbed.Software("virtualenv2017")),
		Packages: []string{"tabulate"},
	}
	j := a.expect("Python", r, "python -c 'import sys, tabulate; print(sys.version_info[:2])'", "(3, 12)")
	contains(t, j.output(), "this virtualenv does not work with this Python")
}

func TestCondaEnvironments(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"", "micromamba", "mamba", "conda"} {
		t.Run("with "+tool, func(t *testing.T) {
			a := newAccount(t)
			a.WriteFile(t, "micromamba/envs/ml/conda-meta/state", `{"env_vars": {"COURSE": "ml 101"}}`)
			a.WriteFile(t, "micromamba/envs/ml/conda-meta/history", "")
			a.WriteFile(t, "micromamba/envs/ml/etc/conda/activate.d/data.sh", "export DATA=here")
			a.WriteFile(t, ".condarc", "envs_dirs:\n  - ~/micromamba/envs\n")
			a.Run(t, "/usr/bin/python3 -m venv --without-pip micromamba/envs/ml; rm micromamba/envs/ml/bin/activate; mkdir bin")
			if tool != "" {
				a.Run(t, "ln -s "+testbed.Software("miniforge")+"/bin/"+tool+" bin; echo 'PATH=~/bin:$PATH' >.bash_profile")
			}
			requests := []notebook.Request{
				{Conda: "ml"}, {Setup: "eval \"$(conda shell.bash hook)\"\nconda activate ml"}, {Conda: "~/micromamba/envs/ml"}, {Venv: "micromamba/envs/ml"},
				{Setup: "micromamba activate ./micromamba/envs/ml/"}, {Setup: "mamba activate ml\nmamba deactivate\nsource activate ml"},
			}
			if tool != "" && !testbed.All() {
				requests = slices.Delete(requests, 1, len(requests))
			}
			for _, r := range requests {
				a.expect(r.Conda+r.Venv+r.Setup, r, `echo $(python -c 'import sys; print(sys.prefix)') $COURSE $DATA`, a.Home+"/micromamba/envs/ml ml 101 here")
			}
			if tool == "conda" {
				a.expect("conda's own way", notebook.Request{Setup: `command -v mamba || eval "$(conda shell.bash activate ml)"`}, "echo $COURSE", "ml 101")
			}
			if tool == "" {
				a.Run(t, "mkdir -p .conda/envs/ml/conda-meta")
				contains(t, a.launch(requests[0]).ended().Output, "are named ml; give the folder of one")
			}
		})
	}
}
