package native

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver"
	"golang.org/x/sys/windows"
)

// Restore brings a minimised window back, which on Windows asking for the focus does not.
func Restore(window fyne.Window) {
	if system, ok := window.(driver.NativeWindow); ok {
		system.RunNative(func(context any) {
			if c, ok := context.(driver.WindowsWindowContext); ok {
				if minimised, _, _ := user32.NewProc("IsIconic").Call(c.HWND); minimised != 0 {
					_, _, _ = user32.NewProc("ShowWindow").Call(c.HWND, windows.SW_RESTORE)
				}
			}
		})
	}
}
