package frame

import (
	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/ui"
)

// A sidebar leads from one section to another. It is shown beside a section's first page, and other pages cover it.
type sidebar struct {
	box     fyne.CanvasObject
	buttons []*ui.Button
}

// SetSidebar takes its buttons, from the top down and at the bottom. The one with a page's title is marked while that shows.
func (w *Window) SetSidebar(top, bottom []*ui.Button) {
	column := func(buttons []*ui.Button) fyne.CanvasObject {
		w.sidebar.buttons = append(w.sidebar.buttons, buttons...)
		return ui.Column(4, ui.Each(buttons, func(b *ui.Button) fyne.CanvasObject { return b.Flat().Leading() })...)
	}
	w.sidebar.box = ui.Sidebar(column(top), column(bottom))
}

// NewSection returns a page beside the sidebar, with its title and tools over its body.
func (w *Window) NewSection(title string, body fyne.CanvasObject, tools ...fyne.CanvasObject) *Page {
	p := w.NewPage(title)
	head := ui.Row(8, append([]fyne.CanvasObject{ui.Grow(ui.Title(title).Truncated()), ui.Strut(fyne.NewSize(0, 36))}, tools...)...)
	p.Content, p.section = ui.Border(ui.Pad(8, ui.PageMargin, head), body, ui.Column(0)), true
	return p
}

// OpenSection shows a section in the place of the one that shows. The keyboard stays on the sidebar.
func (p *Page) OpenSection() {
	p.win.LeaveSection()
	p.Focus = p.win.Canvas().Focused()
	p.push()
}

// LeaveSection goes back to the base page from another section.
func (w *Window) LeaveSection() {
	if top := w.top(); top.section {
		w.pages[0].lastFocused = w.Canvas().Focused()
		top.Leave()
	}
}

// framed is all that the window shows with p on top.
func (w *Window) framed(p *Page) fyne.CanvasObject {
	if !p.section {
		return p.Content
	}
	for _, button := range w.sidebar.buttons {
		button.SetSelected(button.Text == p.title)
	}
	return ui.Beside(w.sidebar.box, p.Content)
}
