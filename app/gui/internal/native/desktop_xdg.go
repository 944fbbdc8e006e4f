//go:build !windows && !darwin

package native

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/godbus/dbus/v5"
)

const (
	notifications     = "org.freedesktop.Notifications"
	notificationsPath = "/org/freedesktop/Notifications"
	trayWatcher       = "org.kde.StatusNotifierWatcher"
	buttonKey         = "button"
	clickKey          = "default"
	busTimeout        = 5 * time.Second
)

// Desktop is what the session bus leads to. Without a bus it has no tray and no notifications.
type Desktop struct {
	bus *dbus.Conn

	mu    sync.Mutex
	shown map[uint32]Notification
}

// Connect joins the session bus, if there is one, until ctx ends.
func Connect(ctx context.Context) *Desktop {
	d := &Desktop{shown: map[uint32]Notification{}}
	bus, err := dbus.SessionBusPrivateNoAutoStartup(dbus.WithContext(ctx))
	if err != nil {
		return d
	}
	giveUp := time.AfterFunc(busTimeout, func() { _ = bus.Close() })
	defer giveUp.Stop()
	if bus.Auth(nil) != nil || bus.Hello() != nil || bus.AddMatchSignal(dbus.WithMatchInterface(notifications)) != nil {
		_ = bus.Close()
		return d
	}
	d.bus = bus
	signals := make(chan *dbus.Signal, 16)
	bus.Signal(signals)
	go d.runActions(signals)
	return d
}

// CanHaveTray reports whether a tray icon may be set. Fyne panics on quit if one was set with no bus.
func (d *Desktop) CanHaveTray() bool { return d.bus != nil }

// ShowsTray reports whether that icon can be seen now. Stock GNOME shows none.
func (d *Desktop) ShowsTray(ctx context.Context) bool {
	if d.bus == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, busTimeout)
	defer cancel()
	var hosted bool
	err := d.bus.Object(trayWatcher, "/StatusNotifierWatcher").CallWithContext(ctx,
		"org.freedesktop.DBus.Properties.Get", 0, trayWatcher, "IsStatusNotifierHostRegistered").Store(&hosted)
	return err == nil && hosted
}

// ClearTrayIcon must come before a new icon is set. Fyne's tray would otherwise write that into
// the memory of the old one, which it may be sending to the desktop just then.
func (d *Desktop) ClearTrayIcon(ctx context.Context) error {
	const item = "org.kde.StatusNotifierItem"
	type pixmap struct {
		Width, Height int32
		Pixels        []byte
	}
	ctx, cancel := context.WithTimeout(ctx, busTimeout)
	defer cancel()
	return d.bus.Object(fmt.Sprintf("%s-%d-1", item, os.Getpid()), "/StatusNotifierItem").CallWithContext(ctx,
		"org.freedesktop.DBus.Properties.Set", dbus.FlagNoAutoStart, item, "IconPixmap", dbus.MakeVariant([]pixmap{})).Err
}

func (d *Desktop) Notify(ctx context.Context, note Notification) error {
	if d.bus == nil {
		return errors.New("there is no session bus")
	}
	ctx, cancel := context.WithTimeout(ctx, busTimeout)
	defer cancel()
	server := d.bus.Object(notifications, notificationsPath)
	var capabilities []string
	if err := server.CallWithContext(ctx, notifications+".GetCapabilities", 0).Store(&capabilities); err != nil {
		return err
	}
	// The title is always plain text; the body is markup where the server says so.
	if slices.Contains(capabilities, "body-markup") {
		note.Body = escapeMarkup(note.Body)
	}
	actions := []string{}
	if note.OnClick != nil && slices.Contains(capabilities, "actions") {
		actions = append(actions, clickKey, "nbferry")
	}
	if note.OnAction != nil && slices.Contains(capabilities, "actions") {
		actions = append(actions, buttonKey, note.Action)
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	const replacesNone, serversTimeout = uint32(0), int32(-1)
	var id uint32
	err := server.CallWithContext(ctx, notifications+".Notify", 0, "nbferry", replacesNone, "nbferry",
		note.Title, note.Body, actions, map[string]dbus.Variant{}, serversTimeout).Store(&id)
	if err == nil && len(actions) > 0 {
		d.shown[id] = note
	}
	return err
}

// runActions ends when the bus is closed.
func (d *Desktop) runActions(signals <-chan *dbus.Signal) {
	for signal := range signals {
		if len(signal.Body) != 2 {
			continue
		}
		id, _ := signal.Body[0].(uint32)
		pressed := signal.Name == notifications+".ActionInvoked"
		d.mu.Lock()
		note := d.shown[id]
		if pressed || signal.Name == notifications+".NotificationClosed" {
			delete(d.shown, id)
		}
		d.mu.Unlock()
		action := note.OnClick
		if signal.Body[1] == buttonKey {
			action = note.OnAction
		}
		if pressed && action != nil {
			action()
		}
	}
}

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
