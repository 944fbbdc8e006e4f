package notebook_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"nbferry/notebook"
)

func TestAHandoutGetsAFolderOfItsOwnAndIsShownWithoutItsLogin(t *testing.T) {
	for _, c := range []struct{ handout, dir, top, wantDir, shown string }{
		{"https://forge.example/ada/stats.git", "", "", "~/stats", "https://forge.example/ada/stats.git"},
		{" https://ada:s3cret@forge.example/ada/Stats%20201/#fall/2027 ", "~/", "", "~/Stats 201", "https://forge.example/ada/Stats%20201/#fall/2027"},
		{"git@forge.example:stats.git", "$SCRATCH", "", "$SCRATCH/stats", "git@forge.example:stats.git"},
		{"ssh://git:s3cret@forge.example:2222/stats", "${HOME}/.", "", "${HOME}/stats", "ssh://git@forge.example:2222/stats"},
		{"cluster:/project/a:b/labs/", "", "$SCRATCH", "$SCRATCH/labs", "/project/a:b/labs/"},
		{"/project/lab1.ipynb", ".", "", "lab1", "/project/lab1.ipynb"},
		{"/project/.ssh", "", "", "~/course", "/project/.ssh"},
		{"$COURSE", "", "", "~/course", "$COURSE"},
		{"--upload-pack=x", "~/mine", "", "~/mine", "--upload-pack=x"},
	} {
		r := notebook.Request{Handout: c.handout, Dir: c.dir}
		assert.NoError(t, r.Check())
		placed := r.WithCourseFolder(c.top)
		assert.Equal(t, []any{c.wantDir, true, c.shown}, []any{placed.Dir, placed.CreateDir, r.HandoutSource().String()})
		assert.Equal(t, placed, placed.WithCourseFolder(c.top))
		assert.NotContains(t, r.Masked().Handout, "s3cret")
	}
	for _, r := range []notebook.Request{{}, {Handout: "/project/labs", Project: "/home/ada/thesis"}} {
		assert.Equal(t, r, r.WithCourseFolder(""))
	}
}

func TestOnlyAGitAddressOrAPathIsAHandout(t *testing.T) {
	for handout, why := range map[string]string{
		"ext::true":                                          "neither",
		"fd::3":                                              "neither",
		"file:///project/stats.git":                          "neither",
		"ftp://forge.example/stats":                          "neither",
		"ssh://-option/stats":                                "neither",
		"ssh://-option@host/stats":                           "neither",
		"git@forge.example:-option":                          "neither",
		"rorqual:/project/stats":                             "neither",
		`C:\Users\ada\stats`:                                 "neither",
		"https://ada:s3cret@/stats":                          "neither",
		"https://a:s3cret%0Ab@host/x":                        "line break",
		"https://forge.example/s#-b":                         "branch",
		"https://forge.example/s#a b":                        "branch",
		"https://forge.example/s?tab=":                       "page in a repository",
		"https://forge.example/ada/stats/tree/main/labs":     "page in a repository",
		"https://forge.example/a/b/c/-/blob/main/lab1.ipynb": "page in a repository",
	} {
		err := notebook.Request{Handout: handout}.Check()
		if assert.ErrorContains(t, err, why, handout) {
			assert.NotContains(t, err.Error(), "s3cret")
		}
	}
}

func TestTheFirstNotebookIsNamedFromInsideTheFolder(t *testing.T) {
	for typed, want := range map[string]string{"": "", "./week 1//é #1?.ipynb ": "week 1/é #1?.ipynb", "a/../b": "b", "~lab": "~lab", "week1/": "week1"} {
		r := notebook.Request{Open: typed}
		assert.NoError(t, r.Check())
		assert.Equal(t, want, r.OpenPath())
	}
	for _, typed := range []string{"..", "a/../../b", "/etc/hosts", "~/lab.ipynb", ".hidden/lab.ipynb"} {
		assert.Error(t, notebook.Request{Open: typed}.Check(), typed)
	}
}
