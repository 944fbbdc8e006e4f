//go:build unix

package app

// yieldFront has nothing to do where a window may ask to come forward by itself.
func yieldFront() {}
