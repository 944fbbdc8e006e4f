package session

import (
	"strings"
	"time"

	"nbferry/app/internal/words"
)

// SpellDuration is exact to the second, and can be read back: "1 h 30 min". The window and the tab both use its words.
func SpellDuration(d time.Duration) string {
	var parts []string
	for _, unit := range []struct {
		id   words.ID
		size time.Duration
	}{{"gui.unit.days", 24 * time.Hour}, {"gui.unit.hours", time.Hour}, {"gui.unit.minutes", time.Minute}, {"gui.unit.seconds", time.Second}} {
		if d >= unit.size {
			parts = append(parts, words.Count(unit.id, int(d/unit.size)))
			d %= unit.size
		}
	}
	return strings.Join(parts, " ")
}

// TimeLeft is empty for a session that is not using up its time.
func (s Session) TimeLeft(now time.Time) string {
	left, unit := s.EndsAt.Sub(now), time.Minute
	switch {
	case s.EndsAt.IsZero() || s.State == Ended:
		return ""
	case left <= 0:
		return words.Text("gui.card.time-up")
	case left < time.Minute:
		return words.Text("gui.card.last-minute")
	case left >= 24*time.Hour:
		unit = time.Hour
	}
	return words.With("gui.card.time-left", words.Args{"Value": SpellDuration(left.Truncate(unit))})
}
