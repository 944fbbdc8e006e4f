package frame

// Drop gives what was dropped on the window to the page on top, and reports whether that took it.
func (w *Window) Drop(paths []string) bool {
	top := w.top()
	return top.OnDrop != nil && top.OnDrop(paths)
}
