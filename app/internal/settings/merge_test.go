package settings

import (
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/notebook"
)

func TestMergeLosesNoChangeWithoutNamingIt(t *testing.T) {
	base := Profile{Name: "Thesis", Cluster: "a", Request: StarterRequest()}
	changed := func(cluster string, change Change) Profile {
		r, err := change.Apply(base.Request)
		require.NoError(t, err)
		return Profile{Name: base.Name, Cluster: cluster, Request: r}
	}
	for name, c := range map[string]struct {
		ours, theirs, want Profile
		clashes            []string
	}{
		"different fields": {changed("a", Change{"time": "3h"}), changed("b", Change{"mem": "", "package": "x\ny"}), changed("b", Change{"time": "3h", "mem": "", "package": "x\ny"}), nil},
		"the same change":  {changed("b", Change{"time": "3h"}), changed("B", Change{"time": "180min"}), changed("b", Change{"time": "3h"}), nil},
		"one field":        {changed("b", Change{"time": ""}), changed("c", Change{"time": "4h", "qos": "q"}), changed("b", Change{"time": "", "qos": "q"}), []string{"cluster", "time"}},
		"rival fields":     {changed("a", Change{"venv": "v"}), changed("a", Change{"conda": "c"}), changed("a", Change{"venv": "v"}), []string{"conda"}},
	} {
		t.Run(name, func(t *testing.T) {
			merged, clashes := Merge(base, c.ours, c.theirs)
			require.Equal(t, c.want.Cluster, merged.Cluster)
			require.Equal(t, Between(notebook.Request{}, c.want.Request), Between(notebook.Request{}, merged.Request))
			require.Equal(t, c.clashes, clashes)
		})
	}
}
