//go:build !ci

package main

import (
	"errors"
	"io"
	"log"
	"log/slog"

	"fyne.io/fyne/v2"
	fyneapp "fyne.io/fyne/v2/app"
	"github.com/go-gl/glfw/v3.3/glfw"

	"nbferry/app/gui"
	"nbferry/app/gui/software"
)

// checkGraphics returns what makes an app that this display can show.
func checkGraphics() (newApp func() (fyne.App, error), err error) {
	if err = tryOpenGL(); !errors.Is(err, gui.ErrNoOpenGL) {
		return newFyneApp, err
	}
	return func() (fyne.App, error) {
		slog.Info("drawing without OpenGL")
		toolkit, err := software.New(fyneapp.NewWithID(metadata.ID))
		if err != nil {
			return nil, errors.Join(gui.ErrNoOpenGL, err)
		}
		return toolkit, nil
	}, nil
}

// tryOpenGL tries a hidden window, since Fyne panics where it cannot have one.
func tryOpenGL() (failure error) {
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
