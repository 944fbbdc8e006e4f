//go:build !ci && !darwin && !windows

package software

/*
#cgo LDFLAGS: -lX11
#include <X11/Xlib.h>
#include <X11/Xutil.h>

static int depth(Display *display) { return DefaultDepth(display, DefaultScreen(display)); }

static void put(Display *display, Window window, char *pixels, int width, int height) {
	int screen = DefaultScreen(display);
	XImage *image = XCreateImage(display, DefaultVisual(display, screen), depth(display), ZPixmap, 0, pixels, width, height, 32, 0);
	XPutImage(display, window, DefaultGC(display, screen), image, 0, 0, 0, 0, width, height);
	image->data = NULL; // The pixels are Go's.
	XDestroyImage(image);
	XFlush(display);
}
*/
import "C"

import (
	"fmt"
	"image"
	"unsafe"

	"github.com/go-gl/glfw/v3.3/glfw"
)

func display() *C.Display { return (*C.Display)(unsafe.Pointer(glfw.GetX11Display())) }

func checkDisplay() error {
	if bits := C.depth(display()); bits != 24 {
		return fmt.Errorf("the display has %d bits of colour, and not 24", bits)
	}
	return nil
}

func present(native *glfw.Window, frame *image.RGBA) {
	size := frame.Rect.Size()
	C.put(display(), C.Window(native.GetX11Window()), (*C.char)(unsafe.Pointer(&frame.Pix[0])), C.int(size.X), C.int(size.Y))
}

func trayImage(file []byte) []byte { return file }
