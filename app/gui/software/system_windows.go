//go:build !ci

package software

import (
	"bytes"
	"image"
	"image/png"
	"unsafe"

	"github.com/fyne-io/image/ico"
	"github.com/go-gl/glfw/v3.3/glfw"
	"golang.org/x/sys/windows"
)

var (
	user32            = windows.NewLazySystemDLL("user32.dll")
	getDC             = user32.NewProc("GetDC")
	releaseDC         = user32.NewProc("ReleaseDC")
	setDIBitsToDevice = windows.NewLazySystemDLL("gdi32.dll").NewProc("SetDIBitsToDevice")
)

// checkDisplay has nothing to refuse, as Windows converts a picture to any display's colours.
func checkDisplay() error { return nil }

// bitmapHeader is a BITMAPINFOHEADER.
type bitmapHeader struct {
	size, width, height int32
	planes, bits        uint16
	_                   [6]uint32
}

func present(native *glfw.Window, frame *image.RGBA) {
	handle, size := uintptr(unsafe.Pointer(native.GetWin32Window())), frame.Rect.Size()
	context, _, _ := getDC.Call(handle)
	// A negative height puts the first row on top.
	header := bitmapHeader{size: int32(unsafe.Sizeof(bitmapHeader{})), width: int32(size.X), height: -int32(size.Y), planes: 1, bits: 32}
	// This fails only while there is no screen, as in a locked session, after which Windows asks for the picture again.
	_, _, _ = setDIBitsToDevice.Call(context, 0, 0, uintptr(size.X), uintptr(size.Y), 0, 0, 0, uintptr(size.Y),
		uintptr(unsafe.Pointer(&frame.Pix[0])), uintptr(unsafe.Pointer(&header)), 0)
	_, _, _ = releaseDC.Call(handle, context)
}

// trayImage makes an icon file of a PNG file.
func trayImage(file []byte) []byte {
	var icon bytes.Buffer
	if picture, err := png.Decode(bytes.NewReader(file)); err == nil {
		_ = ico.Encode(&icon, picture) // A buffer takes all that it is given.
	}
	return icon.Bytes()
}
