package gui

import (
	"time"

	"nbferry/app/internal/session"
)

func spellDuration(d time.Duration) string { return session.SpellDuration(d) }

func spellCores(n int) string {
	if n == 0 {
		return ""
	}
	return sayCount("unit.cores", n)
}
