package notebook_test

import (
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"nbferry/notebook"
	"nbferry/testdata/testbed"
)

func (a *account) trial(r notebook.Request, packages ...string) notebook.Trial {
	a.t.Helper()
	trial, err := a.TryRequest(a.t.Context(), r, packages)
	require.NoError(a.t, err)
	return trial
}

func TestModulesAreTriedOnTheLoginNode(t *testing.T) {
	a := newAccount(t)
	a.WriteFile(t, ".bash_profile", "export LANG=fr_FR.UTF-8")
	failure := func(modules ...string) notebook.ModuleFailure {
		found := *a.trial(notebook.Request{Modules: modules}).Module
		found.Output = ""
		return found
	}
	require.Equal(t, notebook.ModuleFailure{Index: 1, NotFound: true}, failure("python", "pandas"))
	require.Equal(t, notebook.ModuleFailure{NotFound: true}, failure("fftw"))
	require.Equal(t, notebook.ModuleFailure{Index: 1, Prerequisites: []string{"fftw"}}, failure("gcc/12", "hdf5"))
	require.Equal(t, notebook.ModuleFailure{}, failure("broken"))
	require.Equal(t, notebook.ModuleFailure{}, failure("$(>ran)"))

	list, err := a.ListModules(t.Context(), []string{"gcc/13"})
	require.NoError(t, err)
	require.Equal(t, []string{"gcc/13"}, list.Loaded)
	require.Contains(t, list.Visible, "fftw/3.3")
	require.NotContains(t, list.Visible, "hdf5/1.14")
	require.Contains(t, list.All, "hdf5/1.14")
	parents, err := a.ModuleParents(t.Context(), []string{"fftw/3.3", "gcc/12"})
	require.NoError(t, err)
	require.Equal(t, map[string][][]string{"fftw/3.3": {{"gcc/13"}, {"gcc/12"}}}, parents)

	t.Log("Environment Modules 3 fails with status 0")
	a.WriteFile(t, ".bash_profile", `module() { [[ $2 == gcc ]] || echo "ModuleCmd_Load.c(213):ERROR:105: Unable to locate a modulefile for '$2'" >&2; }`)
	require.Equal(t, notebook.ModuleFailure{Index: 1, NotFound: true}, failure("gcc", "pandas"))
	a.WriteFile(t, ".bash_profile", "unset -f module")
	require.Equal(t, notebook.ModuleFailure{}, failure("gcc"))
}

func TestFoldersAreLookedForOnTheLoginNode(t *testing.T) {
	a := newAccount(t)
	a.Run(t, "mkdir -p work/thesis .conda/envs/torch/conda-meta; touch work/notes; ln -s /local/disk node")
	for dir, want := range map[string]notebook.Place{
		"work/thesis/":  {State: notebook.PlaceThere, Shared: true},
		"$HOME/work/x":  {State: notebook.PlaceMissing, Shared: true, CanCreate: true, Beside: []string{"thesis"}},
		"~/work/x/y":    {State: notebook.PlaceMissing, Shared: true, CanCreate: true},
		"~/work/notes":  {State: notebook.PlaceClosed, Shared: true},
		"~/node/data":   {State: notebook.PlaceClosed},
		"/local/disk":   {State: notebook.PlaceMissing},
		"$SLURM_TMPDIR": {},
	} {
		got := a.trial(notebook.Request{Dir: dir}).Folder
		require.Equal(t, want.State == notebook.PlaceThere, got.FreeBytes != nil, dir)
		got.FreeBytes = nil
		require.Equal(t, want, got, dir)
	}
	require.Equal(t, notebook.PlaceMissing, a.trial(notebook.Request{Venv: "work/thesis"}).Environment.State)
	require.Equal(t, notebook.PlaceThere, a.trial(notebook.Request{Conda: "torch"}).Environment.State)
	require.Equal(t, notebook.PlaceMissing, a.trial(notebook.Request{Conda: "troch"}).Environment.State)
	a.WriteFile(t, ".bash_profile", "export CONDA_EXE="+testbed.Software("miniforge")+"/bin/conda")
	require.Equal(t, notebook.PlaceMissing, a.trial(notebook.Request{Conda: "troch"}).Environment.State)
	require.Empty(t, a.trial(notebook.Request{Conda: "base"}).Environment.State, "conda knows it")
}

func TestPackagesAreLookedUpWhereTheJobsPipWouldLook(t *testing.T) {
	a := newAccount(t)
	found, missing, doubt := notebook.PackageTrial{Found: true}, notebook.PackageTrial{Missing: true, Versions: []string{}}, notebook.PackageTrial{}
	tells := func(r notebook.Request, want map[string]notebook.PackageTrial) {
		t.Helper()
		got := a.trial(r, slices.Collect(maps.Keys(want))...).Packages
		for item := range want {
			require.Equal(t, want[item], got[item], item)
		}
	}
	with := func(change func(*notebook.PackageTrial)) notebook.PackageTrial {
		trial := missing
		change(&trial)
		return trial
	}
	near := func(name string) notebook.PackageTrial {
		return with(func(p *notebook.PackageTrial) { p.Nearest = name })
	}
	python := notebook.Request{Modules: []string{"python/3.11"}}
	a.Run(t, `python3 -m venv --without-pip env; mkdir -p env/lib/python3.11/site-packages/mine-1.0.dist-info \
		.nbferry/envs/0123456789/current/lib/python3.11/site-packages/withdrawn-1.0.dist-info`)
	tells(python, map[string]notebook.PackageTrial{
		"Tabulate[widechars]>=0.1": found, "typing.extensions": found, "tabulte": near("tabulate"), "bs4": near("beautifulsoup4"),
		"mine": missing, "withdrawn": doubt, "tabulate=1": doubt,
		"math": with(func(p *notebook.PackageTrial) { p.BuiltIn = true }),
	})
	require.Len(t, a.trial(python, "tabulate==99").Packages["tabulate==99"].Versions, 1)
	tells(notebook.Request{Venv: "env"}, map[string]notebook.PackageTrial{"mine": found, "mine>1": missing})
	tells(notebook.Request{Modules: []string{"python/3.6"}}, map[string]notebook.PackageTrial{"tabulte": near("tabulate"), "brotli": doubt})
	tells(notebook.Request{SharedEnv: "/usr"}, map[string]notebook.PackageTrial{"tabulte": doubt})

	t.Log("pip's settings, however it lists them")
	a.Wheelhouse = true
	a.Run(t, `mkdir "ada's"; touch "ada's/labtools-1.0-py3-none-any.whl"`)
	for variables, item := range map[string]string{"PIP_QUIET=1": "tabulate", "PIP_FIND_LINKS=": "tabulate", `PIP_FIND_LINKS=~/"ada's"`: "labtools"} {
		a.WriteFile(t, ".bash_profile", "export "+variables)
		assert.Equal(t, found, a.trial(python, item).Packages[item], variables)
	}
	a.Wheelhouse = false

	t.Log("an index that wants a password")
	a.WriteFile(t, "index.py", `import base64, http.server
class Index(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        files = {"/source-only/": "source-only-1.0.tar.gz", "/numpy/": "numpy-2.0&#43;site-py3-none-any.whl", "/on-arm/": "on_arm-1-py3-none-linux_aarch64.whl"}
        signed_in = self.headers["Authorization"] == "Basic " + base64.b64encode(b"ada:s3cret").decode()
        self.send_response(401 if not signed_in else 503 if self.path == "/busy/" else 200 if self.path in files else 404)
        self.end_headers()
        self.wfile.write('<a href="/files/{}#sha256=0">'.format(files.get(self.path)).encode())
server = http.server.HTTPServer(("127.0.0.1", 0), Index)
print(server.server_port, flush=True)
server.serve_forever()`)
	port := a.Run(t, "python3 index.py </dev/null >port 2>index.log & until grep . port; do sleep 0.1; done")
	a.WriteFile(t, ".bash_profile", "export PIP_INDEX_URL=http://ada:s3cret@127.0.0.1:"+port)
	tells(python, map[string]notebook.PackageTrial{"source_only==1.0": found, "nompy": near("numpy"), "on-arm": doubt, "busy": doubt})
	log, _ := os.ReadFile(a.Path("index.log"))
	require.NotContains(t, string(log), "/files/")

	a.Wheelhouse = true
	tells(python, map[string]notebook.PackageTrial{"source-only": with(func(p *notebook.PackageTrial) { p.IndexOff = true })})
	a.Wheelhouse = false
	for _, variables := range []string{"PIP_INDEX_URL=http://127.0.0.1:" + port, "PIP_FIND_LINKS=/local/wheels", "PIP_CONFIG_FILE=/dev/null PIP_INDEX_URL=http://127.0.0.1:9"} {
		a.WriteFile(t, ".bash_profile", "export "+variables)
		tells(notebook.Request{}, map[string]notebook.PackageTrial{"tabulte": doubt})
	}
}

func TestOnlyPlainSetUpLinesAreTakenToProvideNothing(t *testing.T) {
	for setup, may := range map[string]bool{
		"": false, "# mkdir x\r\nexport OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK\r\nTITLE='a b'\necho hello\nulimit -s unlimited": false,
		"module use ~/modules": true, "mkdir -p ~/x": true, "export PIP_INDEX_URL=x": true, "export https_proxy=x": true, "export DATA=/x": true,
		"echo x >pip.conf": true, "A=$(mkdir x)": true, "A=1 mkdir x": true, "export A=1 PATH=/x": true, "echo; mkdir x": true,
	} {
		require.Equal(t, may, notebook.Request{Setup: setup, Dir: "$DATA/x"}.SetupMayProvide(), setup)
	}
}
