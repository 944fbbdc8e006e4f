package cli

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
)

// replay is a broker that shows these lists of sessions in turn.
type replay struct {
	lists [][]session.Session
}

func (r replay) Watch(context.Context) (<-chan session.Snapshot, error) {
	snapshots := make(chan session.Snapshot, len(r.lists))
	for _, list := range r.lists {
		snapshots <- session.Snapshot{Sessions: list}
	}
	close(snapshots)
	return snapshots, nil
}

func TestStopWaitsToHearOfRunningCellsOnlyWhileASignInMayStillWork(t *testing.T) {
	signingIn := session.Session{ID: "mine", State: session.Reconnecting}
	busy := session.Session{ID: "mine", State: session.Ready, Busy: true}
	failed := session.Session{ID: "mine", State: session.Reconnecting, Problem: &session.Problem{Code: "unreachable"}}
	other := session.Session{ID: "other", State: session.Reconnecting}
	tooLate := []session.Session{{ID: "mine", State: session.Ended}}
	for name, c := range map[string]struct {
		lists [][]session.Session
		want  session.Session
	}{
		"a slow sign-in":            {[][]session.Session{{signingIn}, {signingIn}, {busy}, tooLate}, busy},
		"a failed one":              {[][]session.Session{{signingIn}, {failed}, tooLate}, failed},
		"another session's sign-in": {[][]session.Session{{other, busy}, tooLate}, busy},
	} {
		got, err := awaitReconnect(t.Context(), session.ServiceOf(replay{lists: c.lists}), []session.Session{signingIn})
		require.NoError(t, err, name)
		assert.Equal(t, []session.Session{c.want}, got, name)
	}
}
