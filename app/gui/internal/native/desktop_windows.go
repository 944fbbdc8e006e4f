package native

import (
	"context"

	"fyne.io/fyne/v2"
)

// Desktop is Windows, which always has a tray.
type Desktop struct{}

func Connect(context.Context) *Desktop { return &Desktop{} }

func (*Desktop) CanHaveTray() bool { return true }

func (*Desktop) ShowsTray(context.Context) bool { return true }

// ClearTrayIcon is needed only where the tray is on D-Bus.
func (*Desktop) ClearTrayIcon(context.Context) error { return nil }

// Notify shows a notification, without its action.
func (*Desktop) Notify(_ context.Context, note Notification) error {
	note.Title, note.Body = escapePowerShell(note.Title), escapePowerShell(note.Body)
	fyne.CurrentApp().SendNotification(fyne.NewNotification(note.Title, note.Body))
	return nil
}
