package native

import (
	"context"
	"os/exec"
)

// Alert shows a message without the app's own window, and waits until it is closed.
func Alert(ctx context.Context, title, message string) error {
	return exec.CommandContext(ctx, "osascript",
		"-e", "on run argv",
		"-e", "activate", // It would open behind the window that is in front.
		"-e", "display alert (item 1 of argv) message (item 2 of argv) as critical",
		"-e", "end run", "--", title, message).Run()
}
