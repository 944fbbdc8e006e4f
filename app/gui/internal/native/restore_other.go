//go:build !windows

package native

import "fyne.io/fyne/v2"

// Restore is needed only on Windows.
func Restore(fyne.Window) {}
