//go:build !ci

package main

import (
	"encoding/json"
	"image"
	"unsafe"

	"golang.org/x/sys/windows"
)

func init() {
	systemQuestions = map[string]func(*json.Encoder) error{
		askMenu:         func(answer *json.Encoder) error { return answer.Encode(openMenu()) },
		askNotification: func(answer *json.Encoder) error { return answer.Encode(showsNotification()) },
		askLeave:        func(answer *json.Encoder) error { return answer.Encode(leaveMenu()) },
		askClick:        func(answer *json.Encoder) error { return answer.Encode(clickNotification()) },
	}
}

var user32 = windows.NewLazySystemDLL("user32.dll")

// findWindow is the first top-level window of a class that fits, or 0.
func findWindow(class string, fits func(windows.HWND) bool) (window uintptr) {
	for {
		window, _, _ = user32.NewProc("FindWindowExW").Call(0, window, uintptr(unsafe.Pointer(windows.StringToUTF16Ptr(class))), 0)
		if window == 0 || fits(windows.HWND(window)) {
			return window
		}
	}
}

func openMenu() (entries []menuEntry) {
	const menuClass, getMenu, byPosition, greyed, highlighted = "#32768", 0x1e1, 0x400, 3, 0x80
	window := findWindow(menuClass, windows.IsWindowVisible)
	if window == 0 {
		return nil
	}
	menu, _, _ := user32.NewProc("SendMessageW").Call(window, getMenu, 0, 0)
	count, _, _ := user32.NewProc("GetMenuItemCount").Call(menu)
	for i := range int32(count) {
		var label [256]uint16
		var area windows.Rect
		_, _, _ = user32.NewProc("GetMenuStringW").Call(menu, uintptr(i), uintptr(unsafe.Pointer(&label)), uintptr(len(label)), byPosition)
		_, _, _ = user32.NewProc("GetMenuItemRect").Call(0, menu, uintptr(i), uintptr(unsafe.Pointer(&area)))
		state, _, _ := user32.NewProc("GetMenuState").Call(menu, uintptr(i), byPosition)
		middle := image.Pt(int(area.Left+area.Right)/2, int(area.Top+area.Bottom)/2)
		entries = append(entries, menuEntry{Label: windows.UTF16ToString(label[:]), Enabled: state&greyed == 0, Pointed: state&highlighted != 0, Middle: middle})
	}
	return entries
}

func showsNotification() bool {
	const style, balloonStyle = ^uintptr(15), 0x40
	return findWindow("tooltips_class32", func(window windows.HWND) bool {
		has, _, _ := user32.NewProc("GetWindowLongW").Call(uintptr(window), style)
		return has&balloonStyle != 0 && windows.IsWindowVisible(window)
	}) != 0
}

// leaveMenu stands in for Escape, which does not reach a Wine that shows no window.
func leaveMenu() bool {
	const cancelMode = 0x1f
	return tellTray(cancelMode, 0, 0)
}

// clickNotification sends what Windows would, as Wine tells nobody of a click.
func clickNotification() bool {
	const trayMessage, iconID, balloonClicked = 0x401, 100, 0x405
	return tellTray(trayMessage, iconID, balloonClicked)
}

func tellTray(message, first, second uintptr) bool {
	sent, _, _ := user32.NewProc("PostMessageW").Call(findWindow("SystrayClass", func(windows.HWND) bool { return true }), message, first, second)
	return sent != 0
}
