package testbed

import (
	"path/filepath"
	"strconv"
	"strings"
)

// Drop drags files from another program to a point of the window with the pointer, and lets go of them there.
func (w Window) Drop(x, y int, paths ...string) {
	s := w.screen
	s.t.Helper()
	source := s.start("", append([]string{"python3", filepath.Join(checkout(), "testdata", "testbed", "drag.py")}, paths...)...)
	said := func(word string) bool { return strings.Contains(readLog(s.t, source.log), word) }
	from := s.Window("drag").ID
	w.Focus()
	// Each side takes some moves to notice the other, and the source may miss a press that comes as it is first shown.
	source.await(s.t, "the drag to begin", func() bool {
		s.Run("xdotool", "mouseup", "1", "mousemove", "--window", from, "10", "10", "mousedown", "1", "mousemove_relative", "20", "20", "mousemove_relative", "20", "20")
		return briefly(func() bool { return said("dragging") })
	})
	w.Focus()
	source.await(s.t, "the window to accept the drag", func() bool {
		s.Run("xdotool", "mousemove", "--window", w.ID, strconv.Itoa(x-1), strconv.Itoa(y), "mousemove_relative", "1", "0")
		return said("accepted")
	})
	s.Run("xdotool", "mouseup", "1")
	Eventually(s.t, "the drop", source.ended)
}
