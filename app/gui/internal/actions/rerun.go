package actions

import "nbferry/app/internal/session"

// FirstRerun reports whether an ended batch job may be submitted again now. It is false for the second click of a double click.
func (a *Actions) FirstRerun(id session.ID) bool {
	c := call{id, "run again"}
	if a.pending[c] {
		return false
	}
	a.pending[c] = true
	a.Win.After(startPause, func() { delete(a.pending, c) })
	return true
}
