package native

import (
	"errors"
	"fmt"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	user32           = windows.NewLazySystemDLL("user32.dll")
	findWindowEx     = user32.NewProc("FindWindowExW")
	getWindowLongPtr = user32.NewProc("GetWindowLongPtrW")
	setWindowLongPtr = user32.NewProc("SetWindowLongPtrW")
	callWindowProc   = user32.NewProc("CallWindowProcW")
	shellNotifyIcon  = windows.NewLazySystemDLL("shell32.dll").NewProc("Shell_NotifyIconW")
)

// fyne.io/systray has no notifications. These are what it calls its window and its icon, and the message that it asks for.
const (
	trayClass   = "SystrayClass"
	trayIconID  = 100
	trayMessage = 0x401
)

// A trayIcon is this program's icon in the notification area.
type trayIcon struct{ window uintptr }

// findTrayIcon also has each click on one of the icon's notifications call clicked, on the main thread.
func findTrayIcon(clicked func()) (*trayIcon, error) {
	var window uintptr
	for owner := uint32(0); owner != windows.GetCurrentProcessId(); {
		if window, _, _ = findWindowEx.Call(0, window, uintptr(unsafe.Pointer(windows.StringToUTF16Ptr(trayClass))), 0); window == 0 {
			return nil, errors.New("there is no icon in the tray")
		}
		_, _ = windows.GetWindowThreadProcessId(windows.HWND(window), &owner) // One that has just closed is another program's.
	}
	const windowProcedure, balloonClicked = ^uintptr(3), 0x405 // GWLP_WNDPROC and NIN_BALLOONUSERCLICK
	original, _, _ := getWindowLongPtr.Call(window, windowProcedure)
	replaced, _, err := setWindowLongPtr.Call(window, windowProcedure, windows.NewCallback(func(window uintptr, message uint32, first, second uintptr) uintptr {
		if message == trayMessage && second == balloonClicked {
			clicked()
		}
		result, _, _ := callWindowProc.Call(original, window, uintptr(message), first, second)
		return result
	}))
	if replaced == 0 {
		return nil, fmt.Errorf("listen to the tray's icon: %w", err)
	}
	return &trayIcon{window}, nil
}

// iconData is a NOTIFYICONDATAW.
type iconData struct {
	size         uint32
	window       uintptr
	id, flags, _ uint32
	_            windows.Handle
	_            [128]uint16
	_            [2]uint32
	body         [256]uint16
	_            uint32
	title        [64]uint16
	_            uint32
	_            windows.GUID
	_            windows.Handle
}

// show gives the icon a notification, or with no body takes the last one away.
func (i *trayIcon) show(title, body string) error {
	const modify, info = 1, 0x10 // NIM_MODIFY and NIF_INFO
	data := iconData{size: uint32(unsafe.Sizeof(iconData{})), window: i.window, id: trayIconID, flags: info}
	fill(data.title[:], title)
	fill(data.body[:], body)
	if done, _, err := shellNotifyIcon.Call(modify, uintptr(unsafe.Pointer(&data))); done == 0 {
		return fmt.Errorf("the tray refused a notification: %w", err)
	}
	return nil
}

// fill writes as much of a text as fits into an empty field, with room for the closing zero.
func fill(field []uint16, text string) {
	units := utf16.Encode([]rune(text))
	if len(units) >= len(field) {
		units = units[:len(field)-2]
		if last := units[len(units)-1]; last >= 0xd800 && last < 0xdc00 { // The first half of a character.
			units = units[:len(units)-1]
		}
		units = append(units, '…')
	}
	copy(field, units)
}
