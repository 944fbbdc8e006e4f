package session

import (
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

func changed(t testing.TB, r notebook.Request, change settings.Change) notebook.Request {
	t.Helper()
	r, err := change.Apply(r)
	require.NoError(t, err)
	return r
}

func TestWhatARenewalStartsFrom(t *testing.T) {
	type change = settings.Change
	profile := changed(t, notebook.Request{}, change{"time": "1h", "mem": "4G", "dir": "thesis", "package": "numpy"})
	for name, c := range map[string]struct{ flags, edit, want change }{
		"nothing has changed":           {},
		"the profile has":               {edit: change{"mem": "16G", "package": "pandas"}, want: change{"mem": "16G", "package": "pandas"}},
		"the folder and interface stay": {edit: change{"dir": "other", "create-dir": "true", "interface": "notebook"}},
		"flags stay":                    {flags: change{"gpus": "1", "package": ""}, edit: change{"time": "3h"}, want: change{"gpus": "1", "package": "", "time": "3h"}},
		"a later edit beats its flag":   {flags: change{"mem": "8G", "time": "2h"}, edit: change{"mem": "16G"}, want: change{"mem": "16G", "time": "2h"}},
		"a flag keeps out its rival":    {flags: change{"mem-per-cpu": "1G"}, want: change{"mem-per-cpu": "1G"}},
		"an edit beats a rival flag":    {flags: change{"venv": "mine"}, edit: change{"conda": "ours"}, want: change{"conda": "ours"}},
		"a flag that no longer fits":    {flags: change{"download": "true"}, edit: change{"container": "a.sif"}, want: change{"container": "a.sif"}},
	} {
		s := Session{Request: changed(t, profile, c.flags)}
		s.Overridden = settings.Between(s.Request, profile)
		require.Equal(t, changed(t, profile, c.want), RenewalRequest(s, new(changed(t, profile, c.edit))), name)
		require.Equal(t, s.Request, RenewalRequest(s, nil), name)
	}
}

func TestARequirementsFileThatAFlagNamedIsKeptAsItWasRead(t *testing.T) {
	profile := notebook.Request{Requirements: "on-the-cluster.txt"}
	s := Session{Request: notebook.Request{RequirementsText: "tabulate"}, Overridden: settings.Change{"requirements": profile.Requirements}}
	require.Equal(t, s.Request, RenewalRequest(s, &profile))
}

func TestOnlyAProfileOfTheSessionsClusterIsFollowed(t *testing.T) {
	config := &settings.Settings{
		Clusters: []settings.Cluster{{Name: "fir"}, {Name: "nibi"}},
		Profiles: []settings.Profile{{Name: "here", Cluster: "fir"}, {Name: "anywhere"}, {Name: "moved", Cluster: "nibi"}},
	}
	for profile, want := range map[string]bool{"here": true, "anywhere": true, "moved": false, "removed": false, "": false} {
		require.Equal(t, want, Session{Cluster: "fir", Profile: profile}.ProfileIn(config) != nil, profile)
	}
}
