package profileio

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnExportCarriesTheCourseAndNeitherItsLoginNorTheTeachersProject(t *testing.T) {
	export := adasExport(t, change{"handout": "https://ada:s3cret@forge.example/stats.git#fall", "open": "week 1/lab.ipynb", "project": "/laptop/teaching"}, adasLogin)
	require.Equal(t, change{"handout": "https://forge.example/stats.git#fall", "open": "week 1/lab.ipynb"}, exportedFields(t, export))
	require.NotContains(t, export.Text, "teaching")
	require.Empty(t, export.Paths)
	require.Subset(t, export.Remarks, []Remark{{Text: "https://forge.example/stats.git#fall", Why: GitSignIn}, {Text: "project = /laptop/teaching", Why: Personal}})
	require.Subset(t, read(t, export.Text).Commands(), []string{
		"cd ~/stats", "# The course's files are copied here, never over your own changes, from https://forge.example/stats.git#fall", "jupyter lab 'week 1/lab.ipynb'",
	})

	for handout, wanted := range map[string]bool{"git@forge.example:stats.git": true, "https://forge.example/stats.git": false} {
		remarks := adasExport(t, change{"handout": handout}, adasLogin).Remarks
		require.Equal(t, wanted, slices.Contains(remarks, Remark{Text: handout, Why: GitSignIn}), handout)
	}
}

func TestACoursesFolderIsAlwaysSharedAndItsReadersAreChecked(t *testing.T) {
	export := adasExport(t, change{"handout": "cluster:~/course"}, adasLogin, Choice{})
	require.Equal(t, change{"handout": "/u/staff/ada/course"}, exportedFields(t, export))
	require.Len(t, export.Paths, 1)
	p := export.Paths[0]
	require.Equal(t, []any{"handout", true, true}, []any{p.Field, p.Shared, p.Fixed})
	require.NotContains(t, []Access{"", Unchecked}, p.Access)
}

func TestAClassFileNeitherSetsNorClearsAStudentsProject(t *testing.T) {
	in := classOf(t, change{"handout": "/project/v2", "open": "lab2.ipynb", "project": "/home/bob/Documents"})
	require.Empty(t, in.Profile.Request.Project)
	require.Equal(t, []Remark{{Text: `project = "/home/bob/Documents"`, Why: OwnProject}}, in.Remarks)

	old := importedAndEdited(t, change{"handout": "/project/v1", "open": "lab1.ipynb"}, change{"project": "/home/bob/stats"}).Profiles[0]
	untracked := old
	untracked.Imported = nil
	for _, u := range []Update{in.Update(old, true), in.Update(old, false), in.Update(untracked, true)} {
		require.Equal(t, "/home/bob/stats", u.New.Request.Project)
		require.Equal(t, []Difference{{"handout", "/project/v1", "/project/v2", false}, {"open", "lab1.ipynb", "lab2.ipynb", false}}, u.Changes)
		require.Empty(t, u.Kept)
	}
}
