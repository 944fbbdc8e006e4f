//go:build ci

package main

import "fyne.io/fyne/v2"

// With the ci tag Fyne draws in memory, and the build needs no C compiler.
func checkGraphics() (func() (fyne.App, error), error) { return newFyneApp, nil }
