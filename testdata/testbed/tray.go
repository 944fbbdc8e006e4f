package testbed

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/godbus/dbus/v5"
)

const (
	watcherName       = "org.kde.StatusNotifierWatcher"
	notificationsName = "org.freedesktop.Notifications"
)

func (s *Screen) watcher() dbus.BusObject {
	return s.Conn.Object(watcherName, "/StatusNotifierWatcher")
}

func (s *Screen) startTray() {
	s.t.Helper()
	xfconfd, err := filepath.Glob("/usr/lib/*/xfce4/xfconf/xfconfd")
	if err != nil || xfconfd == nil {
		s.t.Fatal(`xfconfd is missing; "make test" installs it`)
	}
	s.serve("org.xfce.Xfconf", "", xfconfd[0])
	s.serve(watcherName, "", "xfce4-panel", "--disable-wm-check", "--sm-client-disable").await(s.t, "the tray", func() bool {
		var hosted bool
		return s.watcher().StoreProperty(watcherName+".IsStatusNotifierHostRegistered", &hosted) == nil && hosted
	})
}

// MenuItem is an entry of the tray's menu.
type MenuItem struct {
	// Label is as it shows: a single underscore is dropped, and a double one becomes one.
	Label string
	// Parent is the label of the entry whose submenu this is in, if any.
	Parent          string
	Enabled, Ticked bool

	id        int32
	separator bool
}

// TrayMenu returns the menu of the icon in the tray, submenus included and separators left out.
// It is empty while no program has an icon there.
func (s *Screen) TrayMenu() []MenuItem {
	s.t.Helper()
	return slices.DeleteFunc(s.trayRows(), func(row MenuItem) bool { return row.separator })
}

func (s *Screen) trayRows() []MenuItem {
	s.t.Helper()
	var icons []string
	must(s.t, s.watcher().StoreProperty(watcherName+".RegisteredStatusNotifierItems", &icons))
	var items []MenuItem
	for _, icon := range icons {
		// The watcher lists an icon for a moment after its program has gone.
		if menu, err := s.readMenu(icon); err == nil {
			items = append(items, menu...)
		}
	}
	return items
}

type menuLayout struct {
	ID         int32
	Properties map[string]dbus.Variant
	Children   []dbus.Variant
}

func (s *Screen) readMenu(icon string) ([]MenuItem, error) {
	owner, path, _ := strings.Cut(icon, "/")
	var menuPath dbus.ObjectPath
	item := s.Conn.Object(owner, dbus.ObjectPath("/"+cmp.Or(path, "StatusNotifierItem")))
	if err := item.StoreProperty("org.kde.StatusNotifierItem.Menu", &menuPath); err != nil {
		return nil, err
	}
	menu := s.Conn.Object(owner, menuPath)
	var (
		revision uint32
		root     menuLayout
	)
	if err := menu.Call("com.canonical.dbusmenu.GetLayout", 0, int32(0), int32(-1), []string{}).Store(&revision, &root); err != nil {
		return nil, err
	}
	return flatten(root, "")
}

func flatten(parent menuLayout, parentLabel string) ([]MenuItem, error) {
	var items []MenuItem
	for _, child := range parent.Children {
		var entry menuLayout
		if err := child.Store(&entry); err != nil {
			return nil, err
		}
		if entry.Properties["visible"].Value() == false {
			continue
		}
		label, _ := entry.Properties["label"].Value().(string)
		label = strings.NewReplacer("__", "_", "_", "").Replace(label)
		below, err := flatten(entry, label)
		if err != nil {
			return nil, err
		}
		enabled, ticked := entry.Properties["enabled"].Value() != false, fmt.Sprint(entry.Properties["toggle-state"].Value()) == "1"
		items = append(append(items, MenuItem{label, parentLabel, enabled, ticked, entry.ID, entry.Properties["type"].Value() == "separator"}), below...)
	}
	return items, nil
}

// Is reports whether two readings are of the same entry, whatever it shows.
func (m MenuItem) Is(other MenuItem) bool { return m.id == other.id }

// String shows the entry in a test's messages.
func (m MenuItem) String() string {
	return fmt.Sprintf("%q", strings.TrimPrefix(m.Parent+" > "+m.Label, " > "))
}

// Notification is one that dunst has shown.
type Notification struct{ Summary, Body string }

// Notifications returns all notifications so far, oldest first. It clears them from the screen,
// as dunst lists only those that have gone.
func (s *Screen) Notifications() []Notification {
	s.t.Helper()
	dunst := s.Conn.Object(notificationsName, "/org/freedesktop/Notifications")
	must(s.t, dunst.Call("org.dunstproject.cmd0.NotificationCloseAll", 0).Err)
	var history []map[string]dbus.Variant
	must(s.t, dunst.Call("org.dunstproject.cmd0.NotificationListHistory", 0).Store(&history))
	id := func(entry map[string]dbus.Variant) int32 {
		n, _ := entry["id"].Value().(int32)
		return n
	}
	slices.SortFunc(history, func(a, b map[string]dbus.Variant) int { return cmp.Compare(id(a), id(b)) })
	all := make([]Notification, len(history))
	for i, entry := range history {
		must(s.t, entry["summary"].Store(&all[i].Summary))
		must(s.t, entry["body"].Store(&all[i].Body))
	}
	return all
}
