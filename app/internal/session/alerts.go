package session

import (
	"slices"

	"nbferry/notebook"
)

// An Alert is shown on the session's card for as long as it holds, and as one
// notification when it first appears.
type Alert struct {
	Kind    AlertKind `json:"kind"`
	Message string    `json:"message"`
}

// AlertKind is the stable name of an Alert.
type AlertKind string

// The alerts, with the action that each offers. Others are made from a notebook.NoteKind.
const (
	AlertSignIn        AlertKind = "sign-in"        // Open, which signs in
	AlertTimeLow       AlertKind = "time-low"       // 15 minutes left: Renew
	AlertTimeCritical  AlertKind = "time-critical"  // 2 minutes left: Renew
	AlertIdle          AlertKind = "idle"           // Stop
	AlertIdleStopSoon  AlertKind = "idle-stop-soon" // Open
	AlertLoginNode     AlertKind = "login-node"     // Stop
	AlertPortChanged   AlertKind = "port-changed"   // Open
	AlertUnresponsive  AlertKind = "unresponsive"   // none: the user waits, or stops it
	AlertRenewalReady  AlertKind = "renewal-ready"  // Renew with Switch
	AlertRenewalFailed AlertKind = "renewal-failed" // Renew
)

// IsNote reports whether the alert only tells what the job did or found, and so needs no answer.
func (kind AlertKind) IsNote() bool {
	return slices.Contains(notebook.NoteKinds, notebook.NoteKind(kind))
}
