package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/settings"
)

func TestADriveIsToldFromACluster(t *testing.T) {
	s := &settings.Settings{Clusters: []settings.Cluster{{Name: "uni"}, {Name: "c"}}}
	home, err := os.UserHomeDir()
	require.NoError(t, err)
	t.Chdir(home)
	for arg, want := range map[string][2]string{
		`C:\x y`: {"", `C:\x y`}, `c:/x`: {"", `c:\x`}, `D:\data\`: {"", `D:\data/`}, `D:\data\.`: {"", `D:\data/.`},
		`\\server\share\x`: {"", `\\server\share\x`}, `\\?\C:\x`: {"", `\\?\C:\x`},
		`~\thèse`: {"", filepath.Join(home, "thèse")}, `.\x`: {"", filepath.Join(home, "x")},
		"uni:": {"uni", "~"}, "uni:/scratch/a:b": {"uni", "/scratch/a:b"}, "c:data": {"c", "data"}, "c:~/data": {"c", "~/data"},
	} {
		cluster, path, err := placeOf(s, arg)
		require.NoError(t, err, arg)
		require.Equal(t, want, [2]string{cluster.Name, path}, arg)
	}
}
