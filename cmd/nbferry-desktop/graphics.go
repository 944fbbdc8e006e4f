//go:build !ci

package main

import (
	"io"
	"log"

	"github.com/go-gl/glfw/v3.3/glfw"

	"nbferry/app/gui"
)

// checkGraphics tries a hidden window first, since Fyne panics where it cannot have one.
func checkGraphics() (failure error) {
	// The bindings log some failures and panic on the next call.
	defer log.SetOutput(log.Writer())
	log.SetOutput(io.Discard)
	defer func() { _ = recover() }()

	failure = gui.ErrNoDisplay
	if glfw.Init() != nil {
		return failure
	}
	defer glfw.Terminate()
	glfw.WindowHint(glfw.Visible, glfw.False)

	failure = gui.ErrNoOpenGL
	glfw.WindowHint(glfw.ContextVersionMajor, 2)
	glfw.WindowHint(glfw.ContextVersionMinor, 1)
	if window, err := glfw.CreateWindow(1, 1, metadata.Name, nil, nil); err != nil || window == nil {
		return failure
	}
	return nil
}
