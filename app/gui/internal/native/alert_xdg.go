//go:build !windows && !darwin

package native

import (
	"context"
	"os"
	"os/exec"
)

// Alert shows a message without the app's own window: with zenity, or else as a notification.
func Alert(ctx context.Context, title, message string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "" {
		if exec.CommandContext(ctx, "zenity", "--error", "--no-markup", "--title="+title, "--text="+message).Run() == nil {
			return nil
		}
	}
	return Connect(ctx).Notify(ctx, Notification{Title: title, Body: message})
}
