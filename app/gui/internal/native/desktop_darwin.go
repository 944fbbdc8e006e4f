package native

import (
	"context"

	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/native/appkit"
)

// Desktop is macOS, which always has a menu bar.
type Desktop struct{}

func Connect(context.Context) *Desktop { return &Desktop{} }

func (*Desktop) CanHaveTray() bool { return true }

func (*Desktop) ShowsTray(context.Context) bool { return true }

// ClearTrayIcon is needed only where the tray is on D-Bus.
func (*Desktop) ClearTrayIcon(context.Context) error { return nil }

// Notify shows a notification, without its action's button.
func (*Desktop) Notify(_ context.Context, note Notification) error {
	appkit.OnClick(note.Title, note.Body, note.OnClick)
	fyne.CurrentApp().SendNotification(fyne.NewNotification(note.Title, note.Body))
	return nil
}
