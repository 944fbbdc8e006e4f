//go:build !linux

package vault

// findService has nothing to find where the keyring is a part of the system.
func findService() error { return nil }
