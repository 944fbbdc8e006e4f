package format

import (
	"testing"
	"time"

	"nbferry/app/internal/session"
)

func TestTimeLeft(t *testing.T) {
	now := time.Now()
	for left, want := range map[time.Duration]string{-time.Hour: "0 s", 59*time.Minute + 59*time.Second: "59 min", 161 * time.Minute: "2 h 41 min"} {
		if got := TimeLeft(session.Session{EndsAt: now.Add(left)}, now); got != want {
			t.Errorf("%v gave %q", left, got)
		}
	}
}
