//go:build linux

package files_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"nbferry/app/internal/files/project"
	"nbferry/notebook/tree"
	"nbferry/testdata/testbed"
)

type pair struct {
	*testing.T
	project.Project
	remote      *flaky
	here, there string
}

func newPair(t *testing.T, first content) *pair {
	remote, home := newAgent(t)
	p := &pair{T: t, remote: remote, here: first.writeTo(t, t.TempDir()), there: home + "/scratch/thesis"}
	p.Project = project.Project{Folder: p.here, Dir: "$SCRATCH/thesis", ConflictTag: "from uni", BaseFile: t.TempDir() + "/base"}
	return p
}

// round reads the base from its file, as after a restart.
func (p *pair) round(o project.Options) project.Report {
	p.Helper()
	p.Rest()
	report, err := p.Round(p.Context(), p.remote, o)
	require.NoError(p, err)
	return report
}

func (p *pair) sync() project.Report { p.Helper(); return p.round(project.Options{}) }

func (p *pair) remove(names ...string) {
	for _, name := range names {
		require.NoError(p, os.RemoveAll(name))
	}
}

// cluster returns the cluster's files, and apart from them those in its trash.
func (p *pair) cluster() (files, trash content) {
	files, trash = contentOf(p.T, p.there), content{}
	for name, text := range files {
		if parts := strings.SplitN(name, "/", 3); parts[0] == project.Trash {
			if delete(files, name); len(parts) == 3 {
				trash[parts[2]] = text
			}
		}
	}
	return files, trash
}

func (p *pair) bothHave(want content) {
	p.Helper()
	files, _ := p.cluster()
	require.Equal(p, want, files, "on the cluster")
	require.Equal(p, want, contentOf(p.T, p.here), "on this computer")
}

func TestChangesGoBothWaysAndADeletionLosesNothing(t *testing.T) {
	p := newPair(t, content{"a.py": "1", "lib/b.py": "2", "lib/c.py": "3", "empty": "/", "link": "-> a.py", "purged": "4"})
	dry := p.round(project.Options{DryRun: true})
	require.NoDirExists(t, p.there)
	require.ElementsMatch(t, dry.Sent, p.sync().Sent)
	require.Equal(t, []string{"a.py", "empty", "lib/b.py", "lib/c.py", "link", "purged"}, dry.Sent)

	content{"a.py": "edited"}.writeTo(t, p.here)
	content{"out/figure.png": noise(1, tree.BlockSize+9)}.writeTo(t, p.there)
	p.remove(p.here+"/lib", p.there+"/purged")
	report := p.sync()
	require.Equal(t, [][]string{{"a.py"}, {"out/figure.png"}, {"lib"}}, [][]string{report.Sent, report.Fetched, report.Trashed})
	files, trash := p.cluster()
	require.Equal(t, content{"lib/b.py": "2", "lib/c.py": "3"}, trash)
	require.NotContains(t, files, "purged")
	require.Equal(t, "*\n", contentOf(t, p.there)[project.Trash+"/.gitignore"])

	// Undoing the deletion brings the file back, and a start makes up for the purge.
	content{"lib/b.py": "2"}.writeTo(t, p.here)
	require.NoError(t, os.Chmod(p.here+"/a.py", 0o755))
	require.Equal(t, []string{"a.py", "lib/b.py"}, p.round(project.Options{Quick: true, Background: true}).Sent)
	require.Equal(t, []string{"purged"}, p.round(project.Options{Restore: true}).Sent)
	p.bothHave(content{"a.py": "edited", "lib/b.py": "2", "empty": "/", "link": "-> a.py", "purged": "4", "out/figure.png": short(noise(1, tree.BlockSize+9))})
	info, err := os.Stat(p.there + "/a.py")
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o755), info.Mode())

	// Sites' users touch their files against the purge.
	before, later := p.remote.carried.Load(), time.Now().Add(time.Hour)
	require.NoError(t, os.Chtimes(p.there+"/out/figure.png", later, later))
	require.NoError(t, os.WriteFile(p.BaseFile, []byte("damaged"), 0o600))
	require.Empty(t, p.sync().Conflicts)
	require.Equal(t, before, p.remote.carried.Load())
}

func TestWhatChangedOnBothSidesIsKeptOnBoth(t *testing.T) {
	p := newPair(t, content{"nb.ipynb": "first", "data": "a file"})
	p.sync()
	content{"nb.ipynb": "laptop"}.writeTo(t, p.here)
	p.remove(p.there + "/data")
	content{"nb.ipynb": "cluster", "data/x": "in a folder"}.writeTo(t, p.there)
	require.True(t, p.round(project.Options{Quick: true, Background: true}).Unfinished)
	conflicts := p.sync().Conflicts
	require.Len(t, conflicts, 2)
	require.Regexp(t, `^nb \(from uni \d{4}-\d\d-\d\d \d{4}\)\.ipynb$`, conflicts[1].Copy)
	want := content{"nb.ipynb": "laptop", conflicts[1].Copy: "cluster", conflicts[0].Copy + "/x": "in a folder", "data": "a file"}
	p.bothHave(want)

	content{"nb.ipynb": "laptop again"}.writeTo(t, p.here)
	content{"nb.ipynb": "cluster again"}.writeTo(t, p.there)
	want["nb.ipynb"], want[p.sync().Conflicts[0].Copy] = "laptop again", "cluster again"
	p.bothHave(want)
}

func TestAWriteThatNoTimeShowsIsNotOverwritten(t *testing.T) {
	t.Parallel()
	for name, then := range map[string]time.Time{"by a clock that is ahead and has whole seconds": time.Now().Add(5 * time.Minute).Truncate(time.Second), "with its time put back": time.Unix(1e9, 0)} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t, content{"x": "aaa", "y": "aaa"})
			write := func(file, text string) {
				require.NoError(t, os.WriteFile(file, []byte(text), 0o644))
				require.NoError(t, os.Chtimes(file, then, then))
			}
			write(p.here+"/x", "aaa")
			write(p.here+"/y", "aaa")
			p.sync()
			write(p.there+"/x", "bbb")
			write(p.here+"/y", "ccc")
			content{"x": "from here"}.writeTo(t, p.here)
			content{"y": "from there"}.writeTo(t, p.there)
			require.Len(t, p.sync().Conflicts, 2)
			require.ElementsMatch(t, []string{"bbb", "ccc", "from here", "from there"}, slices.Collect(maps.Values(contentOf(t, p.here))))
		})
	}
}

func TestWhatIsIgnoredStaysHereAndResultsStillComeBack(t *testing.T) {
	windows, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("secret.txt\r\n")
	require.NoError(t, err)
	sent := content{".gitignore": "\ufeff.env\r\n/results/\r\n*.png\r\n!logo.png\r\n!old (*\r\ndata/\r\n", "logo.png": "logo", "sub/.gitignore": windows, "secret.txt": "not below", "checkpoints/w.pt": "w"}
	p := newPair(t, sent)
	content{
		".env": "KEY=1", "old.png": "local run", "sub/secret.txt": "s", "data/big": "b", "results/mine": "m", ".git/config": "g", ".DS_Store": "",
		"myenv/pyvenv.cfg": "", "myenv/bin/python": "-> /usr/bin/python3", "sub/__pycache__/x.pyc": "", ".ipynb_checkpoints/a": "", ".mypy_cache/a": "",
	}.writeTo(t, p.here)
	p.sync()
	require.Equal(t, sent, contentOf(t, p.there))

	before := contentOf(t, p.here)
	content{"results/r.csv": "r", "old.png": "cluster run", ".GIT/hooks/x": "", "conda/conda-meta/history": "", ".nfs000001": "", ".~nb.ipynb": ""}.writeTo(t, p.there)
	report := p.sync()
	require.Len(t, report.Conflicts, 1)
	before["results/r.csv"], before[report.Conflicts[0].Copy] = "r", "cluster run"
	require.Equal(t, before, contentOf(t, p.here))
	content{"results/r.csv": "again"}.writeTo(t, p.there)
	report = p.sync()
	require.Equal(t, [][]string{nil, {"results/r.csv"}, nil}, [][]string{report.Sent, report.Fetched, report.Trashed})
	require.Empty(t, report.Conflicts)

	// A file that the job goes on writing has one copy here, until the user edits that.
	beside := slices.DeleteFunc(slices.Collect(maps.Keys(before)), func(name string) bool { return !strings.HasPrefix(name, "old (") })[0]
	for _, text := range []string{"epoch 1", "epoch 22"} {
		content{"old.png": text}.writeTo(t, p.there)
		require.Empty(t, p.sync().Conflicts)
		require.Equal(t, text, contentOf(t, p.here)[beside])
		require.NoFileExists(t, filepath.Join(p.there, beside))
	}
	content{beside: "my notes"}.writeTo(t, p.here)
	content{"old.png": "epoch 333"}.writeTo(t, p.there)
	next := p.sync().Conflicts[0].Copy
	got := contentOf(t, p.here)
	require.Equal(t, []string{"local run", "my notes", "epoch 333"}, []string{got["old.png"], got[beside], got[next]})

	// Freeing this computer's disk takes nothing from the job, and neither does a .gitignore that leads nowhere.
	p.remove(p.here + "/results")
	content{"checkpoints/.gitignore": "-> nowhere"}.writeTo(t, p.here)
	report = p.sync()
	require.Empty(t, slices.Concat(report.Fetched, report.Trashed))
	require.FileExists(t, p.there+"/results/r.csv")
	for file, want := range map[string]bool{"logo.png": true, "secret.txt": true, "sub/secret.txt": false, "data/x.py": false, ".git/x.py": false, "../x.py": false} {
		require.Equal(t, want, project.GoesUp(p.here, file), file)
	}
}

func TestPartialFilesThatNoRoundNeedsAreRemoved(t *testing.T) {
	p := newPair(t, content{"a": "1", "big": noise(1, 8*tree.BlockSize)})
	p.remote.cutAfter(tree.BlockSize)
	_, err := p.Round(t.Context(), p.remote, project.Options{})
	require.ErrorIs(t, err, errCut)
	require.Len(t, contentOf(t, p.there), 2)
	p.remote.before = nil
	p.remove(p.here + "/big")
	p.sync()
	p.bothHave(content{"a": "1"})
}

func TestEditsGoOnBesideALargeFileAndAnEndingWaitsForNoUpload(t *testing.T) {
	p := newPair(t, content{"a.py": "1", "big": noise(1, 9*tree.BlockSize)})
	last := p.round(project.Options{Last: true})
	require.True(t, last.Unsent)
	require.Empty(t, last.Sent)

	first := p.round(project.Options{Defer: true})
	require.Equal(t, []string{"a.py"}, first.Sent)
	p.Begin(first.Bulk)
	content{"a.py": "edited"}.writeTo(t, p.here)
	require.Equal(t, []string{"big"}, p.round(project.Options{DryRun: true}).Sent[1:])
	beside := p.round(project.Options{Defer: true})
	require.Equal(t, []string{"a.py"}, beside.Sent)
	require.Nil(t, beside.Bulk)
	require.NoError(t, first.Bulk.Run(t.Context(), p.remote))
	// With no record of what has arrived, it would look as if both sides had made one.
	content{"big": "rewritten"}.writeTo(t, p.here)
	require.Equal(t, []string{"big"}, p.round(project.Options{Defer: true}).Sent)
	adopted, err := p.Adopt(first.Bulk)
	require.NoError(t, err)
	require.Equal(t, []string{"big"}, adopted.Sent)
	p.bothHave(content{"a.py": "edited", "big": "rewritten"})
}

func TestAFolderThatIsMissingOrEmptyStopsTheSync(t *testing.T) {
	all := content{"a": "1", "d/b": "2", ".gitignore": ""}
	p := newPair(t, all)
	p.sync()
	for about, lose := range map[project.Subject][]string{
		project.MissingHere: {p.here}, project.EmptyHere: {p.here + "/a", p.here + "/d/b"}, project.EmptyThere: {p.there},
	} {
		p.remove(lose...)
		for _, o := range []project.Options{{}, {Restore: true}, {Agree: true}, {Refill: true, DryRun: true}, {Quick: true, Background: true}} {
			if report := p.round(o); !o.Quick && !o.DryRun {
				require.Equal(t, &project.Question{About: about}, report.Question)
			}
			require.NoFileExists(t, lose[0])
		}
		require.Nil(t, p.round(project.Options{Refill: true}).Question)
		p.bothHave(all)
	}
	p.remove(p.here)
	p.round(project.Options{Quick: true, Background: true})
	content{"a": "1"}.writeTo(t, p.here)
	require.Equal(t, &project.Question{About: project.EmptyHere}, p.sync().Question, "an editor has saved one file again")
	p.remove(p.here + "/a")
	p.round(project.Options{Emptied: true})
	files, trash := p.cluster()
	require.Equal(t, []content{{}, all}, []content{files, trash})
}

func TestWhatIsLargeWaitsForAnAnswerAndTheRestGoesOn(t *testing.T) {
	p := newPair(t, content{"code.py": "1", "data/notes.txt": "2"})
	sparse := func(file string, megabytes int64) {
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
		require.NoError(t, os.WriteFile(file, nil, 0o644))
		require.NoError(t, os.Truncate(file, megabytes<<20))
	}
	sparse(p.here+"/data/all.bin", 21)
	for i := range 20 {
		sparse(fmt.Sprintf("%s/images/train/%d.tif", p.here, i), 11)
	}
	sparse(p.there+"/model.pt", 201)
	large := []project.Large{{Path: "images/train", Bytes: 220 << 20, Files: 20}, {Path: "model.pt", Fetch: true, Bytes: 201 << 20, Files: 1}, {Path: "data/all.bin", Bytes: 21 << 20, Files: 1}}
	require.Empty(t, p.round(project.Options{SendOnly: true}).Sent)
	require.Equal(t, &project.Question{About: project.TooLarge, Large: large}, p.sync().Question)
	require.Equal(t, content{"notes.txt": "2"}, contentOf(t, p.there+"/data"))

	// What was held is still held when it has become small enough.
	p.remove(p.here + "/images/train")
	require.Empty(t, p.round(project.Options{Quick: true, Background: true}).Sent)
	require.Equal(t, large[1:], p.sync().Question.Large)
	for _, o := range []project.Options{{LeaveOut: true}, {Restore: true}} {
		report := p.round(o)
		require.Nil(t, report.Question)
		require.Empty(t, slices.Concat(report.Sent, report.Fetched, report.Trashed))
	}
	require.NoError(t, os.Truncate(p.there+"/model.pt", 1))
	report := p.round(project.Options{TakeIn: true, Agree: true})
	require.Equal(t, [][]string{{"data/all.bin"}, {"model.pt"}}, [][]string{report.Sent, report.Fetched})
}

func TestAHomeFolderIsNoProject(t *testing.T) {
	p := newPair(t, content{"a": "1"})
	for dir, wide := range map[string]bool{"~": true, "/": true, "~/..": true, "$SLURM_TMPDIR/x": false} {
		p.Dir = dir
		p.Rest()
		_, err := p.Round(t.Context(), p.remote, project.Options{})
		require.Equal(t, &project.FolderError{Path: dir, OnCluster: true, TooWide: wide}, err)
	}
	home, err := os.UserHomeDir()
	require.NoError(t, err)
	require.True(t, project.CheckFolder(t.Context(), home).TooWide)
	require.False(t, project.CheckFolder(t.Context(), p.here+"/a").TooWide)
	require.Nil(t, project.CheckFolder(t.Context(), p.here))
}

func TestAProjectOnADiskThatIgnoresCaseMergesNothing(t *testing.T) {
	site := testbed.Cluster(t)
	p := newPair(t, nil)
	p.here = content{"run.py": "mine", "Out/a": "a"}.writeTo(t, site.NewStick(t))
	p.Folder = p.here
	p.sync()
	content{"RUN.py": "theirs", "out/b": "b", "a:b": "colon", "ok": "ok"}.writeTo(t, p.there)
	there := contentOf(t, p.there)
	for range 2 {
		require.Equal(t, map[string]tree.Cause{"RUN.py": tree.SameName, "out": tree.SameName, "a:b": tree.BadName}, reasons(p.sync().Skipped))
		require.Equal(t, content{"run.py": "mine", "Out/a": "a", "ok": "ok"}, contentOf(t, p.here))
		require.Equal(t, there, contentOf(t, p.there))
	}
	p.round(project.Options{LeaveOut: true})
	require.Empty(t, p.sync().Skipped)
}

// The pure plan has its own property test. This one is for carrying it out, with files written and the link cut in the middle of rounds.
func TestRoundsThatAreCutOrRacedLoseNoWrite(t *testing.T) {
	p := newPair(t, content{"anchor": "keeps the folder from being empty"})
	p.sync()
	random := rand.New(rand.NewPCG(testbed.Seed(), 18))
	// unseen has the last write to each file, until the user has overwritten or deleted that very text.
	unseen, serial := map[string]bool{}, 0
	change := func() {
		file := filepath.Join([]string{p.here, p.there}[random.IntN(2)], []string{"a", "b", "d/a", "d/e/a"}[random.IntN(4)])
		old, _ := os.ReadFile(file)
		if delete(unseen, string(old)); random.IntN(4) == 0 {
			_ = os.Remove(file)
			return
		}
		serial++
		text := fmt.Sprintf("%04d", serial)
		unseen[text] = true
		content{filepath.Base(file): text}.writeTo(t, filepath.Dir(file))
	}
	for range 60 {
		for range random.IntN(3) {
			change()
		}
		var requests atomic.Int64
		cutAt, raceAt := random.Int64N(12), random.Int64N(4)
		p.remote.before = func(ops []tree.Op) error {
			if len(ops) == 0 || ops[0].Verb == tree.Sums {
				return nil
			}
			switch n := requests.Add(1) - 1; {
			case n >= cutAt:
				return errCut
			case n == raceAt:
				change()
			}
			return nil
		}
		if _, err := p.Round(t.Context(), p.remote, project.Options{Quick: random.IntN(3) == 0, Background: true}); err != nil {
			require.ErrorIs(t, err, errCut)
		}
	}
	p.remote.before = nil
	p.round(project.Options{Restore: true})
	here := contentOf(t, p.here)
	p.bothHave(here)
	require.Subset(t, slices.Collect(maps.Values(here)), slices.Collect(maps.Keys(unseen)))
	require.Greater(t, len(unseen), 4, "no conflict has come about")
}
