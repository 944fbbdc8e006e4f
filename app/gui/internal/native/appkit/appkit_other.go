//go:build !darwin || !cgo || ci

package appkit

func receiveClicks() {}

// PreventNap has nothing to prevent without AppKit.
func PreventNap(bool) {}

// Retitle has no menu to change without AppKit.
func Retitle(_, _ string) {}
