//go:build !ci

package main

/*
#cgo LDFLAGS: -framework Foundation
void receiveDocuments(void);
*/
import "C"

// The first document arrives while the first window is made, which is in checkGraphics.
func init() { C.receiveDocuments() }

//export openDocument
func openDocument(path *C.char) {
	select {
	case documents <- C.GoString(path):
	default: // This is the main thread, which must not wait.
	}
}
