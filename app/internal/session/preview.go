package session

import (
	"time"

	"nbferry/app/internal/settings"
)

// A Preview is what would come of a start. It is empty where nothing could be found out.
type Preview struct {
	// Status says when the job would start, and ExpectedStart is set if it would have to wait.
	Status        string    `json:"status,omitempty"`
	ExpectedStart time.Time `json:"expected_start,omitzero"`
	// Problem is why it would not start.
	Problem *Problem `json:"problem,omitempty"`
	// Caution is why it had better not.
	Caution *Problem `json:"caution,omitempty"`
	// Scheduler is empty until it is known.
	Scheduler settings.Scheduler `json:"scheduler,omitempty"`
}
