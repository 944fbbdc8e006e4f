package session

// Work is what a batch job runs.
type Work struct{}
