//go:build linux

package notebook_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

type courseFiles = map[string]string

// A classroom is a teacher's folder and a student's home, on which the login node's scripts run with this machine's Python and Git.
type classroom struct {
	t                  *testing.T
	site               notebook.Site
	request            notebook.Request
	home, source, copy string
	// rewrite changes each script on its way.
	rewrite *strings.Replacer
}

func newClassroom(t *testing.T, first courseFiles) *classroom {
	if testing.Short() {
		t.Skip("it needs Python and Git")
	}
	t.Parallel()
	c := &classroom{t: t, home: t.TempDir(), source: filepath.Join(t.TempDir(), "stats"), rewrite: strings.NewReplacer()}
	c.copy, c.request.Handout = filepath.Join(c.home, "stats"), c.source
	c.site.Shell = func(ctx context.Context, script string) (scheduler.Output, error) {
		return runScript(ctx, []string{"env", "-i", "PATH=/usr/bin:/bin", "HOME=" + c.home, "bash", "-c", `umask 022; eval "$(cat)"`}, c.rewrite.Replace(script))
	}
	c.write(c.source, first)
	return c
}

// write removes a file whose text is empty, and makes a link of "-> TARGET".
func (c *classroom) write(folder string, files courseFiles) {
	for name, text := range files {
		path := filepath.Join(folder, name)
		require.NoError(c.t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(c.t, os.RemoveAll(path))
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			require.NoError(c.t, os.Symlink(target, path))
		} else if text != "" {
			require.NoError(c.t, os.WriteFile(path, []byte(text), 0o444))
		}
	}
}

func (c *classroom) read(folder string) courseFiles {
	files := courseFiles{}
	require.NoError(c.t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, folder+"/")
		if err != nil || entry.IsDir() || strings.HasPrefix(name, ".nbferry") && !strings.Contains(name, "draft") {
			return err
		}
		if target, err := os.Readlink(path); err == nil {
			files[name] = "-> " + target
			return nil
		}
		text, err := os.ReadFile(path)
		files[name] = string(text)
		return err
	}))
	return files
}

func (c *classroom) ask(session string) notebook.Course {
	course, err := c.site.HandOut(c.t.Context(), notebook.CourseQuery{Request: c.request.WithCourseFolder(""), Session: session, Local: true})
	assert.NoError(c.t, err)
	return course
}

// starts checks what the student has after a start, and what its job is left to tell.
func (c *classroom) starts(want courseFiles, news ...string) {
	c.t.Helper()
	course := c.ask("abcd")
	require.Empty(c.t, course.Failure, course.Detail)
	require.Equal(c.t, want, c.read(c.copy))
	file := filepath.Join(c.copy, ".nbferry-handout/news")
	told, _ := os.ReadFile(file)
	require.ElementsMatch(c.t, news, strings.Fields(string(told)))
	require.NoError(c.t, os.RemoveAll(file))
}

func TestAnUpdateOfACourseNeverCostsAStudentsWork(t *testing.T) {
	c := newClassroom(t, courseFiles{
		"both.py": "1", "teacher": "1", "student": "1", "deleted": "1", "same": "1", "old/gone": "1", "gone-edited": "1", "there": "1", "odd \xff\n#é": "1",
		".git/config": "x", "env/pyvenv.cfg": "x", "a/.ipynb_checkpoints/x": "x",
	})
	require.NoError(t, os.Chmod(filepath.Join(c.source, "teacher"), 0o555))
	c.write(c.copy, courseFiles{"there": "mine", "own": "mine"})
	want := courseFiles{
		"both.py": "1", "teacher": "1", "student": "1", "deleted": "1", "same": "1", "old/gone": "1", "gone-edited": "1", "odd \xff\n#é": "1",
		"there": "mine", "there.new": "1", "own": "mine",
	}
	c.starts(want, "handout-kept=there.new")
	for name, mode := range map[string]fs.FileMode{"teacher": 0o755, "student": 0o644} {
		info, err := os.Stat(filepath.Join(c.copy, name))
		require.NoError(t, err)
		require.Equal(t, mode, info.Mode())
	}
	c.starts(want)

	c.write(c.copy, courseFiles{"both.py": "mine", "student": "mine", "deleted": "", "same": "2", "gone-edited": "mine", "there.new": ""})
	c.write(c.source, courseFiles{"both.py": "2", "teacher": "2", "same": "2", "old": "", "renamed": "1", "gone-edited": "", "own": "mine"})
	want = courseFiles{
		"both.py": "mine", "both.new.py": "2", "teacher": "2", "student": "mine", "deleted": "1", "same": "2", "renamed": "1", "gone-edited": "mine",
		"there": "mine", "own": "mine", "odd \xff\n#é": "1",
	}
	c.starts(want, "handout-kept=both.new.py")
	require.NoDirExists(t, filepath.Join(c.copy, "old"))

	// A file that the student had first is never taken away.
	c.write(c.source, courseFiles{"both.py": "3", "own": ""})
	want["both.new.py"] = "3"
	c.starts(want, "handout-kept=both.new.py")

	c.write(c.copy, courseFiles{"both.new.py": "mine too"})
	c.write(c.source, courseFiles{"both.py": "4"})
	want["both.new.py"], want["both.new-2.py"] = "mine too", "4"
	c.starts(want, "handout-kept=both.new-2.py")

	c.write(c.copy, courseFiles{".nbferry-handout/record.json": `{"files": {"student": [`})
	want["student.new"], want["there.new"] = "1", "1"
	c.starts(want, "handout-kept=both.new-2.py", "handout-kept=student.new", "handout-kept=there.new")
}

func TestAnotherCourseInTheSameFolderTakesNothingAway(t *testing.T) {
	c := newClassroom(t, courseFiles{"week1/lab1": "1", "week1/notes": "1", "week2/lab2": "2", "week2/notes": "2"})
	c.request.Dir, c.request.Handout = "~/stats", c.source+"/week1"
	c.starts(courseFiles{"lab1": "1", "notes": "1"})
	c.request.Handout = c.source + "/week2/lab2"
	c.starts(courseFiles{"lab1": "1", "notes": "1", "lab2": "2"})
}

func TestANotebookThatWasOnlyOpenedAndSavedCountsAsUnchanged(t *testing.T) {
	given := func(code string) string {
		return `{"cells": [{"cell_type": "code", "metadata": {}, "execution_count": null, "outputs": [], "source": "a\n` + code + `"}], "metadata": {}, "nbformat_minor": 4}`
	}
	saved := func(code, more string) string {
		return `{"cells": [{"id": "7f", "cell_type": "code", "metadata": {"trusted": true, "tags": []}, "source": ["a\n", "` + code + `"]` + more + `}],
			"metadata": {"language_info": {"version": "3.11"}}, "nbformat_minor": 5}`
	}
	c := newClassroom(t, courseFiles{"opened.ipynb": given("1"), "run.ipynb": given("1"), "typed.ipynb": given("1"), "cut.ipynb": given("1")})
	c.starts(c.read(c.source))
	mine := courseFiles{
		"opened.ipynb": saved("1", ""), "run.ipynb": saved("1", `, "outputs": [{"output_type": "stream", "text": "42"}]`), "typed.ipynb": saved("mine", ""), "cut.ipynb": `{"cells": [`,
	}
	c.write(c.copy, mine)
	c.write(c.source, courseFiles{"opened.ipynb": given("2"), "run.ipynb": given("2"), "typed.ipynb": saved("1", ""), "cut.ipynb": given("2")})
	mine["opened.ipynb"], mine["run.new.ipynb"], mine["cut.new.ipynb"] = given("2"), given("2"), given("2")
	c.starts(mine, "handout-kept=run.new.ipynb", "handout-kept=cut.new.ipynb")
}

func TestNoLinkLeadsAHandoutOutOfEitherFolder(t *testing.T) {
	c := newClassroom(t, courseFiles{"data/a": "1", "lab": "1", "latest": "-> data/a", "out": "-> ../private", "loop": "-> loop", "../private/key": "secret"})
	c.write(c.source, courseFiles{"data/whole": "-> " + c.source + "/lab"})
	c.starts(courseFiles{"data/a": "1", "lab": "1", "latest": "-> data/a", "data/whole": "-> ../lab"}, "handout-skipped=out", "handout-skipped=loop")

	elsewhere := filepath.Join(c.home, "elsewhere")
	c.write(elsewhere, courseFiles{"a": "1", "lab": "1"})
	c.write(c.copy, courseFiles{"data": "-> ../elsewhere", "lab": "-> ../elsewhere/lab"})
	c.write(c.source, courseFiles{"data/a": "", "data/whole": "", "data/b": "2", "lab": "2", "out": "", "loop": "", "latest": ""})
	c.starts(courseFiles{"data": "-> ../elsewhere", "lab": "-> ../elsewhere/lab", "lab.new": "2"}, "handout-skipped=data/b", "handout-kept=lab.new")
	require.Equal(t, courseFiles{"a": "1", "lab": "1"}, c.read(elsewhere))

	c.request.Open = "data/a"
	c.write(c.copy, courseFiles{".nbferry-handout": ""})
	require.Equal(t, notebook.OpenOutside, c.ask("").Open)
}

func TestStartsAtOnceMakeOneCopy(t *testing.T) {
	files := courseFiles{}
	for i := range 40 {
		files[fmt.Sprintf("week%d/lab%d", i%4, i)] = strings.Repeat("1", 20_000)
	}
	c := newClassroom(t, files)
	together := func() {
		var starts sync.WaitGroup
		for i := range 3 {
			starts.Go(func() { assert.Empty(t, c.ask(fmt.Sprint("start", i)).Failure) })
		}
		starts.Wait()
		require.Equal(t, files, c.read(c.copy))
	}
	together()
	for name := range files {
		files[name] = "2"
	}
	c.write(c.source, files)
	c.write(c.copy, courseFiles{"week0/lab0": "mine"})
	files["week0/lab0"], files["week0/lab0.new"] = "mine", "2"
	together()
}

func TestASourceThatWillNotDoIsNamedAndLeavesTheCopyAlone(t *testing.T) {
	c := newClassroom(t, courseFiles{"lab": "1", "../empty/.git/config": "x", "../bare/HEAD": "x", "../bare/objects/x": "x", "../bare/refs/x": "x", "../large/data": "x"})
	beside := filepath.Dir(c.source)
	require.NoError(t, os.Chmod(beside+"/large/data", 0o644))
	require.NoError(t, os.Truncate(beside+"/large/data", notebook.MaxHandoutBytes+1))
	c.request.Dir, c.request.Handout = "~/stats", beside+"/typo"
	require.Equal(t, notebook.Course{Failure: notebook.HandoutMissing}, c.ask("abcd"))
	require.NoDirExists(t, c.copy)

	c.request.Handout = c.source
	c.starts(courseFiles{"lab": "1"})
	for source, want := range map[string]notebook.HandoutFailure{
		beside + "/empty": notebook.HandoutEmpty, beside + "/bare": notebook.HandoutRepository, beside + "/large": notebook.HandoutTooLarge, "~": notebook.HandoutHome,
	} {
		c.request.Handout = source
		require.Equal(t, notebook.Course{Failure: want, HasCopy: true}, c.ask("abcd"))
	}
	c.request.Handout = c.source
	c.write(c.source, courseFiles{"lab": ""})
	require.Equal(t, notebook.Course{Failure: notebook.HandoutEmpty, HasCopy: true}, c.ask("abcd"))
	require.Equal(t, courseFiles{"lab": "1"}, c.read(c.copy))

	c.request.Handout, c.request.Dir = "~/stats", c.home
	require.Equal(t, notebook.HandoutHome, c.ask("abcd").Failure)
}

func TestATeachersOwnFolderIsNotCopiedIntoItself(t *testing.T) {
	c := newClassroom(t, courseFiles{"lab": "1"})
	c.request.Dir, c.request.Open = c.source, "lab"
	require.Equal(t, notebook.Course{Open: notebook.OpenThere}, c.ask("abcd"))
	require.NoDirExists(t, c.source+"/.nbferry-handout")
	c.copy = c.source + "/trial"
	c.request.Dir = c.copy
	c.starts(courseFiles{"lab": "1"})
	c.starts(courseFiles{"lab": "1"})
}

func TestTheLoginNodeLooksForTheFirstNotebookAndLeavesSomeFoldersToTheJob(t *testing.T) {
	c := newClassroom(t, courseFiles{"week1/e\u0301.ipynb": "1", "data": "1"})
	c.request.Open = "week1/\u00e9.ipynb"
	require.Equal(t, notebook.Course{Open: notebook.OpenThere}, c.ask(""))
	c.request.Open = "lab.ipynb"
	require.Equal(t, notebook.Course{Open: notebook.OpenMissing, Near: []string{"week1/e\u0301.ipynb", "data", "week1"}}, c.ask(""))
	for _, r := range []notebook.Request{{Dir: "$SLURM_TMPDIR/stats"}, {Setup: "ln -s /scratch/stats ~/stats"}, {Dir: "~/stats", Project: "/home/ada/stats"}} {
		r.Handout = c.source
		c.request = r
		require.Equal(t, notebook.Course{}, c.ask("abcd"))
	}
	require.Empty(t, c.read(c.home))

	c.request = notebook.Request{Handout: c.source, Open: "data"}
	c.starts(c.read(c.source))
	c.write(c.source, courseFiles{"data": ""})
	require.Equal(t, notebook.Course{HasCopy: true}, c.ask("abcd"), "a notebook that the teacher took back stops nobody")
}
