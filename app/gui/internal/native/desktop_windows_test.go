package native

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestNotificationsTakeTurnsAndTheLatestWaitsForAUserWhoIsAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			shown, clicked []string
			input          atomic.Uint32
			sending        sync.WaitGroup
		)
		d := Connect(t.Context())
		d.lastInput, d.show = input.Load, func(_, body string) error {
			if body != "" {
				shown = append(shown, body)
			}
			return nil
		}
		send := func(body string) {
			sending.Go(func() {
				assert.NoError(t, d.Notify(t.Context(), Notification{Body: body, OnClick: func() { clicked = append(clicked, body) }}))
			})
			synctest.Wait()
		}
		after := func(delay time.Duration, want ...string) {
			t.Helper()
			time.Sleep(delay)
			synctest.Wait()
			assert.Equal(t, want, shown)
			d.clicked()
			synctest.Wait()
			assert.Equal(t, want[len(want)-1], clicked[len(clicked)-1])
		}

		send("ready")
		send("idle")
		input.Add(1)
		after(turn/2, "ready")
		after(time.Hour, "ready", "idle")
		send("ended")
		after(time.Hour, "ready", "idle", "ended")
		input.Add(1)
		after(time.Minute, "ready", "idle", "ended", "ended")
		input.Add(1)
		sending.Wait()
		assert.Len(t, shown, 4)
	})
}
