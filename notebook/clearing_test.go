//go:build linux

package notebook_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/notebook"
)

// write makes files under home, each with its own name as its text.
func (h keptHome) write(at time.Time, names ...string) {
	for _, name := range names {
		path := filepath.Join(h.dir, name)
		require.NoError(h.t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(h.t, os.WriteFile(path, []byte(name), 0o600))
		require.NoError(h.t, os.Chtimes(path, at, at))
	}
}

// filesUnder names all but the folders, from a folder under home.
func (h keptHome) filesUnder(folder string) (names []string) {
	_ = fs.WalkDir(os.DirFS(filepath.Join(h.dir, folder)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return nil
	})
	return names
}

func under(folder string, names ...string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = folder + "/" + name
	}
	return paths
}

func TestTheCleanUpOfFormat1KeepsWhatIsTheUsers(t *testing.T) {
	h := newKeptHome(t)
	const job = ".nbferry/sessions/" + keptBatch + "/1"
	for _, id := range []string{keptNotebook, keptBatch, keptAttached} {
		require.NoError(t, os.WriteFile(h.path(id, "closed"), []byte("1"), 0o600))
	}
	h.write(time.Now().Add(-time.Hour), under(job, "wrapper.sh", "builder.py", "request.sh", "__pycache__/status.pyc", "copied-with-its-time.py")...)
	require.NoError(t, os.Mkdir(h.path(keptBatch, "1/claim"), 0o700))
	h.write(time.Now().Add(time.Minute), under(job, "results/model.pt", ".hidden", "-rf", "two\nlines", "work.out", "requirements.txt", "output",
		"runtime/timings.csv", "scratch.a1b2c3/module.log", "scratch.a1b2c3/slurm/mine", "scratch.a1b2c3/checkpoint", "../above")...)
	wrapper := "#!/bin/bash\nnbf_submit_without_job /scratch/slurm sbatch \"$@\"\n"
	require.NoError(t, os.WriteFile(h.path(keptBatch, "1/scratch.a1b2c3/slurm/sbatch"), []byte(wrapper), 0o600))
	theirs := append(under("1", "results/model.pt", ".hidden", "-rf", "two\nlines", "work.out", "saved-requirements.txt", "saved-output",
		"runtime/timings.csv", "scratch.a1b2c3/slurm/mine", "scratch.a1b2c3/checkpoint", "copied-with-its-time.py"), "above")

	// A file is in the way of the visible folder, so the user's files stay, however often that is tried.
	h.write(time.Now(), "nbferry-files")
	for range 2 {
		_, moved, err := h.Discover(t.Context(), time.Hour)
		require.NoError(t, err)
		require.Empty(t, moved)
		require.ElementsMatch(t, under(keptBatch, append(theirs, "closed")...), h.filesUnder(".nbferry/sessions"))
	}

	require.NoError(t, os.Remove(filepath.Join(h.dir, "nbferry-files")))
	h.write(time.Now(), "nbferry-files/session-"+keptBatch+"/earlier")
	_, moved, err := h.Discover(t.Context(), time.Hour)
	require.NoError(t, err)
	require.Equal(t, []string{h.dir + "/nbferry-files"}, moved)
	require.Empty(t, h.filesUnder(".nbferry/sessions"))
	require.ElementsMatch(t, append(under("session-"+keptBatch+"-2", theirs...), "session-"+keptBatch+"/earlier"), h.filesUnder("nbferry-files"))
}

func TestClearingPipsCacheTakesOnlyPipsOwnFiles(t *testing.T) {
	h := newKeptHome(t)
	hash := strings.Repeat("0123456789abcd", 4)
	page, wheel := "/0/1/2/3/4/"+hash, "wheels/01/23/45/"+hash[6:]
	mine := []string{"http/notes.txt", "results.csv", "wheels/mine-1.0-py3-none-any.whl"}
	h.write(time.Now(), under(".cache/pip", append(mine, "http"+page, "http-v2"+page, "http-v2"+page+".body", wheel+"/a-1-py3-none-any.whl", wheel+"/origin.json")...)...)
	require.NoError(t, h.ClearPipCache(t.Context()))
	require.ElementsMatch(t, mine, h.filesUnder(".cache/pip"))
	require.NoDirExists(t, h.dir+"/.cache/pip/http-v2")
}

func TestSpaceIsMeasuredAndFreedInEveryPlace(t *testing.T) {
	h := newKeptHome(t)
	other := h.dir + "/my scratch/.nbferry"
	h.write(time.Now(), under("my scratch/.nbferry", "sessions/bcdfgh/closed", "sessions/bcdfgh/1/launched", "sessions/bcdfgh/1/result",
		"envs/0123456789/about", "home/container/model.pt")...)
	require.NoError(t, os.WriteFile(other+"/sessions/bcdfgh/1/output", make([]byte, 3<<20), 0o600))
	require.NoError(t, os.Symlink(other+"/sessions/bcdfgh", h.path("bcdfgh", "")))
	require.NoError(t, os.WriteFile(h.dir+"/.nbferry/places", []byte(other+"\n"), 0o600))
	h.write(time.Now(), ".cache/pip/http/wheel")
	measured := func() (rows []string) {
		all, err := h.Space(t.Context())
		require.NoError(t, err)
		for _, s := range all {
			rows = append(rows, string(s.Kind)+" "+strings.TrimPrefix(s.Folder, h.dir)+" "+strconv.FormatInt(s.Bytes>>20, 10))
		}
		return rows
	}
	lasting := []string{
		"live-sessions /.nbferry/sessions 0", "records /.nbferry 0", "environments /my scratch/.nbferry/envs 0", "homes /my scratch/.nbferry/home 0",
		"pip-cache /.cache/pip 0",
	}
	require.ElementsMatch(t, append(lasting, "ended-sessions /.nbferry/sessions 0", "ended-sessions /my scratch/.nbferry/sessions 3"), measured())
	require.Equal(t, "ended-sessions /my scratch/.nbferry/sessions 3", measured()[0])

	require.NoError(t, h.ClearEnded(t.Context()))
	require.ElementsMatch(t, append(lasting, "moved /my scratch/nbferry-files 0"), measured())
	require.Equal(t, []string{"session-bcdfgh/1/result"}, h.filesUnder("my scratch/nbferry-files"))
	require.NoFileExists(t, h.path("bcdfgh", ""))
}

const (
	someEnvironment = "0123456789"
	someBuild       = ".nbferry/envs/" + someEnvironment + "/build.abcd"
)

// build lays out a whole environment with these files. It returns once a file that is written is newer than it.
func (h keptHome) build(names ...string) {
	h.write(time.Now().Add(-time.Hour), under(someBuild, append(names, "pyvenv.cfg", "bin/python", "origin.json")...)...)
	origin := filepath.Join(h.dir, someBuild, "origin.json")
	require.NoError(h.t, os.WriteFile(origin, []byte("{}"), 0o600))
	require.NoError(h.t, os.Symlink("build.abcd", filepath.Join(h.dir, someBuild, "../current")))
	built, err := os.Stat(origin)
	require.NoError(h.t, err)
	require.Eventually(h.t, func() bool {
		about := filepath.Join(h.dir, someBuild, "../about")
		_ = os.WriteFile(about, []byte("kind=built\n"), 0o600)
		now, err := os.Stat(about)
		return err == nil && now.ModTime().After(built.ModTime())
	}, time.Minute, time.Millisecond)
}

func TestEditsOutliveTheirEnvironment(t *testing.T) {
	const packages = "lib/python3.11/site-packages/"
	for name, remove := range map[string]func(notebook.Site) error{
		"remove": func(s notebook.Site) error {
			return s.RemoveEnvironment(t.Context(), notebook.KnownJobs{}, someEnvironment)
		},
		"rebuild": func(s notebook.Site) error {
			return s.RebuildEnvironment(t.Context(), notebook.KnownJobs{}, someEnvironment)
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newKeptHome(t)
			h.build("src/edited/a.py", "src/edited/b.py", packages+"lib/[1].py", packages+"lib/b.py")
			h.write(time.Now().Add(time.Minute), under(someBuild, "src/edited/a.py", packages+"__pycache__/a.pyc", packages+"lib/[1].py",
				packages+"nbferry_layers.py", "corpus/x")...)
			all, err := h.Environments(t.Context(), notebook.KnownJobs{})
			require.NoError(t, err)
			require.ElementsMatch(t, []string{"src/edited", "lib/[1].py", "corpus"}, all[0].Edited)
			theirs := []string{"src/edited/a.py", "src/edited/b.py", packages + "lib/[1].py", "corpus/x"}

			h.write(time.Now(), "nbferry-files")
			require.ErrorContains(t, remove(h.Site), "cannot be moved")
			require.ElementsMatch(t, append(theirs, "origin.json"), h.filesUnder(someBuild), "the space is freed all the same")

			require.NoError(t, os.Remove(filepath.Join(h.dir, "nbferry-files")))
			require.NoError(t, remove(h.Site))
			require.ElementsMatch(t, under("environment-"+someEnvironment, theirs...), h.filesUnder("nbferry-files"))
			require.NoDirExists(t, filepath.Join(h.dir, someBuild))
		})
	}
}

// A full disk leaves a job's status as it last was, whether the job goes on or ends.
func TestTheSchedulersWordOnAUserBeatsAStaleStatus(t *testing.T) {
	h := newKeptHome(t)
	h.build()
	job, status := []notebook.Job{{Session: keptNotebook, Number: 2}}, h.path(keptNotebook, "2/status")
	require.NoError(t, os.Mkdir(filepath.Join(h.dir, someBuild, "users"), 0o700))
	require.NoError(t, os.Symlink(filepath.Dir(status), filepath.Join(h.dir, someBuild, "users", keptNotebook+"-2")))

	require.NoError(t, os.Chtimes(status, time.Time{}, time.Now().Add(-48*time.Hour)))
	require.ErrorIs(t, h.RemoveEnvironment(t.Context(), notebook.KnownJobs{Live: job}, someEnvironment), notebook.ErrInUse)
	require.NoError(t, os.Chtimes(status, time.Time{}, time.Now()))
	require.ErrorIs(t, h.RemoveEnvironment(t.Context(), notebook.KnownJobs{}, someEnvironment), notebook.ErrInUse)
	require.NoError(t, h.RemoveEnvironment(t.Context(), notebook.KnownJobs{Over: job}, someEnvironment))
	require.Empty(t, append(h.filesUnder(".nbferry/envs"), h.filesUnder("nbferry-files")...))
}
