package advisor

import (
	"slices"
	"strings"

	"github.com/hbollon/go-edlib"
)

// nearestSpelling returns the known name that differs from typed only in case or by a slip of the fingers, or "".
func nearestSpelling(typed string, known []string) (nearest string) {
	if slices.Contains(known, typed) {
		return typed
	}
	// One slip is allowed from 4 letters, and two from 8.
	best := min(len(typed)/4, 2) + 1
	for _, name := range known {
		if gap := len(name) - len(typed); gap < best && -gap < best {
			if slips := edlib.OSADamerauLevenshteinDistance(strings.ToLower(typed), strings.ToLower(name)); slips < best {
				nearest, best = name, slips
			}
		}
	}
	return nearest
}
