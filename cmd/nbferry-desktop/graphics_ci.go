//go:build ci

package main

// With the ci tag Fyne draws in memory, and the build needs no C compiler.
func checkGraphics() error { return nil }
