package testbed

import (
	"image"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/godbus/dbus/v5"
)

// These are set in testdata/desktop/gtk-3.0/gtk.css.
const (
	rowHeight       = 26
	separatorHeight = 1
)

// ClickTray opens the tray's menu with the pointer, waits for an enabled entry with this label,
// and clicks it. An exact label wins over one that only contains the text.
func (s *Screen) ClickTray(label string) {
	s.t.Helper()
	s.OpenTray().Click(label)
}

// An OpenMenu is the tray's menu as the panel shows it.
type OpenMenu struct{ screen *Screen }

// OpenTray waits for the one icon in the tray, and clicks it.
func (s *Screen) OpenTray() OpenMenu {
	s.t.Helper()
	m := OpenMenu{s}
	Eventually(s.t, "an icon with a menu in the tray", func() bool { return len(s.TrayMenu()) > 0 })
	s.ClickTrayIcon(m.Shown)
	return m
}

// ClickTrayIcon clicks until the menu is open. The panel draws an icon, and fetches its menu, some time after it has heard of them.
func (s *Screen) ClickTrayIcon(open func() bool) {
	s.t.Helper()
	Eventually(s.t, "the tray's menu to open", func() bool {
		if open() {
			return true
		}
		panel := s.xWindow("xfce4-panel")
		s.moveTo(panel.Min.Add(image.Pt(panel.Dy()/2, panel.Dy()/2)))
		s.Run("xdotool", "click", "1")
		return briefly(open)
	})
}

// Shown reports whether the menu is still on the screen.
func (m OpenMenu) Shown() bool { return !m.area().Empty() }

// Close leaves the menu with Escape.
func (m OpenMenu) Close() {
	m.screen.t.Helper()
	m.screen.Run("xdotool", "key", "Escape")
	Eventually(m.screen.t, "the tray's menu to close", func() bool { return !m.Shown() })
}

// Point moves the pointer on to an enabled entry, once the panel shows as many rows as the program has.
func (m OpenMenu) Point(label string) MenuItem {
	s := m.screen
	s.t.Helper()
	var (
		rows []MenuItem
		item MenuItem
	)
	if !poll(func() bool {
		rows = s.trayRows()
		fit := slices.DeleteFunc(slices.Clone(rows), func(row MenuItem) bool { return !row.Enabled || !strings.Contains(row.Label, label) })
		area := m.area()
		if len(fit) == 0 || area.Dy() != heightOf(rows) {
			return area.Empty()
		}
		item = fit[max(0, slices.IndexFunc(fit, func(row MenuItem) bool { return row.Label == label }))]
		above := rows[:slices.IndexFunc(rows, func(row MenuItem) bool { return row.id == item.id })]
		s.moveTo(area.Min.Add(image.Pt(area.Dx()/2, heightOf(above)+rowHeight/2)))
		return m.area() == area
	}) || !m.Shown() {
		s.t.Fatalf("cannot point at %q: the tray's menu is at %v, and has %v", label, m.area(), rows)
	}
	return item
}

// Click clicks an entry, and fails if the menu closes and the program is not told of a click on just that one.
func (m OpenMenu) Click(label string) {
	s := m.screen
	s.t.Helper()
	clicks, stop := s.watchClicks()
	defer stop()
	var item MenuItem
	// The panel may still have the entry greyed, and then stays open.
	Eventually(s.t, "the tray to take a click on "+label, func() bool {
		if len(clicks) > 0 || item.Label != "" && !m.Shown() {
			return true
		}
		item = m.Point(label)
		s.Run("xdotool", "click", "1")
		return briefly(func() bool { return len(clicks) > 0 })
	})
	select {
	case id := <-clicks:
		if id != item.id {
			s.t.Fatalf("the click on %v went to entry %d of %v", item, id, s.TrayMenu())
		}
	case <-time.After(Patience):
		s.t.Fatalf("the click on %v was lost", item)
	}
	Eventually(s.t, "the tray's menu to close", func() bool { return !m.Shown() })
}

// briefly gives a click time to show its effect, before it is made again.
func briefly(done func() bool) bool {
	for limit := time.Now().Add(5 * time.Second); time.Now().Before(limit); time.Sleep(20 * time.Millisecond) {
		if done() {
			return true
		}
	}
	return false
}

func heightOf(rows []MenuItem) (height int) {
	for _, row := range rows {
		if row.separator {
			height += separatorHeight
		} else {
			height += rowHeight
		}
	}
	return height
}

// moveTo ends with a step of its own, as a pointer that is there already has to move for a menu to hear of it.
func (s *Screen) moveTo(p image.Point) {
	s.Run("xdotool", "mousemove", strconv.Itoa(p.X-1), strconv.Itoa(p.Y), "mousemove_relative", "1", "0")
}

// area is empty once the menu has closed. The panel runs its tray in a program of this name.
func (m OpenMenu) area() image.Rectangle {
	return m.screen.xWindow("wrapper-2.0", "_NET_WM_WINDOW_TYPE_POPUP_MENU")
}

var windowPlace = regexp.MustCompile(`(?s)Absolute upper-left X: +(-?\d+).*?Y: +(-?\d+).*?Width: (\d+).*?Height: (\d+).*IsViewable`)

// xWindow is the place of a program's window that is on the screen, and of the given type if there is one.
func (s *Screen) xWindow(class string, kind ...string) image.Rectangle {
	// Each of these fails if there is no such window, or no longer.
	ids, _ := output(s.environ(), "xdotool", "search", "--onlyvisible", "--class", class)
	for id := range strings.FieldsSeq(ids) {
		if len(kind) > 0 {
			if has, _ := output(s.environ(), "xprop", "-id", id, "_NET_WM_WINDOW_TYPE"); !strings.Contains(has, kind[0]) {
				continue
			}
		}
		info, _ := output(s.environ(), "xwininfo", "-id", id)
		if found := windowPlace.FindStringSubmatch(info); found != nil {
			var n [4]int
			for i := range n {
				n[i], _ = strconv.Atoi(found[i+1])
			}
			return image.Rect(n[0], n[1], n[0]+n[2], n[1]+n[3])
		}
	}
	return image.Rectangle{}
}

// watchClicks gives the id of each entry that the panel reports as clicked.
func (s *Screen) watchClicks() (ids <-chan int32, stop func()) {
	s.t.Helper()
	monitor, err := dbus.Connect(s.address)
	must(s.t, err)
	calls, clicks, done := make(chan *dbus.Message, 4096), make(chan int32, 64), make(chan struct{})
	// This comes first, or the library would answer the calls that it overhears. The reply then arrives among them.
	monitor.Eavesdrop(calls)
	monitor.BusObject().Go("org.freedesktop.DBus.Monitoring.BecomeMonitor", 0, nil,
		[]string{"type=method_call,interface=com.canonical.dbusmenu"}, uint32(0))
	Eventually(s.t, "the bus to be monitored", func() bool { return len(calls) > 0 && (<-calls).Type == dbus.TypeMethodReply })
	go func() {
		defer close(done)
		for call := range calls {
			// These are the arguments of Event, and EventGroup has a list of them.
			events := [][]any{call.Body}
			if len(call.Body) == 1 {
				events, _ = call.Body[0].([][]any)
			}
			for _, event := range events {
				if len(event) > 1 && event[1] == "clicked" {
					id, _ := event[0].(int32)
					clicks <- id
				}
			}
		}
	}()
	return clicks, func() {
		monitor.Eavesdrop(nil) // Close would close the channel under its sender.
		monitor.Close()
		close(calls)
		<-done
	}
}
