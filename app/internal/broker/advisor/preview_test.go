package advisor

import (
	"strings"
	"testing"
	"time"
)

func TestEstimatesInWords(t *testing.T) {
	for wait, want := range map[time.Duration]string{5 * time.Second: "at once.", 90 * time.Minute: "in 1 h 30 min.", 50 * time.Hour: "in 2 days 2 h."} {
		if got := previewOf(wait); !strings.HasSuffix(got.Status, want) || got.ExpectedStart.IsZero() != (wait < time.Minute) {
			t.Errorf("%v gives %+v", wait, got)
		}
	}
}
