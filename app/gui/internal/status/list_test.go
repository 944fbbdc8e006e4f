package status

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

func TestEveryProfileAndSessionHasOneRowAndNoLiveOneIsFoldedAway(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	profiles := []settings.Profile{{Name: "Thesis"}, {Name: "Course"}}
	for range 500 {
		sessions := make([]session.Session, random.IntN(8))
		for i := range sessions {
			s := session.Session{
				ID: session.ID(strconv.Itoa(i)), Profile: []string{"Thesis", "thesis", "Course", "Gone", ""}[random.IntN(5)],
				State: []session.State{session.Ended, session.Ended, session.Queued, session.Ready, session.NeedsSignIn}[random.IntN(5)],
			}
			if random.IntN(3) == 0 {
				s.Work = &session.Work{Command: "make"}
			}
			if s.State == session.Ended && random.IntN(2) == 0 {
				s.Problem, s.Seen = &session.Problem{Code: session.SetupFailed}, random.IntN(2) == 0
			}
			sessions[i] = s
		}
		entries, keys, rows := List(profiles, sessions), map[string]bool{}, map[string]int{}
		for _, entry := range entries {
			if keys[entry.Key] = true; entry.Profile != nil {
				rows[entry.Profile.Name]++
				require.NotEqual(t, Earlier, entry.Group)
			}
			if s := entry.Session; s != nil {
				rows[string(s.ID)]++
				require.True(t, s.State == session.Ended || entry.Group <= Live)
			}
		}
		require.Len(t, keys, len(entries))
		require.Len(t, rows, len(profiles)+len(sessions))
		for name, count := range rows {
			require.Equal(t, 1, count, name)
		}
		require.True(t, slices.IsSortedFunc(entries, func(a, b Entry) int { return int(a.Group - b.Group) }))
	}
}

func TestOnlyALaterTryOfTheSameWorkMendsAFailure(t *testing.T) {
	now := time.Now()
	failure := session.Session{ID: "a", State: session.Ended, EndedAt: now, Problem: &session.Problem{Code: session.WorkFailed}, Work: &session.Work{File: "a.py"}}
	for _, c := range []struct {
		later session.Session
		mends bool
	}{
		{session.Session{CreatedAt: now.Add(time.Second), Work: &session.Work{File: "a.py"}}, true},
		{session.Session{CreatedAt: now.Add(-time.Second), Work: &session.Work{File: "a.py"}}, false},
		{session.Session{CreatedAt: now.Add(time.Second), Work: &session.Work{File: "a.py", Arguments: []string{"2"}}}, false},
		{session.Session{CreatedAt: now.Add(time.Second), Work: &session.Work{File: "a.py", Source: "/elsewhere/a.py"}}, false},
		{session.Session{CreatedAt: now.Add(time.Second), Work: &session.Work{File: "a.py"}, Profile: "Other"}, false},
		{session.Session{CreatedAt: now.Add(time.Second), Work: &session.Work{File: "a.py"}, Request: notebook.Request{Dir: "~/other"}}, false},
		{session.Session{CreatedAt: now.Add(time.Second)}, false},
	} {
		require.Equal(t, c.mends, len(Retried([]session.Session{c.later, failure})) == 1, "%+v", c.later.Work)
	}
}
