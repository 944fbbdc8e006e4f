package profileio

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

var uni = settings.Cluster{Name: "uni", Host: "login.example.org", User: "bob"}

func classOf(t *testing.T, given change) Import {
	t.Helper()
	request, err := given.Apply(notebook.Request{})
	require.NoError(t, err)
	file := settings.Settings{Clusters: []settings.Cluster{{Name: "uni", Host: uni.Host}}, Profiles: []settings.Profile{{Name: "Course", Request: request}}}
	return read(t, file.Text()).Use(uni)
}

// importedAndEdited is a student's settings, read back from their file.
func importedAndEdited(t *testing.T, first, edit change) settings.Settings {
	t.Helper()
	file := settings.NewFile(filepath.Join(t.TempDir(), "config.toml"))
	require.NoError(t, file.Update(func(s *settings.Settings) error {
		s.Clusters = []settings.Cluster{uni}
		p, err := classOf(t, first).Save(s, "")
		require.NoError(t, err)
		edited, err := edit.Apply(p.Request)
		require.NoError(t, err)
		return s.ReplaceProfile(p.Name, settings.Profile{Name: "My course", Cluster: p.Cluster, Request: edited})
	}))
	s, err := file.Load()
	require.NoError(t, err)
	return s
}

func TestAnUpdateKeepsTheStudentsEditsUnlessTheTeacherChangedTheSame(t *testing.T) {
	for name, c := range map[string]struct {
		first, edit, second, want change
		lost                      []string
	}{
		"other fields":          {change{"time": "1h", "mem": "2G"}, change{"mem": "8G", "account": "mine"}, change{"time": "2h", "mem": "2G"}, change{"time": "2h", "mem": "8G", "account": "mine"}, nil},
		"the same field":        {change{"mem": "2G"}, change{"mem": "8G"}, change{"mem": "4G"}, change{"mem": "4G"}, []string{"mem"}},
		"its rival":             {change{"time": "1h"}, change{"mem": "8G"}, change{"mem-per-cpu": "4G"}, change{"mem-per-cpu": "4G"}, []string{"mem"}},
		"cleared":               {change{"reservation": "a", "qos": "x"}, change{"reservation": ""}, change{"reservation": "a"}, change{}, nil},
		"cleared, then changed": {change{"qos": "x"}, change{"qos": ""}, change{"qos": "y"}, change{"qos": "y"}, []string{"qos"}},
		"removed, then changed": {change{"package": "a\nb==1"}, change{"package": "a"}, change{"package": "a\nb==2"}, change{"package": "a\nb==2"}, []string{"package"}},
		"lists":                 {change{"package": "a\nb\nc"}, change{"package": "a\nc\nmine"}, change{"package": "a\nb\nd"}, change{"package": "a\nd\nmine"}, nil},
		"two versions":          {change{"package": "a"}, change{"package": "a==1"}, change{"package": "A==2"}, change{"package": "A==2"}, []string{"package"}},
		"loaded first":          {change{"module": "fftw/3\nhdf5"}, change{"module": "gcc/12\nfftw/3\nhdf5"}, change{"module": "fftw/4\nhdf5\nr"}, change{"module": "gcc/12\nfftw/4\nhdf5\nr"}, nil},
		"own version":           {change{"module": "gcc/12\nfftw"}, change{"module": "gcc/13\nfftw"}, change{"module": "gcc/12\nfftw\nr"}, change{"module": "gcc/13\nfftw\nr"}, nil},
		"one category":          {change{"module": "r"}, change{"module": "r/4\nbio/bwa/1"}, change{"module": "r/5\nbio/star/2"}, change{"module": "r/5\nbio/star/2\nbio/bwa/1"}, []string{"module"}},
		"two links":             {change{}, change{"package": "git+https://x.org/mine\ngit+https://x.org/lab@v1"}, change{"package": "git+https://x.org/lab@v2"}, change{"package": "git+https://x.org/mine\ngit+https://x.org/lab@v2"}, []string{"package"}},
		"lines added":           {change{"setup": "a\n\n  b=1"}, change{"setup": "a\n\n  b=1\nmine"}, change{"setup": "c"}, change{"setup": "c\nmine"}, nil},
		"a line changed":        {change{"setup": "a\nb"}, change{"setup": "mine\nb"}, change{"setup": "a\nc"}, change{"setup": "a\nc"}, []string{"setup"}},
		"no longer valid":       {change{"time": "1h"}, change{"download": "true"}, change{"container": "x.sif"}, change{"container": "x.sif"}, []string{"download"}},
	} {
		s, in := importedAndEdited(t, c.first, c.edit), classOf(t, c.second)
		old, found := in.Earlier(s)
		require.True(t, found, name)
		assert.Equal(t, c.second, fields(in.Update(old, false).New.Request), "%s, without the edits", name)
		update := in.Update(old, true)
		var lost []string
		for _, d := range update.Changes {
			if d.LosesEdit {
				lost = append(lost, d.Field)
			}
		}
		assert.Equal(t, c.lost, lost, name)
		_, err := update.Save(&s, "")
		require.NoError(t, err)
		require.Len(t, s.Profiles, 1)
		assert.Equal(t, c.want, fields(s.Profiles[0].Request), name)
		assert.Equal(t, []string{"My course", "Course"}, []string{s.Profiles[0].Name, s.Profiles[0].Request.Additions}, "its name and additions")
		assert.Equal(t, []settings.Cluster{uni}, s.Clusters)
		assert.Empty(t, in.Update(s.Profiles[0], true).Changes, "%s, once more", name)
	}
}

func TestEachFileIsOneProfileAfterKeepingBoth(t *testing.T) {
	first, second := change{"time": "1h"}, change{"time": "2h"}
	s := importedAndEdited(t, first, change{"mem": "8G"})
	for _, file := range []change{first, second, second, first} {
		_, err := classOf(t, file).Save(&s, "")
		require.NoError(t, err)
	}
	require.Equal(t, []string{"My course", "Course"}, s.ProfileNames())
	renamed := classOf(t, change{"time": "3h"})
	renamed.Profile.Name = "Another"
	_, found := renamed.Earlier(s)
	require.False(t, found, "a name that the user gives is meant")
}

func TestAProfileWithNoRecordKeepsOnlyItsAccount(t *testing.T) {
	request, err := change{"account": "mine", "mem": "8G"}.Apply(notebook.Request{})
	require.NoError(t, err)
	update := classOf(t, change{"mem": "2G"}).Update(settings.Profile{Name: "course", Cluster: "old", Request: request}, true)
	require.True(t, update.Untracked)
	require.Equal(t, []Difference{{Field: ClusterField, Before: "old", After: "uni"}, {Field: "mem", Before: "8G", After: "2G"}}, update.Changes)
	require.Equal(t, []Difference{{Field: "account", After: "mine"}}, update.Kept)
}

func TestAnUpdateIsNotSavedOverAnEditThatItDidNotShow(t *testing.T) {
	s := importedAndEdited(t, change{"time": "1h"}, nil)
	update := classOf(t, change{"time": "2h"}).Update(s.Profiles[0], true)
	s.Profiles[0].Request.Account = "mine"
	_, err := update.Save(&s, "")
	require.ErrorContains(t, err, "changed meanwhile")
}

func TestAFileThatSetsAKnownClusterOtherwiseSaysSo(t *testing.T) {
	in, err := read(t, classFile("state-dir = '$SCRATCH'\nroute = 'auto'", "imported = ['name=Thesis']")).
		Place(t.Context(), settings.Settings{Clusters: []settings.Cluster{uni}}, computer(t, "", ""))
	require.NoError(t, err)
	require.Equal(t, uni, in.Cluster)
	require.Equal(t, []Remark{{Text: "state-dir = $SCRATCH", Why: ClusterKept}}, in.Remarks)
	require.Nil(t, in.Profile.Imported, "a file cannot say which profile it updates")
}

func TestADifferenceGoesLineByLine(t *testing.T) {
	require.Equal(t, []Line{{"-b", false}, {"@@ x", true}, {"d", true}}, Difference{Before: "a\n-b\nc", After: "a\n@@ x\nc\nd"}.Lines())
	require.Equal(t, []Line{{"a", true}}, Difference{After: "a"}.Lines())
}
