package status

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/app/internal/session/usage"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

func asking(t *testing.T, change settings.Change) session.Session {
	r, err := change.Apply(notebook.Request{})
	require.NoError(t, err)
	return session.Session{Scheduler: "slurm", Request: r}
}

func TestMoreTimeStaysWithinTheSitesLimit(t *testing.T) {
	site := settings.Site{MaxTime: scheduler.Duration(24 * time.Hour)}
	for had, want := range map[string]settings.Change{"90m": {"time": "3h"}, "20h": {"time": "1d"}, "24h": nil, "": nil} {
		require.Equal(t, want, MoreTime(asking(t, settings.Change{"time": had}), site).Change, had)
	}
}

func TestMoreMemoryIsAskedForAsTheJobAskedForIt(t *testing.T) {
	measured := asking(t, nil)
	measured.Gauges = &session.Gauges{Final: &usage.Report{Share: usage.Share{Memory: 6 << 30}}}
	for want, s := range map[string]session.Session{
		"mem 32G":        asking(t, settings.Change{"mem": "16G"}),
		"mem-per-cpu 2G": asking(t, settings.Change{"mem-per-cpu": "1G"}),
		"mem 12G":        measured,
		"mem 4G":         asking(t, nil),
	} {
		change := MoreMemory(s, settings.Site{}).Change
		require.Len(t, change, 1)
		for name, text := range change {
			require.Equal(t, want, name+" "+text)
		}
	}
	whole := asking(t, nil)
	whole.Request.Memory = scheduler.AllMemory
	require.Nil(t, MoreMemory(whole, settings.Site{}).Change)
	require.Nil(t, MoreMemory(measured, settings.Site{NoMemory: true}).Change)
}
