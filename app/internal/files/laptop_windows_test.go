package files_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/files"
	"nbferry/app/internal/files/local"
	"nbferry/app/internal/files/project"
	"nbferry/notebook/disk"
	"nbferry/notebook/tree"
	"nbferry/testdata/hold"
)

// The agent does not run on Windows, so in these tests a second folder stands in for the cluster's.

func copyTo(t *testing.T, destination string, sources ...string) map[string]tree.Cause {
	t.Helper()
	groups, err := files.Locate(t.Context(), local.Tree{}, local.Tree{}, sources, destination)
	require.NoError(t, err)
	result, err := (&files.Copy{Groups: groups, Existing: files.Replace}).Run(t.Context(), local.Tree{}, local.Tree{})
	require.NoError(t, err)
	return reasons(result.Skipped)
}

func do(t *testing.T, op tree.Op) *tree.Failure {
	t.Helper()
	results, err := local.Tree{}.Do(t.Context(), []tree.Op{op})
	require.NoError(t, err)
	return results[0].Failure
}

func put(t *testing.T, root, path string, kind tree.Kind) *tree.Failure {
	t.Helper()
	return do(t, tree.Op{Verb: tree.Put, Root: root, Entry: tree.Entry{Path: path, Kind: kind, Target: "notes", Stamp: tree.Stamp{Mode: 0o644}}})
}

func TestAFolderArrivesWithItsTimesAccentsAndLongPaths(t *testing.T) {
	deep := "d/" + strings.Repeat(strings.Repeat("é", 50)+"/", 7) + "x"
	source := content{"d/thèse 1.txt": "a", "d/논문": "b", "d/empty": "/", deep: "deep", "d/large": noise(1, tree.BlockSize+1)}.writeTo(t, t.TempDir())
	then := time.Date(2020, 2, 3, 4, 5, 6, 700, time.UTC)
	require.NoError(t, os.Chtimes(source+`\d\large`, then, then))
	target := t.TempDir()
	require.Empty(t, copyTo(t, target+`\`, source+`\d`))
	require.Equal(t, contentOf(t, source), contentOf(t, target))
	info, err := os.Stat(target + `\d\large`)
	require.NoError(t, err)
	require.Equal(t, then, info.ModTime().UTC())

	flat := t.TempDir()
	require.Empty(t, copyTo(t, flat, source+`\d\.`))
	require.Equal(t, contentOf(t, source+`\d`), contentOf(t, flat))
}

func TestTheClustersNamesThatWindowsWouldMisreadChangeNothing(t *testing.T) {
	outer := content{"chosen/notes": "mine", "chosen/Data/a": "a", "victim": "mine"}.writeTo(t, t.TempDir())
	before := contentOf(t, outer)
	for want, paths := range map[tree.Cause][]string{
		tree.BadName: {
			"CON", "nul.txt", "Data/aux", "notes.", "notes ", "notes:stream", `Data\b`, `..\victim`, "../victim", "C:x", outer + "/new", "what?", "caf\xe9",
		},
		tree.SameName: {"NOTES", "data"},
	} {
		for _, path := range paths {
			for _, kind := range []tree.Kind{tree.File, tree.Folder} {
				failure := put(t, outer+"/chosen", path, kind)
				require.True(t, failure.Has(want), "%q gave %v", path, failure)
			}
		}
	}
	require.Equal(t, before, contentOf(t, outer))
}

// Only an administrator, or a user in Developer Mode, may make links.
func TestALinkIsMadeOrReported(t *testing.T) {
	folder, want := t.TempDir(), content{"notes": "mine"}
	if failure := put(t, want.writeTo(t, folder), "link", tree.Link); failure == nil {
		want["link"] = "-> notes"
	} else {
		require.Equal(t, tree.NoLinks, failure.Cause, failure)
	}
	require.Equal(t, want, contentOf(t, folder))
}

func TestACopyOutlastsAScannerAndNamesWhatStaysOpen(t *testing.T) {
	for name, size := range map[string]int{"small": 5, "large": tree.BlockSize + 1} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				text := noise(1, size)
				source := content{"read": text, "replaced": text, "unreadable": text, "in Excel": text}.writeTo(t, t.TempDir())
				target := content{"replaced": "old", "in Excel": "old"}.writeTo(t, t.TempDir())
				for name, folder := range map[string]string{"read": source, "replaced": target} {
					hold.Briefly(t, folder+"/"+name)
					require.Empty(t, copyTo(t, target, source+"/"+name))
				}
				unreadable, inExcel := hold.Open(t, source+"/unreadable", hold.Nothing), hold.Open(t, target+"/in Excel", hold.Reading)
				require.Equal(t, map[string]tree.Cause{"unreadable": tree.InUse, "in Excel": tree.InUse}, copyTo(t, target, source+"/unreadable", source+"/in Excel"))
				require.Equal(t, "old", contentOf(t, target)["in Excel"])

				unreadable.Release()
				inExcel.Release()
				require.Empty(t, copyTo(t, target, source+"/."))
				require.Equal(t, contentOf(t, source), contentOf(t, target))
			})
		})
	}
}

func TestAScannerMayHoldThePartialFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder, data := t.TempDir(), []byte("text")
		block := tree.SumOf(data)
		op := tree.Op{Verb: tree.Begin, Root: folder, Data: data}
		op.Entry = tree.Entry{Path: "x", Kind: tree.File, Sum: tree.SumOf(block[:]), Stamp: tree.Stamp{Size: 4, Mode: 0o644}}
		require.Nil(t, do(t, op))
		partial, _ := filepath.Glob(folder + "/" + tree.PartialPrefix + "*")
		require.Len(t, partial, 1)
		hold.Briefly(t, partial[0])
		op.Verb = tree.Write
		require.Nil(t, do(t, op))
		time.AfterFunc(hold.Moment, hold.Open(t, partial[0], hold.AllButReplacing).Release)
		op.Verb = tree.Commit
		require.Nil(t, do(t, op))
		require.Equal(t, content{"x": "text"}, contentOf(t, folder))
	})
}

// aCluster has a home folder that is not the project's.
type aCluster struct{ local.Tree }

func (c aCluster) Resolve(ctx context.Context, paths []string) ([]tree.Resolved, error) {
	found, err := c.Tree.Resolve(ctx, paths)
	for i := range found {
		if paths[i] == "~" {
			found[i].Real = "/home/ada"
		}
	}
	return found, err
}

type pair struct {
	*testing.T
	project.Project
}

// newPair returns two folders that are in step.
func newPair(t *testing.T, first content) *pair {
	p := &pair{t, project.Project{Folder: first.writeTo(t, t.TempDir()), Dir: filepath.ToSlash(t.TempDir()), ConflictTag: "from uni", BaseFile: t.TempDir() + "/base"}}
	p.round(project.Options{})
	require.Equal(t, first, contentOf(t, p.Dir))
	return p
}

func (p *pair) round(o project.Options) project.Report {
	p.Helper()
	report, err := p.Round(p.Context(), aCluster{}, o)
	require.NoError(p, err)
	return report
}

func TestAProjectCatchesUpSoonAfterExcelHasClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t, content{"results.csv": "old", "lib/a.py": "old"})
		want := content{"results.csv": "newer", "lib/a.py": "newer"}
		want.writeTo(t, p.Dir)
		excel := hold.Open(t, p.Folder+"/results.csv", hold.Reading)
		require.Equal(t, map[string]tree.Cause{"results.csv": tree.InUse}, reasons(p.round(project.Options{Background: true}).Skipped))
		require.Equal(t, content{"results.csv": "old", "lib/a.py": "newer"}, contentOf(t, p.Folder))

		excel.Release()
		time.Sleep(30 * time.Second)
		require.Empty(t, p.round(project.Options{Background: true}).Skipped)
		require.Equal(t, want, contentOf(t, p.Folder))
		require.Equal(t, want, contentOf(t, p.Dir))
	})
}

func TestWhatIsSavedWhileAFetchWaitsIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t, content{"results.csv": "old"})
		content{"results.csv": "the cluster's"}.writeTo(t, p.Dir)
		excel := hold.Open(t, p.Folder+"/results.csv", hold.Reading)
		time.AfterFunc(hold.Moment, func() {
			defer excel.Release()
			_, _ = excel.WriteString("typed in Excel")
		})
		require.True(t, p.round(project.Options{Background: true}).Unfinished)
		require.Equal(t, content{"results.csv": "typed in Excel"}, contentOf(t, p.Folder))
		require.Equal(t, content{"results.csv": "the cluster's"}, contentOf(t, p.Dir))
	})
}

func TestAProjectWaitsForItsOwnRecordsAndItsIgnoreFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t, content{".gitignore": "secret"})
		content{"secret": "key"}.writeTo(t, p.Folder)
		p.Rest()
		base := hold.Open(t, p.BaseFile, hold.Nothing)
		_, err := p.Round(t.Context(), aCluster{}, project.Options{})
		require.ErrorAs(t, err, new(*disk.InUseError))
		base.Release()

		rules := hold.Open(t, p.Folder+"/.gitignore", hold.Nothing)
		_, err = p.Round(t.Context(), aCluster{}, project.Options{})
		require.ErrorContains(t, err, "another program has .gitignore open")
		time.AfterFunc(hold.Moment, rules.Release)
		require.Empty(t, p.round(project.Options{}).Skipped)
		require.Equal(t, content{".gitignore": "secret"}, contentOf(t, p.Dir))
	})
}
