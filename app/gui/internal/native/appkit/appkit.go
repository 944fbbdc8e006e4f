// Package appkit turns the calls that macOS makes to an app into events, where neither GLFW nor Fyne does. Only
// appkit_darwin.m and its bindings need a Mac. Elsewhere nothing but a test sends an event, and the rest does nothing.
//
// AppKit calls on the main thread, which is also Fyne's, so no call may wait for the window.
package appkit

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

var (
	launches = make(chan string, 16)
	quits    = make(chan struct{}, 1)
	onLogout atomic.Pointer[func()]
)

// Launches has each file that the Finder wants opened, and an empty name for each click in the Dock.
// A Mac sends these to the running app, where other systems start the program again.
func Launches() <-chan string { return launches }

// Quits has each Cmd+Q, and each Quit in the app's menu or the Dock's.
func Quits() <-chan struct{} { return quits }

// Launch is AppKit's call behind Launches.
func Launch(file string) { offer(launches, file) }

// Quit is AppKit's call behind Quits.
func Quit() { offer(quits, struct{}{}) }

func offer[T any](events chan<- T, event T) {
	select {
	case events <- event:
	default:
	}
}

// logoutLimit is how long a logout is held up at most.
const logoutLimit = 3 * time.Second

// OnLogout names what to do before macOS ends the process, which runs no deferred call.
func OnLogout(tidy func()) { onLogout.Store(&tidy) }

// LogOut is AppKit's call for a logout, a restart or a shutdown. The process ends when it returns.
func LogOut() {
	tidy, done := onLogout.Load(), make(chan struct{})
	if tidy == nil {
		return
	}
	go func() {
		defer close(done)
		(*tidy)()
	}()
	select {
	case <-done:
	case <-time.After(logoutLimit):
	}
}

// A notification is known by its words, as Fyne does not tell the id that it gives it.
type notification struct {
	title, body string
	onClick     func()
}

const maxNotifications = 100

var shown struct {
	sync.Mutex
	newestFirst []notification
}

// OnClick names what a click on a notification with these words does. It must come before that is sent.
func OnClick(title, body string, act func()) {
	shown.Lock()
	defer shown.Unlock()
	receiveClicks()
	shown.newestFirst = slices.Insert(shown.newestFirst[:min(len(shown.newestFirst), maxNotifications-1)], 0, notification{title, body, act})
}

// Click is AppKit's call for a click on a notification. One that has nothing else to do shows the window.
func Click(title, body string) {
	var act func()
	shown.Lock()
	if i := slices.IndexFunc(shown.newestFirst, func(n notification) bool { return n.title == title && n.body == body }); i >= 0 {
		act = shown.newestFirst[i].onClick
	}
	shown.Unlock()
	if act == nil {
		Launch("")
		return
	}
	act()
}
