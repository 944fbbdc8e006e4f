//go:build linux

package main

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"nbferry/testdata/testbed"
)

// A privateIndex has the packages "tool", "listed" and "linked", and the repositories "cloned" and "edited", behind a password.
type privateIndex struct {
	*laptop
	// secret is in every password of the test. No pattern would take it for one, and no other test has it.
	secret string
	// url has the login.
	url string
}

// sourceBackend builds the one module NAME, with a tool that pip must first fetch from the index.
const sourceBackend = `import os, tool, zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None, files={"NAME.py": open("NAME.py").read()}):
    with zipfile.ZipFile(folder + "/NAME-1-py3-none-any.whl", "w") as wheel:
        for name in files:
            wheel.writestr(name, files[name])
        wheel.writestr("NAME-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: NAME\nVersion: 1\n")
        wheel.writestr("NAME-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("NAME-1.dist-info/RECORD", "")
    return "NAME-1-py3-none-any.whl"
def build_editable(folder, config_settings=None, metadata_directory=None):
    return build_wheel(folder, files={"NAME.pth": os.getcwd()})
`

// newPrivateIndex serves it on the loopback of the host where pip is to run.
func newPrivateIndex(t *testing.T, host testbed.Host) *privateIndex {
	x := &privateIndex{laptop: newStudent(t), secret: strings.ToLower(rand.Text()[:12])}
	for _, name := range []string{"tool", "listed", "linked"} {
		x.user.AddWheel(t, "simple/"+name, name, "1.0")
	}
	x.commit("cloned", "1")
	x.commit("edited", "1")
	password := "p@" + x.secret + "'$"
	x.user.WriteFile(t, "login", "ada:"+password)
	server, err := os.ReadFile("testdata/private_index.py")
	must(t, err)
	x.user.WriteFile(t, "private_index.py", string(server))
	port, err := x.user.Try(host, `mkfifo port; python3 private_index.py </dev/null >port 2>index.log & head -n 1 port`)
	must(t, err)
	x.url = fmt.Sprintf("http://ada:%s@127.0.0.1:%s", url.QueryEscape(password), port)
	return x
}

func (x *privateIndex) commit(name, version string) {
	folder := "git/" + name + "/"
	x.user.WriteFile(x.t, folder+"pyproject.toml", "[build-system]\nrequires = ['tool']\nbuild-backend = 'backend'\nbackend-path = ['.']\n")
	x.user.WriteFile(x.t, folder+"backend.py", strings.ReplaceAll(sourceBackend, "NAME", name))
	x.user.WriteFile(x.t, folder+"setup.py", fmt.Sprintf("import setuptools; setuptools.setup(name=%q, version='1', py_modules=[%[1]q])", name))
	x.user.WriteFile(x.t, folder+name+".py", "version = "+version)
	// With a filter, git comes back for the files after the clone, by a command that names no link.
	x.user.Run(x.t, "cd "+folder+"; git init -qb main; git config uploadpack.allowFilter true; git add .; git -c user.name=me -c user.email=me@cluster.test commit -qm edit")
}

// wasAskedBy checks the processes that there were at the index's requests.
func (x *privateIndex) wasAskedBy(programs ...string) {
	x.t.Helper()
	processes, err := os.ReadFile(x.user.Path("processes"))
	must(x.t, err)
	for _, program := range programs {
		equal(x.t, "whether "+program+" ran", strings.Contains(string(processes), program), true)
	}
	x.isInNoLine(string(processes))
}

func (x *privateIndex) isInNoLine(texts ...string) {
	x.t.Helper()
	for line := range strings.Lines(strings.Join(texts, "\n")) {
		lacks(x.t, line, x.secret)
	}
}

func (x *privateIndex) printedBy(commands ...[]string) (texts []string) {
	for _, args := range commands {
		texts = append(texts, x.ok(args...).String(), x.ok(append(args, "--json")...).String())
	}
	return append(texts, x.read("state/nbferry.log"))
}

// buildToolsPip is among the arguments of the pip that pip starts for a package's build tools.
const buildToolsPip = "--no-warn-script-location"

const printVersions = "import listed, linked, cloned, edited; print('versions', listed.version, linked.version, cloned.version, edited.version)"

func TestAPasswordInALinkOrASetUpLineShowsNowhere(t *testing.T) {
	x := newPrivateIndex(t, testbed.C1)
	x.quickEnvironments()
	setup := fmt.Sprintf("export PIP_INDEX_URL=%s/simple\nset -x\nexport DB_PASS=db-%s\necho \"connecting with $DB_PASS\"", x.url, x.secret)
	x.ok("profile", "save", "Thesis", "--setup", setup, "--package", "listed", "--package", x.url+"/simple/linked/linked-1.0-py3-none-any.whl",
		"--package", "cloned @ git+"+x.url+"/git/cloned@main", "--requirements-text", "-e git+"+x.url+"/git/edited#egg=edited")
	saved := x.ok("profile", "save", "Thesis", "--time", "20m", "--json").String()

	arguments := watchArguments(t)
	start := x.beginStart("Thesis", "--package", "listed").exits(0)
	x.ok("stop", "--yes", decode[session](start).ID)
	second := x.beginStart("Thesis").exits(0)
	s := decode[session](second)
	const check = printVersions + "; import os; print(os.environ['DB_PASS'])"
	equal(t, "what the job got", testbed.Jupyter(t, s.URL).Kernel().Run(check), "versions 1.0 1.0 1 1\ndb-"+x.secret)

	// The renewal asks the repositories for changes, and submits the request that was listed without its secrets.
	x.commit("cloned", "2")
	x.commit("edited", "2")
	shown := []string{saved, start.String(), second.String(), x.ok("renew", s.ID, "--yes", "--json").String()}
	equal(t, "what the next job got", testbed.Jupyter(t, s.URL).Kernel().Run(check), "versions 1.0 1.0 2 2\ndb-"+x.secret)

	holds(t, x.ok("logs", s.ID).String(), "connecting with ...", "export DB_PASS=...")
	holds(t, x.ok("list", "--json").String(), "export DB_PASS=...", "http://ada:...@127.0.0.1", `"overridden"`)
	shown = append(shown, x.printedBy([]string{"list"}, []string{"logs", s.ID}, []string{"doctor"}, []string{"jobs"}, []string{"usage", s.ID},
		[]string{"env", "list"}, []string{"profile", "list"}, []string{"profile", "export", "Thesis"}, []string{"stop", "--yes", s.ID})...)
	x.isInNoLine(append(shown, arguments())...)
	x.wasAskedBy("environments.py", "git-remote-http", "git ls-remote", buildToolsPip)
	holds(t, x.read("config.toml"), "DB_PASS=db-"+x.secret, x.url)
}

func TestAPasswordInARequirementsFileIsInNoArguments(t *testing.T) {
	t.Parallel()
	for host, flags := range map[testbed.Host][]string{
		testbed.Login: {"--module", "notebook/6", "--download"},
		testbed.C1:    {"--module", "python/3.6"}, // with pip 18
	} {
		t.Run(string(host), func(t *testing.T) {
			x := newPrivateIndex(t, host)
			login, address, _ := strings.Cut(strings.TrimPrefix(x.url, "http://"), "@")
			x.user.WriteFile(t, ".bash_profile", "export LOGIN="+login)
			x.user.WriteFile(t, ".config/pip/pip.conf", "[global]\nindex-url = "+x.url+"/simple\n")
			x.user.WriteFile(t, "needs.txt", fmt.Sprintf("--index-url %s/simple\nlisted\ncloned @ git+http://${LOGIN}@%s/git/cloned\n", x.url, address))
			x.ok(append([]string{"profile", "save", "Thesis", "--requirements", "cluster:needs.txt",
				"--package", x.url + "/simple/linked/linked-1.0-py3-none-any.whl", "--package", "edited @ git+" + x.url + "/git/edited"}, flags...)...)

			arguments := watchArguments(t)
			run := x.ok("run", "Thesis", "--follow", "--", "python", "-c", printVersions)
			holds(t, run.String(), "versions 1.0 1.0 1 1")
			x.isInNoLine(append(x.printedBy([]string{"list"}, []string{"env", "list"}), run.String(), arguments())...)
			x.wasAskedBy("git-remote-http", buildToolsPip)
		})
	}
}

func TestAFailureNamesItsLineOrPackageWithoutThePassword(t *testing.T) {
	x := newPrivateIndex(t, testbed.C1)
	x.quickEnvironments()
	setup := fmt.Sprintf("export MYSQL_PWD=db-%[1]s; echo $MYSQL_PWD >&2\nfalse -H 'Authorization: Bearer b-%[1]s'", x.secret)
	failed := x.beginStart("--setup", setup).exits(1)
	holds(t, decode[session](failed).Problem.Detail, "...\nnbferry: set-up line 2 ended with status 1: false -H 'Authorization: Bearer ...'")
	missing := x.beginStart("--package", x.url+"/absent-1.0-py3-none-any.whl?private_token=q-"+x.secret).exits(1)
	holds(t, decode[session](missing).Problem.Detail, "absent-1.0")
	refused := x.beginStart("--package", "--index-url "+x.url).exits(2)
	copied := x.beginStart("--setup", "export DB_PASS=...").exits(2)
	holds(t, copied.stderr.String(), "Type the real value")
	for _, c := range []*command{failed, missing, refused} {
		x.isInNoLine(c.stdout.String(), c.stderr.String())
	}

	// A batch job's log goes to a file in its folder, which others may be able to read.
	x.begin("run", "--follow", "--setup", "DB_PASS="+x.secret+" false", "--", "true").exits(1)
	file := x.user.Run(t, "cat *.out")
	holds(t, file, "DB_PASS=... false")
	x.isInNoLine(append(x.printedBy([]string{"list"}), file, x.user.Run(t, "cat .nbferry/sessions/*/1/status"))...)
}

func TestAnExportToAFileShowsAllThatItHolds(t *testing.T) {
	l := newStudent(t)
	l.ok("profile", "save", "Course", "--setup", "export DB_PASS=hunter2\nexport ROOM=open-sesame\nexport W=0a1b2c3d4e5f60718293a4b5")
	export := l.ok("profile", "export", "Course")
	shown := export.stderr.String()
	holds(t, shown, strings.Split(export.stdout.String(), "\n")...)
	holds(t, shown, "ROOM=open-sesame", "export DB_PASS=... (a secret was left out)", "export W=... (looks like a key")
	lacks(t, shown+export.stdout.String(), "hunter2")
}
