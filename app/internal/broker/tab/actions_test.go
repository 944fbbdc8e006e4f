package tab

import (
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

func TestMoreTimeTakesOnlyWhatWasChangedAndWillDo(t *testing.T) {
	whole, perCore := settings.StarterRequest(), settings.StarterRequest()
	whole.Memory, perCore.Memory, perCore.MemoryPerCPU = scheduler.AllMemory, 0, 512
	for _, c := range []struct {
		from        notebook.Request
		name, typed string
		want        settings.Change
	}{
		{whole, "time", "2 h", settings.Change{"time": "2h"}},
		{whole, "mem", "1,5 Go", settings.Change{"mem": "1536M"}},
		{perCore, "mem-per-cpu", "1 GB", settings.Change{"mem-per-cpu": "1G"}},
		{whole, "setup", "rm -r ~", settings.Change{}},
		{whole, "mem", "16", nil},
		{whole, "time", "1:30", nil},
	} {
		_, dialog := askMoreTime(session.Session{Request: c.from}, settings.Cluster{}, &settings.Settings{}, Request{})
		values := map[string]string{}
		for _, field := range dialog.Fields {
			values[field.Name] = field.Value
		}
		values[c.name] = c.typed
		next, dialog := askMoreTime(session.Session{Request: c.from}, settings.Cluster{}, &settings.Settings{}, Request{Confirmed: true, Values: values})
		if c.want == nil {
			require.Contains(t, dialog.Fields[0].Error+dialog.Fields[1].Error, "unit", c.typed)
			continue
		}
		require.Nil(t, dialog, c.typed)
		require.Equal(t, c.want, settings.Between(c.from, next))
	}
}

func TestMoreTimeShowsAllThatItQueues(t *testing.T) {
	s := session.Session{Profile: "Thesis", Request: notebook.Request{Modules: []string{"python/3.11"}}}
	today := notebook.Request{Modules: []string{"python/3.12"}}
	today.CPUsPerTask, today.Memory, today.GPUs = 8, 2048, scheduler.GPUs{Count: 2}
	config := settings.Settings{Profiles: []settings.Profile{{Name: "Thesis", Request: today}}}
	_, dialog := askMoreTime(s, settings.Cluster{}, &config, Request{})
	require.Contains(t, dialog.Lines, "What you enter here is for the new job only. The rest is as in the profile Thesis: 8 cores · 2 GPUs · python/3.12.")
	_, dialog = askMoreTime(s, settings.Cluster{}, &settings.Settings{}, Request{})
	require.Contains(t, dialog.Lines, "The rest stays as it is now: python/3.11.")
}
