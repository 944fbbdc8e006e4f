package frame

import (
	"cmp"
	"context"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
)

// A Page fills the window. The first run's is a literal with its Content, and any other comes from NewPage or NewSection.
type Page struct {
	// Ctx ends when the page is left.
	Ctx     context.Context
	Content fyne.CanvasObject
	Focus   fyne.Focusable
	// Update, if set, redraws the page from the State. OnLeft, if set, runs as the page is left.
	Update, OnLeft func()
	// OnDrop, if set, reports whether the page has a use for the files that were dropped on it.
	OnDrop func(paths []string) bool
	// Unsaved, if set, has Leave ask before changes are lost.
	Unsaved *Unsaved

	win   *Window
	title string
	// section is set for a page beside the sidebar.
	section bool
	cancel  context.CancelFunc
	// lastFocused had the keyboard when another page was opened over this one.
	lastFocused fyne.Focusable
}

// NewPage returns a page that has yet to be opened.
func (w *Window) NewPage(title string) *Page {
	p := &Page{win: w, title: title}
	p.Ctx, p.cancel = context.WithCancel(w.Ctx)
	return p
}

// Open puts the page on top, with its title and Back, a body, and a footer that stays in sight.
// The keyboard starts on focus, or on Back if that is nil.
func (p *Page) Open(focus fyne.Focusable, body fyne.CanvasObject, footer ...fyne.CanvasObject) {
	back := ui.NewButton(msg.Text("back"), theme.NavigateBackIcon(), p.Leave).Flat()
	head := ui.Pad(10, ui.PageMargin, ui.Row(12, back, ui.Grow(ui.Title(p.title).Truncated())))
	p.Content = ui.Border(head, body, ui.Pad(12, ui.PageMargin, ui.Column(10, footer...)))
	p.Focus = cmp.Or(focus, fyne.Focusable(back))
	p.push()
}

func (p *Page) push() {
	w := p.win
	w.top().lastFocused = w.Canvas().Focused()
	w.pages = append(w.pages, p)
	w.display()
}

func (p *Page) OnTop() bool { return p.win.top() == p }

// Leave goes back to the page below, if this one is still on top.
func (p *Page) Leave() {
	w := p.win
	if len(w.pages) == 1 || !p.OnTop() {
		return
	}
	if p.changed() {
		p.askToSave(func() {})
		return
	}
	if p.cancel(); p.OnLeft != nil {
		p.OnLeft()
	}
	w.pages = w.pages[:len(w.pages)-1]
	w.display()
}

// Draw makes base the page below all others, and updates the one on top.
func (w *Window) Draw(base *Page) {
	changed := w.pages[0] != base
	if w.pages[0], base.win = base, w; changed && base.OnTop() {
		w.display()
	}
	w.update()
}

func (w *Window) top() *Page { return w.pages[len(w.pages)-1] }

func (w *Window) display() {
	p := w.top()
	if !w.Dialogs.AnyOpen() {
		w.Canvas().Unfocus()
	}
	w.update()
	w.holder.Objects = []fyne.CanvasObject{w.framed(p)}
	w.holder.Refresh()
	for _, control := range []fyne.Focusable{p.lastFocused, p.Focus} {
		if ui.IsShown(w.Canvas(), control) {
			w.Focus(control)
			break
		}
	}
	p.lastFocused = nil
}

func (w *Window) update() {
	if p := w.top(); p.Update != nil {
		p.Update()
	}
}

// FocusAfresh has a page that is coming back into view give the keyboard to its Focus, and not to what had it before.
func (p *Page) FocusAfresh() { p.lastFocused = nil }
