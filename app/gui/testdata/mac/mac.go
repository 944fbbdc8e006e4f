// Package mac stands in for AppKit, so that a test can make its calls to the real window on another system.
package mac

import (
	"os"
	"strings"

	"nbferry/app/gui/internal/native/appkit"
)

// Call makes the call that a line names: "open FILE", "reopen", "quit" or "log-out".
func Call(line string) {
	switch name, file, _ := strings.Cut(line, " "); name {
	case "open", "reopen":
		appkit.Launch(file)
	case "quit":
		appkit.Quit()
	case "log-out":
		appkit.LogOut()
		os.Exit(0)
	default:
		panic("AppKit has no call " + line)
	}
}
