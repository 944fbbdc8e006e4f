package scheduler

import "context"

// A HistoryReader is a Scheduler that can tell what has happened to a job.
type HistoryReader interface {
	History(ctx context.Context, sh Shell, id string) (History, error)
}

// A History is a job's timeline, and the time that it has spent in each state.
type History struct {
	Events []Event `json:"events"`
	Spent  []Spent `json:"spent"`
}

// An Event is in the scheduler's own words, and by its own clock.
type Event struct {
	When string `json:"when"`
	What string `json:"what"`
}

// Spent is the time in one Phase.
type Spent struct {
	Phase   Phase `json:"phase"`
	Seconds int   `json:"seconds"`
}
