//go:build unix

package app

// allowForeground has nothing to do where a window may ask to come forward by itself.
func allowForeground() {}
