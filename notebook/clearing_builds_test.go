//go:build linux

package notebook_test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/notebook"
)

// layOut has the shell functions that the tests below make their folders with.
const layOut = `set -e
put() { for file; do path=./$file && { [[ -d ${path%/*} ]] || mkdir -p "${path%/*}"; } && echo "$file" >"$file"; done; }
after() { until touch ~/clock && [[ ~/clock -nt $1 ]]; do :; done; }
# build FOLDER makes a virtualenv with one package and one checkout, as pip records them.
build() (
  mkdir -p "$1" && cd "$1" && after ~/clock-before && put pyvenv.cfg && after pyvenv.cfg
  put bin/activate src/pip-delete-this-directory.txt && ln -s lib lib64 && ln -s /usr/bin/python3 bin/python
  git clone -q ~/upstream src/tool && put src/tool/tool.egg-info/PKG-INFO
  mkdir -p "$P/pkg-1.dist-info" && cd "$P"
  for file in pkg/{a.py,b,c.py,config.yaml} ../../../{bin/tool,share/tool/x,etc/tool.json,installed-data/x}; do
    put "$file" && sum=$(sha256sum <"$file" | cut -c -64 | sed 's/../\\x&/g')
    printf '%s,sha256=%s,1\r\n' "$file" "$(printf "$sum" | base64 | tr +/ -_ | tr -d =)"
  done >~/record
  printf '%s,,\n' pkg-1.dist-info/RECORD pkg/__pycache__/a.pyc | cat ~/record - >pkg-1.dist-info/RECORD
  cd "$OLDPWD" && put origin.json && after origin.json
)
`

const sitePackages = "lib/python3.11/site-packages"

// shell runs lines in home, with B as the build and P as its packages' folder.
func (h keptHome) shell(lines string) string {
	h.t.Helper()
	scripts, err := filepath.Abs("internal/job/core")
	require.NoError(h.t, err)
	cmd := exec.CommandContext(h.t.Context(), "bash", "-c", layOut+lines)
	cmd.Dir = h.dir
	cmd.Env = []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + h.dir, "B=" + someBuild, "P=" + sitePackages, "SCRIPTS=" + scripts}
	out, err := cmd.CombinedOutput()
	require.NoError(h.t, err, "%s", out)
	return string(out)
}

// homeWithABuild also has the user's folders code and upstream, which are older than the build. It makes the test parallel.
func homeWithABuild(t *testing.T) keptHome {
	if testing.Short() {
		t.Skip("starts hundreds of processes")
	}
	t.Parallel()
	h := newKeptHome(t)
	h.shell(`put code/{a.py,deep/b.txt} upstream/tool.py && printf 'data\n__pycache__\n' >upstream/.gitignore
git -C upstream init -q && git -C upstream add . && git -C upstream -c user.name=me -c user.email=me@test commit -qm first
git clone -q upstream clone && put clone/__pycache__/tool.pyc && touch clock-before
build $B && ln -s build.abcd $B/../current && echo kind=built >$B/../about`)
	return h
}

func TestOnlyWhatWasInstalledGoesWithAnEnvironment(t *testing.T) {
	t.Parallel()
	const p = sitePackages + "/"
	code := []string{"a.py", "deep/b.txt"}
	var many []string
	for i := range 1100 {
		many = append(many, p+"pkg/"+strconv.Itoa(i)+".py")
	}
	checkout := []string{"src/tool/tool.py", "src/tool/.gitignore", "src/tool/tool.egg-info/PKG-INFO"}
	for name, c := range map[string]struct {
		lines string
		kept  []string
	}{
		"used":            {`put $P/{nbferry_layers.py,pkg/__pycache__/a.pyc} src/tool/__pycache__/tool.pyc; git -C src/tool status`, nil},
		"touched":         {`touch $P/pkg/* bin/tool`, nil},
		"cut off":         {`rm -r origin.json src $P/*-info installed-data; touch unfinished`, nil},
		"moved to src":    {`mv ~/code src`, under("src/code", code...)},
		"a clone moved":   {`mv ~/clone src`, under("src/clone", "tool.py", ".gitignore", "__pycache__/tool.pyc")},
		"moved, ignored":  {`mv ~/code src/tool/data`, append(under("src/tool/data", code...), checkout...)},
		"moved to top":    {`mv ~/code .`, under("code", code...)},
		"moved to lib":    {`mv ~/code $P; put $P/code/__pycache__/a.pyc`, under(p+"code", code...)},
		"moved over":      {`rm -r $P/pkg; mv ~/code $P/pkg`, under(p+"pkg", code...)},
		"edited":          {`echo >>$P/pkg/config.yaml; echo >>etc/tool.json; echo >>bin/activate`, []string{p + "pkg/config.yaml", "etc/tool.json", "bin/activate"}},
		"written":         {`put $P/pkg/{best.pt,$'two\nlines'} bin/mine share/tool/mine`, []string{p + "pkg/best.pt", p + "pkg/two\nlines", "bin/mine", "share/tool/mine"}},
		"many":            {`touch $P/pkg/{0..1099}.py`, many},
		"added with %pip": {`rm -r origin.json src; put $P/pkg/best.pt; echo >>$P/pkg/a.py`, []string{p + "pkg/best.pt", p + "pkg/a.py"}},
	} {
		t.Run(name, func(t *testing.T) {
			h := homeWithABuild(t)
			h.shell("cd $B; " + c.lines)
			all, err := h.Environments(t.Context(), notebook.KnownJobs{})
			require.NoError(t, err)
			require.Equal(t, c.kept != nil, all[0].Edited != nil, "whether the user is asked first, of %q", all[0].Edited)
			require.NoError(t, h.RemoveEnvironment(t.Context(), notebook.KnownJobs{}, someEnvironment))
			kept := slices.DeleteFunc(h.filesUnder("nbferry-files"), func(name string) bool { return strings.Contains(name, "/.git/") })
			require.ElementsMatch(t, under("environment-"+someEnvironment, c.kept...), kept)
			require.Empty(t, h.filesUnder(".nbferry/envs"))
		})
	}
}

func TestNoCleanUpFollowsALink(t *testing.T) {
	t.Parallel()
	const job = ".nbferry/sessions/bcdfgh/1"
	const scratch = job + "/scratch.a1b2c3"
	folders := append(under(someBuild, "src", "src/tool", "lib", "bin", sitePackages, sitePackages+"/pkg"), someBuild, filepath.Dir(someBuild), job, job+"/runtime", scratch)
	for _, folder := range append(folders, under(scratch, "nbferry.submit", "conda", "jupyter", "jupyter/kernels", "tmp.0123456789")...) {
		t.Run(folder, func(t *testing.T) {
			h := homeWithABuild(t)
			h.shell(`put ` + job + `/{../closed,launched,runtime/kernel-1.json} ` + scratch + `/{nbferry.submit/sbatch,conda/activate,jupyter/kernels/python3/kernel.json,tmp.0123456789/prepared.sh}
mv ` + folder + ` elsewhere && ln -s ~/elsewhere ` + folder)
			before := h.filesUnder("elsewhere")
			require.NotEmpty(t, before)
			require.NoError(t, h.ClearEnded(t.Context()))
			require.NoError(t, h.RebuildEnvironment(t.Context(), notebook.KnownJobs{}, someEnvironment))
			require.NoError(t, h.RemoveEnvironment(t.Context(), notebook.KnownJobs{}, someEnvironment))
			require.Equal(t, before, h.filesUnder("elsewhere"))
			require.Empty(t, append(h.filesUnder(".nbferry/envs"), h.filesUnder(".nbferry/sessions/bcdfgh")...))
		})
	}
}

func TestEditsToAFreshEnvironmentGoWhereThereIsRoom(t *testing.T) {
	t.Parallel()
	const scratch, kept = "node/nbferry.a1b2c3", "nbferry-files/session-bcdfgh"
	for name, c := range map[string]struct{ in, blocked, note, to string }{
		"home":             {scratch, "", "files-kept=", kept},
		"working folder":   {scratch, ".", "files-kept=", "work/" + kept},
		"scratch":          {scratch, ". work", "files-kept=", "big/" + kept},
		"from a container": {scratch + "/tmp.0123456789", ". work", "files-kept=", "big/" + kept},
		"nowhere":          {scratch, ". work big", "files-not-kept=node1:", scratch + "/built.0123456789"},
	} {
		t.Run(name, func(t *testing.T) {
			h := homeWithABuild(t)
			out := h.shell(`nbf_job=~/.nbferry/sessions/bcdfgh/1; nbf_own=$nbf_job nbf_scratch=~/` + scratch + ` nbf_dir=work nbf_node=node1 SCRATCH=~/big
mkdir -p $nbf_job work big; for place in ` + c.blocked + `; do touch $place/nbferry-files; done
build ` + c.in + `/built.0123456789; echo edited >` + c.in + `/built.0123456789/src/tool/tool.py
set +e; for part in clearing scratch paths; do source "$SCRIPTS/$part.sh"; done
trap nbf_end_scratch EXIT`)
			require.Contains(t, out, h.dir+"/"+c.to)
			require.Equal(t, c.note+h.dir+"/"+c.to+"\nedited\n", h.shell("cat .nbferry/sessions/bcdfgh/1/notes "+c.to+"/src/tool/tool.py"))
			require.Equal(t, name == "nowhere", h.filesUnder("node") != nil, "whether anything is left on the node")
		})
	}
}
