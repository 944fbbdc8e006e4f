package native

import (
	"context"

	"golang.org/x/sys/windows"
)

// Alert shows a message without the app's own window, and waits until it is closed.
func Alert(_ context.Context, title, message string) error {
	caption, err := windows.UTF16PtrFromString(title)
	if err != nil {
		return err
	}
	text, err := windows.UTF16PtrFromString(message)
	if err != nil {
		return err
	}
	_, err = windows.MessageBox(0, text, caption, windows.MB_OK|windows.MB_ICONERROR)
	return err
}
