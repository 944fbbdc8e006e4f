package profileio

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/tunnel"
)

func TestAClassProfileOfFormat1OpensWhole(t *testing.T) {
	const folder = "../../../testdata/formats/1/"
	text, err := os.ReadFile(folder + "course.nbferry")
	require.NoError(t, err)
	// It was exported from these settings, whose every value has a test of its own.
	teachers, err := settings.NewFile(folder + "config.toml").Load()
	require.NoError(t, err)
	course, _ := teachers.Profile("Course")
	course.Request.CreateDir = true
	cluster, _ := teachers.Cluster("uni")
	cluster.User, cluster.Identity, cluster.Expires = "other", "", ""

	in := read(t, string(text))
	require.True(t, in.Shared)
	require.Empty(t, in.Remarks)
	var students settings.Settings
	_, err = in.Save(&students, "other")
	require.NoError(t, err)
	course.Imported = fields(course.Request)
	course.Imported["name"] = "Course"
	require.Equal(t, settings.Settings{Clusters: []settings.Cluster{cluster}, Profiles: []settings.Profile{course}}, students)

	host, err := tunnel.Describe(t.Context(), cluster.Target(), computer(t, "", ""))
	require.NoError(t, err)
	require.Equal(t, string(text), exportOf(t, students.Clusters[0], students.Profiles[0], host, cluster.HostKey, notebook.Readers{}).Text, "exported again")
}
