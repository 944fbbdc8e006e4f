// Package frame is what a section of the window may use: the Window, the State that all screens draw
// from, and the Broker. It knows no section. Unless a comment says that it blocks, everything here
// belongs to Fyne's goroutine.
package frame

import (
	"nbferry/app/internal/session"
)

// A Frame is for a screen that uses all three parts. Any other is given only those that it uses.
type Frame struct {
	Win    *Window
	State  *State
	Broker Broker
}

// Broker is the broker's calls. They block, and so does Caller, which names this window as the one that calls.
type Broker struct {
	*session.Service
	Caller func() session.Caller
}
