package apps

import (
	"io/fs"

	"nbferry/notebook/internal/job"
)

// None is a job for an editor on the user's own computer, which comes in by SSH.
type None struct{ behindFront }

// Interfaces implements App.
func (None) Interfaces() []string { return []string{"none"} }

// Traits implements App.
func (None) Traits() Traits { return Traits{} }

// Needs implements App.
func (None) Needs(string) Needs { return forEditors() }

// Files implements App.
func (None) Files() fs.FS { return job.Served("front", "none") }
