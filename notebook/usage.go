package notebook

// Usage is the job's own account of what it uses.
type Usage struct{}

func readUsage(string) *Usage { return nil }
