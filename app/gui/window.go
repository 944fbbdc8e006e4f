package gui

import (
	"context"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/look"
)

const pageMargin = 16

// windowSize fits a 1366 by 768 screen with its panels, and a 1920 by 1080 one at a scale of 150 %.
var windowSize = fyne.NewSize(840, 630)

// A page fills the window. Only its content is required.
type page struct {
	content fyne.CanvasObject
	focus   fyne.Focusable
	// update redraws the page from the shared data.
	update func()
	// leave ends what the page has under way.
	leave context.CancelFunc
	// opener had the keyboard when another page was opened over this one.
	opener fyne.Focusable
}

// window is the one window: a base page, the pages opened over it, and dialogs over those.
type window struct {
	u       *ui
	native  fyne.Window
	dialogs look.Dialogs
	stage   *fyne.Container
	pages   []*page
	shown   bool
	inFront bool
}

func newWindow(u *ui) *window {
	w := &window{u: u, native: u.app.NewWindow("nbferry"), stage: look.Stage(), pages: make([]*page, 1)}
	w.dialogs.Canvas = w.native.Canvas()
	w.native.SetPadded(false)
	w.native.SetContent(w.stage)
	w.native.Resize(windowSize)
	w.native.CenterOnScreen()
	w.native.SetMaster()
	w.native.SetCloseIntercept(w.closeAsked)
	u.app.Lifecycle().SetOnEnteredForeground(func() {
		w.inFront = true
		u.home.launcher.preview.renew()
	})
	u.app.Lifecycle().SetOnExitedForeground(func() { w.inFront = false })

	w.native.SetOnDropped(func(_ fyne.Position, files []fyne.URI) {
		if len(files) > 0 {
			u.importFile(files[0].Path())
		}
	})

	w.native.Canvas().SetOnTypedKey(func(key *fyne.KeyEvent) {
		if look.Navigate(w.native.Canvas(), key); key.Name == fyne.KeyEscape {
			w.escape()
		}
	})
	for key, action := range map[fyne.KeyName]func(){fyne.KeyQ: u.quitAsked, fyne.KeyW: w.closeAsked} {
		shortcut := &desktop.CustomShortcut{KeyName: key, Modifier: fyne.KeyModifierShortcutDefault}
		w.native.Canvas().AddShortcut(shortcut, func(fyne.Shortcut) { action() })
	}
	return w
}

// raise shows the window and puts it in front.
func (w *window) raise() {
	if !w.shown {
		w.shown = true
		w.u.redraw()
		w.native.Show()
	}
	w.native.RequestFocus()
}

// closeAsked hides the window only where the tray is there to bring it back.
func (w *window) closeAsked() {
	var trayShown bool
	w.u.background(func() error {
		trayShown = w.u.shell.ShowsTray(w.u.ctx)
		return nil
	}, func(error) {
		if w.u.trayShown = trayShown; !trayShown {
			w.u.redraw()
			w.u.quitAsked()
			return
		}
		// A question that nobody can see would hold up its sign-in.
		for w.dialogs.Covering() {
			w.dialogs.Escape()
		}
		w.shown, w.inFront = false, false
		w.native.Hide()
	})
}

// escape goes one step back: out of a dialog, or else out of a page.
func (w *window) escape() {
	if !w.dialogs.Escape() {
		w.leave(w.top())
	}
}

func (w *window) top() *page { return w.pages[len(w.pages)-1] }

func (w *window) setBase(p *page) {
	if w.pages[0] == p {
		return
	}
	if w.pages[0] = p; len(w.pages) == 1 {
		w.display()
	}
}

func (w *window) push(p *page) {
	w.top().opener = w.native.Canvas().Focused()
	w.pages = append(w.pages, p)
	w.display()
}

// leave goes back from p, if that is still the page on top.
func (w *window) leave(p *page) {
	if len(w.pages) == 1 || w.top() != p {
		return
	}
	if p.leave != nil {
		p.leave()
	}
	w.pages = w.pages[:len(w.pages)-1]
	w.display()
}

func (w *window) display() {
	p := w.top()
	if !w.dialogs.Covering() {
		w.native.Canvas().Unfocus()
	}
	w.update()
	w.stage.Objects = []fyne.CanvasObject{p.content}
	w.stage.Refresh()
	for _, control := range []fyne.Focusable{p.opener, p.focus} {
		if look.InSight(w.native.Canvas(), control) {
			w.focus(control)
			break
		}
	}
	p.opener = nil
}

func (w *window) update() {
	if p := w.top(); p.update != nil {
		p.update()
	}
}

// focus moves the keyboard within the page, unless a dialog has it.
func (w *window) focus(object fyne.Focusable) {
	if !w.dialogs.Covering() {
		look.Focus(w.native.Canvas(), object)
	}
}

// frame gives p a title with a way back, a body, and a footer that stays in sight.
func (w *window) frame(p *page, title string, body fyne.CanvasObject, footer ...fyne.CanvasObject) *page {
	back := look.NewButton(say("back"), theme.NavigateBackIcon(), func() { w.leave(p) }).Flat()
	if p.focus == nil {
		p.focus = back
	}
	head := look.Pad(10, pageMargin, look.Row(12, back, look.Grow(look.Title(title).Clipped())))
	p.content = edges(head, body, look.Pad(12, pageMargin, look.Column(10, footer...)))
	return p
}

// edges is a border layout in which Tab goes from top to bottom.
func edges(top, middle, bottom fyne.CanvasObject) *fyne.Container {
	c := container.NewBorder(top, bottom, nil, nil, middle)
	c.Objects = []fyne.CanvasObject{top, middle, bottom}
	return c
}

func scrolled(body fyne.CanvasObject) *container.Scroll {
	return container.NewVScroll(look.Pad(2, pageMargin, look.Column(0, body)))
}
