package session

import (
	"time"

	"nbferry/app/internal/i18n"
)

// TimeLeft is empty for a session that is not using up its time.
func (s Session) TimeLeft(now time.Time) string {
	left, unit := s.EndsAt.Sub(now), time.Minute
	switch {
	case s.EndsAt.IsZero() || s.State == Ended:
		return ""
	case left <= 0:
		return i18n.Text("gui.card.time-up")
	case left < time.Minute:
		return i18n.Text("gui.card.last-minute")
	case left >= 24*time.Hour:
		unit = time.Hour
	}
	return i18n.With("gui.card.time-left", i18n.Args{"Value": i18n.Duration(left.Truncate(unit))})
}
