package notebook

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/notebook/scheduler"
)

// renamer is a scheduler that has one job, under a name that is not ours.
type renamer struct {
	scheduler.Scheduler
	scheduler.Locator
	job   scheduler.Located
	asked *int
}

func (r renamer) Query(context.Context, scheduler.Shell, []string) (map[string]scheduler.Status, error) {
	*r.asked++
	return nil, nil
}

func (r renamer) Locate(context.Context, scheduler.Shell, string, []string) ([]scheduler.Located, error) {
	*r.asked++
	return []scheduler.Located{r.job}, nil
}

func TestAJobIsKnownByItsIDOnlyIfItIsTheSameJob(t *testing.T) {
	job := scheduler.Job{Status: scheduler.Status{ID: "7", Phase: scheduler.Running}, Name: "mine"}
	for what, c := range map[string]struct {
		other scheduler.Located
		same  bool
	}{
		"renamed":              {scheduler.Located{Job: job, Age: 48 * time.Hour}, true},
		"renamed and requeued": {scheduler.Located{Job: job, Command: "/home/u/.nbferry/sessions/abcd/1/wrapper.sh"}, true},
		"a later job":          {scheduler.Located{Job: job, Command: "/home/u/train.sh"}, false},
	} {
		var asked int
		site, ours := Site{Scheduler: renamer{job: c.other, asked: &asked}}, Tracked{Job: Job{"abcd", 1}, ID: "7", LaunchedAt: time.Now().Add(-48 * time.Hour)}
		found, err := site.Query(t.Context(), []Tracked{ours})
		require.NoError(t, err)
		if ours.Moved = found[ours.Name()].Moved; !c.same {
			require.Empty(t, found, what)
			continue
		}
		require.Equal(t, scheduler.Address{ID: "7", Name: "mine"}, ours.Moved, what)

		asked = 0
		again, _ := site.Query(t.Context(), []Tracked{ours})
		listed, _ := site.QueryUnlisted(t.Context(), []Tracked{ours}, []scheduler.Job{job})
		require.Equal(t, found, again)
		require.Equal(t, found[ours.Name()], listed[ours.Name()])
		require.Equal(t, 1, asked, "once it is found, a poll is one query")
	}
}
