package batch

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/settings"
	"nbferry/notebook/scheduler"
)

func TestTheLaptopIsSearchedOnlyWhereThatIsWelcome(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{
		"home.ipynb", "Desktop/desk.ipynb", "Documents/a/b/c/deep.ipynb", "Documents/a/b/c/d/too-deep.ipynb", "Downloads/course/lab.ipynb",
		"Library/app.ipynb", "env/pyvenv.cfg", "env/share/example.ipynb", ".cache/hidden.ipynb",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(home, name), nil, 0o600))
	}
	found := func(asksFirst bool, used ...string) (names []string) {
		roots, withheld := searchRoots(home, used, asksFirst)
		require.NotContains(t, roots, filepath.Dir(home))
		for _, e := range recentOnLaptop(t.Context(), roots, withheld) {
			names = append(names, filepath.Base(string(e.Name)))
		}
		return names
	}
	require.ElementsMatch(t, []string{"home.ipynb", "desk.ipynb", "deep.ipynb", "lab.ipynb"}, found(false, filepath.Dir(home)))
	require.ElementsMatch(t, []string{"home.ipynb"}, found(true, "", home))
	require.ElementsMatch(t, []string{"home.ipynb", "lab.ipynb"}, found(true, filepath.Join(home, "Downloads", "course")))
}

func TestANightIsCutToTheLimitThatApplies(t *testing.T) {
	const hour = scheduler.Duration(time.Hour)
	plain := []scheduler.NodeKind{{Cores: 8, Memory: 1 << 15}}
	cards := []scheduler.NodeKind{{Cores: 8, Memory: 1 << 15, GPUs: []scheduler.GPUs{{Model: "a100", Count: 2}}}}
	inventory := scheduler.Inventory{Partitions: []scheduler.Partition{
		{Name: "short", Default: true, Usable: true, MaxTime: 2 * hour, Nodes: plain},
		{Name: "long", Usable: true, MaxTime: 48 * hour, Nodes: plain},
		{Name: "gpu", Usable: true, MaxTime: 8 * hour, Nodes: cards},
	}}
	for name, c := range map[string]struct {
		r    scheduler.Resources
		site settings.Site
		want scheduler.Duration
	}{
		"the default partition": {want: 2 * hour},
		"a named one":           {r: scheduler.Resources{Partition: "long"}, want: night},
		"the one with GPUs":     {r: scheduler.Resources{GPUs: scheduler.GPUs{Count: 1}}, want: 8 * hour},
		"one that a site picks": {site: settings.Site{PicksPartition: true}, want: night},
		"the site's own":        {site: settings.Site{PicksPartition: true, MaxTime: 6 * hour}, want: 6 * hour},
	} {
		c.r.Time = night
		require.Equal(t, c.want, allowedTime(c.r, c.site, inventory), name)
	}
}
