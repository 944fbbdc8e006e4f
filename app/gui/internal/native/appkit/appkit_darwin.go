//go:build !ci

package appkit

/*
#cgo LDFLAGS: -framework Cocoa -framework UserNotifications

#include <stdbool.h>
#include <stdlib.h>

void nbferryReceiveEvents(void);
void nbferryReceiveClicks(void);
void nbferryPreventNap(bool prevent);
void nbferryRetitle(const char *title, const char *wanted);
*/
import "C"

import (
	"sync"
	"unsafe"
)

// The file that the app was started for arrives while GLFW makes its first window.
func init() { C.nbferryReceiveEvents() }

var receiveClicks = sync.OnceFunc(func() { C.nbferryReceiveClicks() })

// PreventNap keeps App Nap from slowing this process while its window is out of sight. The Mac still sleeps.
// Only the main thread may call it.
func PreventNap(prevent bool) { C.nbferryPreventNap(C.bool(prevent)) }

// Retitle renames an item of the menu bar. Only the main thread may call it.
func Retitle(title, wanted string) {
	from, to := C.CString(title), C.CString(wanted)
	defer C.free(unsafe.Pointer(from))
	defer C.free(unsafe.Pointer(to))
	C.nbferryRetitle(from, to)
}

//export nbferryLaunch
func nbferryLaunch(file *C.char) { Launch(C.GoString(file)) }

//export nbferryQuit
func nbferryQuit() { Quit() }

//export nbferryLogOut
func nbferryLogOut() { LogOut() }

//export nbferryClick
func nbferryClick(title, body *C.char) { Click(C.GoString(title), C.GoString(body)) }
