package machine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
)

// With home full, the status stays as it was, and only a probe can tell.
func TestAJupyterWhoseJobCannotWriteIsProbedAgain(t *testing.T) {
	w := worldAt(serving)
	probes := func(f fate) {
		for range 3 * time.Minute / time.Second {
			w.now = w.now.Add(time.Second)
			for w.poll(); len(w.pending) > 0; {
				w.perform(0, f)
			}
		}
	}
	probes(answered)
	require.Equal(t, session.Ready, w.session().State)
	probes(notDone)
	require.Equal(t, session.Reconnecting, w.session().State)
	probes(answered)
	require.Equal(t, session.Ready, w.session().State)
	require.Empty(t, w.cancels)
}
