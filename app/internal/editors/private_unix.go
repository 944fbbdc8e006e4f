//go:build unix

package editors

// makePrivate has nothing to add to the mode that a file was made with.
func makePrivate(string) error { return nil }
