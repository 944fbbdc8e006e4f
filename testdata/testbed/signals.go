package testbed

import (
	"os"
	"os/signal"
	"syscall"
)

// Under nohup, or in a script's background, these signals are ignored, and a program that a test starts would inherit
// that. A signal that is caught is back at its default in the child.
func init() {
	for _, sent := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(sent) {
			signal.Notify(make(chan os.Signal, 1), sent)
		}
	}
}
