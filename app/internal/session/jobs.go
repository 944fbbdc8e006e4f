package session

// JobService is the part of Service for all of a user's jobs, and for a shell in one.
type JobService interface{}
