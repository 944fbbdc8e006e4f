//go:build !ci

package software

import (
	"errors"

	"fyne.io/fyne/v2"
)

// New is of no use on a Mac, which has OpenGL even when its screen is shared.
func New(fyne.App) (fyne.App, error) { return nil, errors.ErrUnsupported }
