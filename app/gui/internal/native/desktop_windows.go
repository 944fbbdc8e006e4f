package native

import (
	"context"
	"sync"
	"time"
	"unsafe"
)

const (
	// turn is how long a notification has the screen before another may take its place.
	turn = 8 * time.Second
	// awayInterval is how soon a user who comes back is noticed.
	awayInterval = 2 * time.Second
)

// Desktop is Windows, which always has a tray. Its notifications are the tray icon's own, so they come in the program's name.
type Desktop struct {
	show func(title, body string) error
	// lastInput changes whenever the user touches the keyboard or the mouse.
	lastInput func() uint32
	// screen is held by the notification whose turn it is.
	screen chan struct{}

	mu     sync.Mutex
	latest *Notification
}

func Connect(context.Context) *Desktop {
	d := &Desktop{lastInput: lastInput, screen: make(chan struct{}, 1)}
	var icon *trayIcon
	d.show = func(title, body string) (err error) {
		if icon == nil {
			if icon, err = findTrayIcon(d.clicked); err != nil {
				return err
			}
		}
		return icon.show(title, body)
	}
	return d
}

func (*Desktop) CanHaveTray() bool { return true }

func (*Desktop) ShowsTray(context.Context) bool { return true }

// ClearTrayIcon is needed only where the tray is on D-Bus.
func (*Desktop) ClearTrayIcon(context.Context) error { return nil }

// Notify shows a notification, without its button. Windows 11 does not keep one, so if the user is away
// it waits, and shows it again when they come back, unless there has been a later one.
func (d *Desktop) Notify(ctx context.Context, note Notification) error {
	if note.Body == "" { // Windows would show nothing.
		note.Title, note.Body = "", note.Title
	}
	unseenSince, err := d.takeTurn(ctx, &note)
	if err != nil || d.lastInput() != unseenSince {
		return err
	}
	for sleep(ctx, awayInterval) && d.shown() == &note {
		if d.lastInput() != unseenSince {
			_, err = d.takeTurn(ctx, &note)
			break
		}
	}
	return err
}

// takeTurn returns the last input before the notification. Windows does not say which one was clicked, so there is only ever one.
func (d *Desktop) takeTurn(ctx context.Context, note *Notification) (input uint32, err error) {
	select {
	case d.screen <- struct{}{}:
		defer func() { <-d.screen }()
	case <-ctx.Done():
		return 0, nil
	}
	if err := d.show("", ""); err != nil {
		return 0, err
	}
	d.mu.Lock()
	d.latest = note
	d.mu.Unlock()
	input = d.lastInput()
	if err = d.show(note.Title, note.Body); err == nil {
		sleep(ctx, turn)
	}
	return input, err
}

func (d *Desktop) shown() *Notification {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.latest
}

func (d *Desktop) clicked() {
	if note := d.shown(); note != nil && note.OnClick != nil {
		go note.OnClick()
	}
}

func sleep(ctx context.Context, delay time.Duration) (slept bool) {
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}

var getLastInputInfo = user32.NewProc("GetLastInputInfo")

func lastInput() uint32 {
	info := struct{ size, tick uint32 }{size: 8}
	_, _, _ = getLastInputInfo.Call(uintptr(unsafe.Pointer(&info))) // If it fails, nothing is shown twice.
	return info.tick
}
