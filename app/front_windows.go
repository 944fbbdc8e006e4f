package app

import "golang.org/x/sys/windows"

// allowForeground lets the first window come forward. Windows grants that only to the program
// that the user has just started, and would merely flash the other's taskbar button.
func allowForeground() {
	const anyProcess = ^uint32(0)
	_, _, _ = windows.NewLazySystemDLL("user32.dll").NewProc("AllowSetForegroundWindow").Call(uintptr(anyProcess))
}
