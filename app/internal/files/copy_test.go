//go:build linux

package files_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/files"
	"nbferry/app/internal/files/local"
	"nbferry/notebook/tree"
	"nbferry/testdata/testbed"
)

// A direction is two trees, with a folder on each.
type direction struct {
	*testing.T
	from, to       tree.Tree
	remote         *flaky
	source, target string
}

func bothWays(t *testing.T, test func(direction)) {
	t.Parallel()
	for _, name := range []string{"up", "down"} {
		t.Run(name, func(t *testing.T) {
			remote, home := newAgent(t)
			if name == "up" {
				test(direction{t, local.Tree{}, remote, remote, t.TempDir(), home})
			} else {
				test(direction{t, remote, local.Tree{}, remote, home, t.TempDir()})
			}
		})
	}
}

func (d direction) locate(destination string, sources ...string) ([]files.Group, error) {
	for i := range sources {
		sources[i] = d.source + "/" + sources[i]
	}
	return files.Locate(d.Context(), d.from, d.to, sources, d.target+"/"+destination)
}

func (d direction) newCopy(existing files.OnExisting, destination string, sources ...string) *files.Copy {
	d.Helper()
	groups, err := d.locate(destination, sources...)
	require.NoError(d, err)
	return &files.Copy{Groups: groups, Existing: existing}
}

func (d direction) run(c *files.Copy) files.Result {
	d.Helper()
	result, err := c.Run(d.Context(), d.from, d.to)
	require.NoError(d, err)
	return result
}

func TestAFolderArrivesWithItsRunBitsTimesLinksAndOddNames(t *testing.T) {
	bothWays(t, func(d direction) {
		content{
			"d/run.sh": "#!/bin/sh", "d/private": "key", "d/empty": "/", "d/nothing": "", "d/link": "-> run.sh", "d/outside": "-> /etc", "d/broken": "-> gone",
			"d/a/b/c/deep": "deep", "d/caf\xe9": "latin", "d/two\nlines": "x", "d/-rf": "x", "d/$(touch ran) *": "x", "d/" + strings.Repeat("n", 255): "long",
			"d/one block": noise(1, tree.BlockSize), "d/a byte more": noise(2, tree.BlockSize+1), "d/.git/config": "all of it",
		}.writeTo(d.T, d.source)
		then := time.Date(2020, 2, 3, 4, 5, 6, 789, time.UTC)
		modes := map[string]os.FileMode{"d/run.sh": 0o755, "d/private": 0o600, "d/a byte more": 0o500, "d/a": 0o755}
		for name, mode := range modes {
			require.NoError(d, os.Chmod(filepath.Join(d.source, name), mode))
			require.NoError(d, os.Chtimes(filepath.Join(d.source, name), then, then))
		}
		require.NoError(d, syscall.Mkfifo(d.source+"/d/pipe", 0o600))

		result := d.run(d.newCopy(files.Ask, "", "d"))
		require.Equal(d, map[string]tree.Cause{"d/pipe": tree.NotAFile}, reasons(result.Skipped))
		require.Equal(d, 15, result.Files)
		require.Equal(d, contentOf(d.T, d.source), contentOf(d.T, d.target))
		for name, mode := range modes {
			info, err := os.Stat(filepath.Join(d.target, name))
			require.NoError(d, err)
			require.Equal(d, mode, info.Mode().Perm(), name)
			require.True(d, then.Equal(info.ModTime()), name)
		}

		before := d.remote.carried.Load()
		again := d.run(d.newCopy(files.Ask, "", "d"))
		require.Empty(d, again.Existing)
		require.Equal(d, before, d.remote.carried.Load(), "what is there already has crossed again")
	})
}

func TestDestinationsAreReadAsByCp(t *testing.T) {
	bothWays(t, func(d direction) {
		content{"d/f": "1", "e/f": "2", "g": "3", "shortcut": "-> d", "broken": "-> gone"}.writeTo(d.T, d.source)
		content{"into": "/", "flat": "/", "file": "old"}.writeTo(d.T, d.target)
		for destination, sources := range map[string][]string{"new": {"d"}, "into": {"d/", "g", "g", "shortcut", "broken"}, "renamed": {"g"}, "flat": {"e/."}, "file": {"g"}} {
			d.run(d.newCopy(files.Replace, destination, sources...))
		}
		require.Equal(d, content{"new/f": "1", "into/d/f": "1", "into/g": "3", "into/shortcut/f": "1", "into/broken": "-> gone", "renamed": "3", "flat/f": "2", "file": "3"}, contentOf(d.T, d.target))
		for _, c := range []struct {
			destination string
			sources     []string
			want        files.Fault
		}{
			{"into", []string{"g", "typo"}, files.SourceMissing}, {"nowhere", []string{"g", "d"}, files.NoFolder}, {"nowhere/", []string{"g"}, files.NoFolder},
			{"$UNSET", []string{"g"}, files.NoFolder}, {"nowhere/g", []string{"g"}, files.NoFolder}, {"file", []string{"d"}, files.NoFolder}, {"into", []string{"d/f", "e/f"}, files.SameName},
		} {
			_, err := d.locate(c.destination, c.sources...)
			var refused *files.RequestError
			require.ErrorAs(d, err, &refused)
			require.Equal(d, c.want, refused.Fault, c.destination)
		}
	})
}

func TestTheClustersPathsAreReadLikeARequestsFolder(t *testing.T) {
	remote, home := newAgent(t)
	content{"scratch/x": "", "$SCRATCH literally": ""}.writeTo(t, home)
	found, err := remote.Resolve(t.Context(), []string{"~", "~/scratch", "scratch/x", "$SCRATCH/x", "${SCRATCH}", "$SCRATCH literally", "$UNSET/x"})
	require.NoError(t, err)
	var paths []string
	for _, one := range found {
		paths = append(paths, strings.TrimPrefix(one.Real, home))
	}
	require.Equal(t, []string{"", "/scratch", "/scratch/x", "/scratch/x", "/scratch", "/$SCRATCH literally", "/$UNSET/x"}, paths)
}

func TestAFileThatIsThereAlreadyIsOnlyReplacedWhenThatIsAsked(t *testing.T) {
	bothWays(t, func(d direction) {
		content{"d/data.tar.gz": "new", "d/data (2).tar.gz": "own", "d/same": "same", "d/fresh": "fresh", "d/clash/x": "x", "d/via/x": "x"}.writeTo(d.T, d.source)
		old := content{"d/data.tar.gz": "old", "d/same": "same", "d/clash": "a file", "d/via": "-> ../other", "other": "/"}
		old.writeTo(d.T, d.target)
		// Its size and its time do not tell it from the new one.
		then := time.Unix(1e9, 0)
		require.NoError(d, os.Chtimes(d.source+"/d/data.tar.gz", then, then))
		require.NoError(d, os.Chtimes(d.target+"/d/data.tar.gz", then, then))

		c := d.newCopy(files.Ask, "", "d")
		require.Equal(d, []string{"d/data.tar.gz"}, d.run(c).Existing)
		require.Equal(d, old, contentOf(d.T, d.target))

		c.Existing = files.Keep
		require.Equal(d, map[string]tree.Cause{"d/clash": tree.InTheWay, "d/via": tree.InTheWay}, reasons(d.run(c).Skipped))
		old["d/fresh"], old["d/data (2).tar.gz"] = "fresh", "own"
		require.Equal(d, old, contentOf(d.T, d.target))

		c.Existing, old["d/data (3).tar.gz"] = files.KeepBoth, "new"
		d.run(c)
		d.run(c)
		require.Equal(d, old, contentOf(d.T, d.target))

		d.run(d.newCopy(files.Replace, "", "d"))
		old["d/data.tar.gz"] = "new"
		require.Equal(d, old, contentOf(d.T, d.target))
	})
}

func TestACutCopyLeavesTheOldFileAndGoesOnFromWhereItWas(t *testing.T) {
	bothWays(t, func(d direction) {
		const size = 24*tree.BlockSize + 5
		data := []byte(noise(3, size))
		content{"big": string(data)}.writeTo(d.T, d.source)
		content{"big": "old"}.writeTo(d.T, d.target)
		d.remote.cutAfter(6 * tree.BlockSize)
		_, err := d.newCopy(files.Replace, "", "big").Run(d.Context(), d.from, d.to)
		require.ErrorIs(d, err, errCut)
		require.Equal(d, "old", contentOf(d.T, d.target)["big"])

		// Neither a source that has changed since, nor a block that a crash has torn, may get into the file.
		data[0]++
		content{"big": string(data)}.writeTo(d.T, d.source)
		partial, _ := filepath.Glob(d.target + "/" + tree.PartialPrefix + "*")
		require.Len(d, partial, 1)
		file, err := os.OpenFile(partial[0], os.O_WRONLY, 0)
		require.NoError(d, err)
		_, err = file.WriteAt([]byte("torn"), tree.BlockSize+7)
		require.NoError(d, err)
		require.NoError(d, file.Close())
		text, err := os.ReadFile(partial[0])
		require.NoError(d, err)
		lacking := int64(size)
		for i, block := range slices.Collect(slices.Chunk(text, tree.BlockSize)) {
			if slices.Equal(block, data[i*tree.BlockSize:][:len(block)]) {
				lacking -= int64(len(block))
			}
		}

		d.remote.before = nil
		d.remote.carried.Store(0)
		d.run(d.newCopy(files.Replace, "", "big"))
		require.Equal(d, contentOf(d.T, d.source), contentOf(d.T, d.target))
		require.Equal(d, lacking, d.remote.carried.Load())
	})
}

func TestAFileThatChangesMeanwhileIsBegunAgainOrReported(t *testing.T) {
	bothWays(t, func(d direction) {
		content{"once": noise(0, 3*tree.BlockSize), "always": noise(0, 3*tree.BlockSize)}.writeTo(d.T, d.source)
		var changes atomic.Int64
		d.remote.before = func(ops []tree.Op) error {
			if len(ops) == 1 && (ops[0].Verb == tree.Begin || ops[0].Verb == tree.Read && ops[0].Offset == 0) && (ops[0].Path == "always" || ops[0].Size == 3*tree.BlockSize) {
				content{ops[0].Path: noise(1, 3*tree.BlockSize+int(changes.Add(1)))}.writeTo(d.T, d.source)
			}
			return nil
		}
		require.Equal(d, map[string]tree.Cause{"always": tree.Changed}, reasons(d.run(d.newCopy(files.Replace, "", "once", "always")).Skipped))
		require.Equal(d, content{"once": contentOf(d.T, d.source)["once"]}, contentOf(d.T, d.target))
	})
}

func TestNamesThatThisComputerCannotHoldAreReportedAndNeverMerged(t *testing.T) {
	site := testbed.Cluster(t)
	remote, home := newAgent(t)
	d := direction{t, remote, local.Tree{}, remote, home, site.NewStick(t)}
	content{
		"d/README": "upper", "d/readme": "lower", "d/Data/a": "a", "d/data/b": "b", "d/data/sub/c": "c", "d/12:30.log": "x", "d/run:1/x": "x", "d/link": "-> README",
		"d/BIG": noise(1, tree.BlockSize+1), "d/big": noise(2, tree.BlockSize+2), "NOTES": "theirs",
	}.writeTo(t, home)
	content{"notes": "mine"}.writeTo(t, d.target)
	for range 2 {
		skipped := reasons(d.run(d.newCopy(files.Replace, "", "d", "NOTES")).Skipped)
		got := contentOf(t, d.target)
		want, wantSkipped := content{"d/README": "upper", "d/Data/a": "a", "notes": "mine"}, map[string]tree.Cause{
			"d/readme": tree.SameName, "d/data": tree.SameName, "d/12:30.log": tree.BadName, "d/run:1": tree.BadName, "d/link": tree.NoLinks, "NOTES": tree.SameName,
		}
		// The two large files are on their way together, so either may be the first.
		first, second := "d/BIG", "d/big"
		if got[first] == "" {
			first, second = second, first
		}
		want[first], wantSkipped[second] = contentOf(t, home)[first], tree.SameName
		require.Equal(t, want, got)
		require.Equal(t, wantSkipped, skipped)
	}
}

func TestNoWriteOnThisComputerLeavesItsFolder(t *testing.T) {
	outer := content{"chosen/out": "-> ..", "chosen/abs": "-> /tmp", "victim": "mine"}.writeTo(t, t.TempDir())
	before := contentOf(t, outer)
	for _, path := range []string{"../new", "out/new", "abs/new", outer + "/new", "out/victim"} {
		for _, kind := range []tree.Kind{tree.File, tree.Folder, tree.Link} {
			op := tree.Op{Verb: tree.Put, Root: outer + "/chosen", Entry: tree.Entry{Path: path, Kind: kind, Target: "x", Stamp: tree.Stamp{Mode: 0o644}}}
			results, err := local.Tree{}.Do(t.Context(), []tree.Op{op})
			require.NoError(t, err)
			require.NotNil(t, results[0].Failure, path)
		}
	}
	require.Equal(t, before, contentOf(t, outer))
}
