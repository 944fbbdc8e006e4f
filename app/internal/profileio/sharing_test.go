package profileio

import (
	"cmp"
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/tunnel"
)

func exportOf(t *testing.T, cluster settings.Cluster, profile settings.Profile, host tunnel.Description, fingerprint string, readers notebook.Readers, choices ...Choice) Export {
	t.Helper()
	draft, err := NewDraft(cluster, profile, host, choices)
	require.NoError(t, err)
	export, err := draft.Export(fingerprint, readers)
	require.NoError(t, err)
	return export
}

func adasDraft(fields change, choices ...Choice) (Draft, error) {
	request, err := fields.Apply(notebook.Request{})
	if err != nil {
		return Draft{}, err
	}
	cluster := settings.Cluster{Name: "uni", StateDir: fields[stateDirField], SubmitDir: fields[submitDirField]}
	host := tunnel.Description{Hops: []tunnel.Target{{Host: "login.example.org", User: "ada", Port: 22}}}
	return NewDraft(cluster, settings.Profile{Name: "Course", Request: request}, host, choices)
}

// adasExport asks login about each path, unless that is nil.
func adasExport(t *testing.T, fields change, login func(notebook.PathQuery) notebook.PathReaders, choices ...Choice) Export {
	t.Helper()
	draft, err := adasDraft(fields, choices...)
	require.NoError(t, err)
	var readers notebook.Readers
	if login != nil {
		readers = notebook.Readers{Home: "/u/staff/ada", Paths: map[notebook.PathQuery]notebook.PathReaders{}}
		for _, q := range draft.Queries() {
			readers.Paths[q] = login(q)
		}
	}
	_, fingerprint := hostKey(t, 1)
	export, err := draft.Export(fingerprint, readers)
	require.NoError(t, err)
	return export
}

func exportedFields(t *testing.T, export Export) change {
	t.Helper()
	in := read(t, export.Text)
	all := fields(in.Profile.Request)
	for name, text := range map[string]string{stateDirField: in.Cluster.StateDir, submitDirField: in.Cluster.SubmitDir} {
		if text != "" {
			all[name] = text
		}
	}
	return all
}

// adasLogin has every path but those with "absent" in them, and the conda environment "torch".
func adasLogin(q notebook.PathQuery) notebook.PathReaders {
	const home = "/u/staff/ada"
	expand := strings.NewReplacer("~", home, "$HOME", home, "${HOME}", home, "$SCRATCH", "/scratch/ada", "$USER", "ada", "$WORK", "/work/it's mine").Replace
	full := expand(q.Path)
	switch {
	case q.CondaName && q.Path == "torch":
		full = home + "/.conda/envs/torch"
	case q.CondaName || strings.Contains(full, "$"):
		return notebook.PathReaders{}
	case !path.IsAbs(full):
		full = path.Join(expand(cmp.Or(q.From, "~")), full)
	}
	return notebook.PathReaders{Full: path.Clean(full), Owner: "ada", Exists: !strings.Contains(full, "absent")}
}

func TestWhatStudentsOnlyReadIsSharedAndSpelledOut(t *testing.T) {
	for _, c := range []struct{ field, written, want string }{
		{"venv", "~/course/env", "/u/staff/ada/course/env"},
		{"venv", "env", "/u/staff/ada/env"},
		{"venv", "/project/$USER/env", "/project/ada/env"},
		{"venv", "/project/ada/env", "/project/ada/env"},
		{"shared-env", "$SCRATCH/env", "/scratch/ada/env"},
		{"conda", "torch", "/u/staff/ada/.conda/envs/torch"},
		{"conda", "of-the-site", "of-the-site"},
		{"container", "ml.sif", "/u/staff/ada/course/ml.sif"},
		{"container", "absent", "absent"},
		{"container", "docker://x.org/ada/ml", "docker://x.org/ada/ml"},
		{"dockerfile", ".", "/u/staff/ada/course"},
		{"package", "numpy>=2\n./lib[gpu]\n~/x-1.whl\ngit+https://x.org/y\nz @ file:///u/staff/ada/z", "numpy>=2\n/u/staff/ada/course/lib[gpu]\n/u/staff/ada/x-1.whl\ngit+https://x.org/y\nz @ file:///u/staff/ada/z"},
		{"requirements-text", "-f wheels\n--find-links=${HOME}/w\n-i https://x.org\n./a ; os_name=='posix'", "-f /u/staff/ada/course/wheels\n--find-links=/u/staff/ada/w\n-i https://x.org\n/u/staff/ada/course/a ; os_name=='posix'"},
		{"requirements-text", "# for lab 1/2\nnumpy  # and/or scipy\n  ./lib\t# ours", "# for lab 1/2\nnumpy  # and/or scipy\n  /u/staff/ada/course/lib\t# ours"},
		{"requirements-text", `-f ""`, `-f ""`},
		{stateDirField, "/scratch/ada", "/scratch/$USER"},
		{stateDirField, "/project/course/state", ""},
		{submitDirField, "$SCRATCH", "$SCRATCH"},
		{submitDirField, "/project/course", "/project/course"},
		{"dir", "/u/staff/ada/course", "~/course"},
		{"dir", "/scratch/ada/course", "/scratch/$USER/course"},
		{"dir", "/project/stats201", "~/stats201"},
	} {
		given := change{"dir": "~/course"}
		given[c.field] = c.written
		assert.Equal(t, c.want, exportedFields(t, adasExport(t, given, adasLogin))[c.field], "%s = %s", c.field, c.written)
	}
}

func TestASetUpLineSharesWhatItReadsAndNotWhatItWrites(t *testing.T) {
	const same = "same"
	for line, want := range map[string]string{
		"source ~/course/env.sh":                  "source /u/staff/ada/course/env.sh",
		". env/bin/activate":                      ". /u/staff/ada/env/bin/activate",
		"cd ~/course && source env.sh":            "cd /u/staff/ada/course && source env.sh",
		"cd ~; source env.sh":                     "cd ~; source /u/staff/ada/env.sh",
		"conda activate torch":                    "conda activate /u/staff/ada/.conda/envs/torch",
		"source activate torch":                   "source activate /u/staff/ada/.conda/envs/torch",
		"source .env/bin/activate":                "source /u/staff/ada/.env/bin/activate",
		"source /u/staff/ada/.bashrc":             "source ${HOME}/.bashrc",
		`export PATH="$HOME/bin:$PATH"`:           `export PATH="/u/staff/ada/bin:$PATH"`,
		`D="$HOME"/data`:                          `D="/u/staff/ada/data"`,
		`D="$HOME/my data"`:                       `D=""'/u/staff/ada/my data'""`,
		`D=$WORK/data`:                            `D='/work/it'"'"'s mine/data'`,
		"cp -r $SCRATCH/data/*.csv ~/work":        "cp -r /scratch/ada/data/*.csv ~/work",
		`CFLAGS="-I$HOME/inc -L$HOME/lib"`:        `CFLAGS="-I/u/staff/ada/inc -L/u/staff/ada/lib"`,
		"module use ${HOME}/modules # not ~/this": "module use /u/staff/ada/modules # not ~/this",
		"export HF_HOME=/u/staff/ada/hf":          "export HF_HOME=${HOME}/hf",
		"date >>/scratch/ada/log":                 "date >>/scratch/${USER}/log",
		"D='/u/staff/ada/absent'":                 `D=''"$HOME"'/absent'`,
		"cd /scratch/ada":                         "cd /scratch/${USER}",

		"source ~/.bashrc": same, "export PATH=~/.local/bin:$PATH": same, "D=/scratch/$USER/x": same, "D=$SLURM_TMPDIR/x": same, "D=$PROJECT/x": same,
		"export API_KEY=$(cat ~/key)": same, "export OUT_DIR=~/out": same, "export TMPDIR=/localscratch": same, "echo '$HOME/x'": same,
		"[ -d ~/data ] || mkdir ~/data": same, "python -m venv ~/e\nsource ~/e/bin/activate": same, "git clone https://x.org/y ~/y; cd ~/y/src": same,
		"DATA=/project/x; source $DATA/env.sh": same, "ls ~bob/x": same, "source activate base": same, "if then": same,
		"source .bashrc": same, ". ./.env": same,
	} {
		if want == same {
			want = line
		}
		assert.Equal(t, want, exportedFields(t, adasExport(t, change{"setup": line}, adasLogin))["setup"])
	}
	quiet, err := adasDraft(change{"dir": "~/course", "setup": "sed '/x/d' /etc/hosts 2>/dev/null; source ~/.bashrc"})
	require.NoError(t, err)
	assert.False(t, quiet.NeedsCluster())
}

func TestATeacherChoosesByFieldOrByAnySpellingOfAPath(t *testing.T) {
	given := change{"dir": "~/course", "venv": "/project/env", "shared-env": "~/built", "setup": "A=$HOME/a B=~/b C=~/c"}
	export := adasExport(t, given, adasLogin,
		ChoiceOf("dir", true), ChoiceOf("venv", false), ChoiceOf("shared-env", false), ChoiceOf("setup", false), ChoiceOf("~/a/", true), ChoiceOf("/u/staff/ada/b", true))
	require.Equal(t, change{
		"dir": "/u/staff/ada/course", "venv": "~/env", "shared-env": "/u/staff/ada/built", "shared-env-owner": "ada",
		"setup": "A=/u/staff/ada/a B=/u/staff/ada/b C=~/c",
	}, exportedFields(t, export))
	require.Empty(t, export.Remarks, "a shared path may have the teacher's name")
}

func TestASharedPathSaysWhoCanReadItAndWhatWouldHelp(t *testing.T) {
	const full = "/u/staff/ada/my env"
	for _, c := range []struct {
		readers notebook.PathReaders
		want    string
	}{
		{notebook.PathReaders{Exists: true}, "open  "},
		{notebook.PathReaders{}, "missing  "},
		{notebook.PathReaders{Exists: true, Groups: []string{"a", "b"}}, "group a, b "},
		{notebook.PathReaders{Exists: true, Listed: []string{"/u"}}, "listed /u "},
		{notebook.PathReaders{Exists: true, Private: full + "/x"}, "private /u/staff/ada/my env/x chmod -R go+rX '/u/staff/ada/my env'"},
		{notebook.PathReaders{Exists: true, Closed: []string{"/u/staff/ada"}, Groups: []string{"a"}}, "closed /u/staff/ada chmod go+x /u/staff/ada"},
	} {
		c.readers.Full = full
		p := adasExport(t, change{"venv": "~/my env"}, func(notebook.PathQuery) notebook.PathReaders { return c.readers }).Paths[0]
		assert.Equal(t, c.want, fmt.Sprintf("%s %s %s", p.Access, p.Obstacle, p.Remedy))
	}
	require.Equal(t, []Path{
		{Field: "venv", Written: "~/env", Exported: "~/env", Access: Unresolved},
		{Field: "setup", Written: "/home/ada/data", Exported: "/home/ada/data", Shared: true, Access: Unchecked},
	}, adasExport(t, change{"venv": "~/env", "setup": "D=/home/ada/data"}, nil).Paths)
}

func TestAnExportOfVeryManyPathsIsRefused(t *testing.T) {
	var lines strings.Builder
	for i := range 10000 {
		fmt.Fprintf(&lines, "git clone x ~/%d\n", i)
	}
	_, err := adasDraft(change{"setup": lines.String()})
	require.ErrorContains(t, err, "at most 200 paths")
}

func FuzzAnExportLeavesSetUpLinesShell(f *testing.F) {
	for _, line := range []string{`A="$HOME"/a'b c'/\ d`, "cat <<E\n$HOME/x\nE", "x=`cat ~/a`", "cd", "a<</x\n/x", `. "$WORK/é"\` + "\nb", "a=(~/x $SCRATCH/y)"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		draft, err := adasDraft(change{"setup": line})
		if err != nil || !isShell(draft.texts["setup"]) {
			return
		}
		readers := notebook.Readers{Paths: map[notebook.PathQuery]notebook.PathReaders{}}
		for _, q := range draft.Queries() {
			readers.Paths[q] = adasLogin(q)
		}
		for _, shared := range []bool{true, false} {
			text, _, _ := sharing{"ada", []Choice{{Shared: shared}}, readers}.rewrite(draft.texts["setup"], draft.mentions["setup"])
			require.True(t, isShell(text), text)
		}
	})
}
