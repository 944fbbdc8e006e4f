package native

import (
	"context"
	"sync"
	"time"
)

// turn is how long a notification has the screen before another may take its place.
const turn = 8 * time.Second

// Desktop is Windows, which always has a tray. Its notifications are the tray icon's own, so they come in the program's name.
type Desktop struct {
	// next is held by the notification whose turn is next, and with it icon and shownAt.
	next    chan struct{}
	icon    *trayIcon
	shownAt time.Time

	mu      sync.Mutex
	onClick func()
}

func Connect(context.Context) *Desktop { return &Desktop{next: make(chan struct{}, 1)} }

func (*Desktop) CanHaveTray() bool { return true }

func (*Desktop) ShowsTray(context.Context) bool { return true }

// ClearTrayIcon is needed only where the tray is on D-Bus.
func (*Desktop) ClearTrayIcon(context.Context) error { return nil }

// Notify shows a notification, without its button. Windows does not say which one was clicked, so there is only ever one.
func (d *Desktop) Notify(ctx context.Context, note Notification) (err error) {
	select {
	case d.next <- struct{}{}:
		defer func() { <-d.next }()
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case <-time.After(time.Until(d.shownAt.Add(turn))):
	case <-ctx.Done():
		return ctx.Err()
	}
	if d.icon == nil {
		if d.icon, err = findTrayIcon(d.clicked); err != nil {
			return err
		}
	}
	d.expect(nil)
	if err := d.icon.show("", ""); err != nil {
		return err
	}
	d.expect(note.OnClick)
	d.shownAt = time.Now()
	if note.Body == "" { // Windows would show nothing.
		note.Title, note.Body = "", note.Title
	}
	return d.icon.show(note.Title, note.Body)
}

func (d *Desktop) expect(onClick func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.onClick = onClick
}

func (d *Desktop) clicked() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.onClick != nil {
		go d.onClick()
	}
}
