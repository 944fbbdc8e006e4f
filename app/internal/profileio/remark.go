// Package profileio turns other people's text into profiles, and profiles into text for other
// people: lines from a wiki, job scripts, requirements and class profiles. It runs none of that
// text, and opens no connection.
package profileio

import "nbferry/notebook/scheduler"

// A Remark names something that was not carried over as it stood.
type Remark struct {
	// Line is 0 where there is none to name.
	Line int    `json:"line,omitempty"`
	Text string `json:"text"`
	Why  Why    `json:"why"`
}

// Why is the reason for a Remark. Its words are remark.WHY in the catalogue.
type Why string

// The reasons for a remark on a script or a pasted line. Any scheduler.Verdict on an option is one too.
const (
	NotUnderstood     = Why(scheduler.NotUnderstood)
	Handled           = Why(scheduler.Handled)
	Placeholder   Why = "placeholder"
	Command       Why = "command"  // the job's work, which a notebook does not run
	TooLate       Why = "too-late" // a directive after the first command
	Unused        Why = "unused"   // a variable that only what was left out needs
	Foreign       Why = "foreign"  // only another scheduler knows the option
)

// The reasons for a remark on a class profile.
const (
	Secret        Why = "secret"
	Personal      Why = "personal"
	StillNamed    Why = "still-named"
	PerUser       Why = "per-user"
	OwnFiles      Why = "own-files" // each student needs their own copy
	NoFingerprint Why = "no-fingerprint"
	NeedsProxy    Why = "needs-proxy"
	OtherKey      Why = "other-key" // the student's computer knows the host by another key
)
