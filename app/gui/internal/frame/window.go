package frame

import (
	"context"
	"net"
	"sync"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/native"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/editors"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/tunnel"
)

// WindowSize fits a 1366 by 768 screen with its panels, and a 1920 by 1080 one at a scale of 150 %.
var WindowSize = fyne.NewSize(840, 630)

// Computer is the one that the window is on. OpenBrowser blocks.
type Computer interface {
	Env() tunnel.Env
	OpenBrowser(url string) error
	Editors() *editors.Computer
	// Loopback binds a local port that only the user can use, or for 0 any.
	Loopback(number int) (net.Listener, error)
}

// Window is the one window: a base page, the pages opened over it, and dialogs over those.
type Window struct {
	// Ctx ends with the app.
	Ctx      context.Context
	Computer Computer
	Native   fyne.Window
	Dialogs  ui.Dialogs
	// Redraw brings the tray and the top page up to date with the State.
	Redraw         func()
	Shown, InFront bool
	// LastFolder is where a file was last looked for.
	LastFolder string

	app     fyne.App
	cancel  context.CancelFunc
	workers sync.WaitGroup
	holder  *fyne.Container
	pages   []*Page
	sidebar sidebar
}

// NewWindow returns a hidden window. Its redraw must call Draw.
func NewWindow(ctx context.Context, app fyne.App, computer Computer, redraw func()) *Window {
	w := &Window{Computer: computer, Native: app.NewWindow("nbferry"), Redraw: redraw, app: app, holder: ui.PageHolder(), pages: make([]*Page, 1)}
	w.Ctx, w.cancel = context.WithCancel(ctx)
	w.Dialogs.Canvas = w.Canvas()
	w.Native.SetPadded(false)
	w.Native.SetContent(w.holder)
	w.Native.Resize(WindowSize)
	w.Native.CenterOnScreen()
	w.Native.SetMaster()
	w.Canvas().SetOnTypedKey(func(key *fyne.KeyEvent) {
		// Escape goes one step back: out of a dialog, or else out of a page.
		if ui.Navigate(w.Canvas(), key); key.Name == fyne.KeyEscape && !w.Dialogs.Escape() {
			w.top().Leave()
		}
	})
	return w
}

func (w *Window) Canvas() fyne.Canvas { return w.Native.Canvas() }

// OnShortcut runs action for the key with Ctrl, or with Cmd on a Mac.
func (w *Window) OnShortcut(key fyne.KeyName, action func()) {
	w.Canvas().AddShortcut(&desktop.CustomShortcut{KeyName: key, Modifier: fyne.KeyModifierShortcutDefault}, func(fyne.Shortcut) { action() })
}

// Raise shows the window and puts it in front.
func (w *Window) Raise() {
	if !w.Shown {
		w.Shown = true
		w.Redraw()
		w.Native.Show()
	}
	native.Restore(w.Native)
	w.Native.RequestFocus()
}

// Hide also dismisses every dialog, since a prompt that nobody can see would hold up its sign-in.
func (w *Window) Hide() {
	for w.Dialogs.AnyOpen() {
		w.Dialogs.Escape()
	}
	w.Shown, w.InFront = false, false
	w.Native.Hide()
}

// Focus moves the keyboard within the page, unless a dialog has it.
func (w *Window) Focus(object fyne.Focusable) {
	if !w.Dialogs.AnyOpen() {
		ui.Focus(w.Canvas(), object)
	}
}

// Ask raises the window with a question. Each answer closes it. The keyboard starts on the button that only dismisses it.
func (w *Window) Ask(title string, body fyne.CanvasObject, dismissLabel string, answers ...*ui.Button) *ui.Dialog {
	dismiss := ui.NewButton(dismissLabel, nil, func() {})
	dialog := &ui.Dialog{Title: title, Body: body, Focus: dismiss}
	for _, button := range append([]*ui.Button{dismiss}, answers...) {
		act := button.OnTapped
		button.OnTapped = func() {
			w.Dialogs.Close(dialog)
			act()
		}
		dialog.Buttons = append(dialog.Buttons, button)
	}
	w.Raise()
	w.Dialogs.Show(dialog)
	return dialog
}

// Confirm asks before something is destroyed.
func (w *Window) Confirm(title string, body fyne.CanvasObject, label i18n.ID, destroy func()) {
	w.Ask(title, body, msg.Text("cancel"), ui.NewButton(msg.Text(label), nil, destroy).Danger())
}

// Report shows err in a dialog, unless it is nil or the user's own cancellation.
func (w *Window) Report(title string, err error) {
	if err != nil && !msg.Cancelled(err) {
		w.Ask(title, ProblemPanel(msg.ProblemOf(err)), msg.Text("close"))
	}
}

// Browse opens a link. A failure is reported under the title, as the given problem if there is one.
func (w *Window) Browse(url string, title i18n.ID, problem *session.Problem) {
	w.Try(title, func() error {
		err := w.Computer.OpenBrowser(url)
		if err == nil || problem == nil {
			return err
		}
		problem.Detail = msg.ProblemOf(err).Detail
		return problem
	})
}

// CopyButton copies what text gives when it is pressed. The icon may be nil.
func (w *Window) CopyButton(label string, icon fyne.Resource, text func() string) (button *ui.Button) {
	button = ui.NewButton(label, icon, func() { w.Copy(text(), button) })
	return button
}

func (w *Window) SetClipboard(text string) { w.app.Clipboard().SetContent(text) }

// Copy fills the clipboard, and has the button that was pressed say so for a moment.
func (w *Window) Copy(text string, button *ui.Button) {
	w.SetClipboard(text)
	label, icon := button.Text, button.Icon
	if label == msg.Text("copied") {
		return
	}
	button.Text = msg.Text("copied")
	button.SetIcon(theme.ConfirmIcon())
	w.After(2*time.Second, func() {
		button.Text = label
		button.SetIcon(icon)
	})
}

// Go runs work on a goroutine that Close waits for.
func (w *Window) Go(work func()) { w.workers.Go(work) }

// Close ends all work in the background, and waits for it.
func (w *Window) Close() {
	w.cancel()
	w.workers.Wait()
}

// Exit ends the app and leaves the broker alone.
func (w *Window) Exit() {
	w.cancel()
	w.app.Quit()
}

// Post runs change on Fyne's goroutine, unless the app is ending. Any goroutine may call it.
func (w *Window) Post(change func()) {
	if w.Ctx.Err() != nil {
		return
	}
	fyne.Do(func() {
		if w.Ctx.Err() == nil {
			change()
		}
	})
}

// Call keeps slow work off Fyne's goroutine, and then gives its result to done on it.
func Call[T any](w *Window, work func() (T, error), done func(T, error)) {
	w.Go(func() {
		result, err := work()
		w.Post(func() { done(result, err) })
	})
}

// Background is Call for work with no result.
func (w *Window) Background(work func() error, done func(error)) {
	Call(w, func() (struct{}, error) { return struct{}{}, work() }, func(_ struct{}, err error) { done(err) })
}

// ErrorOf drops the result of a call whose effect comes in a snapshot.
func ErrorOf[T any](_ T, err error) error { return err }

// Try runs work in the background, and reports a failure under the title.
func (w *Window) Try(title i18n.ID, work func() error) {
	w.Background(work, func(err error) { w.Report(msg.Text(title), err) })
}

func (w *Window) After(delay time.Duration, change func()) {
	w.Go(func() {
		if Sleep(w.Ctx, delay) {
			w.Post(change)
		}
	})
}

// Every runs work in the background after each interval, until ctx ends.
func (w *Window) Every(ctx context.Context, interval time.Duration, work func()) {
	w.Go(func() {
		for Sleep(ctx, interval) {
			work()
		}
	})
}

// Sleep reports whether it slept the whole time.
func Sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(delay):
		return true
	}
}

// Receive handles each value from a channel on Fyne's goroutine.
func Receive[T any](w *Window, values <-chan T, handle func(T)) {
	w.Go(func() {
		for {
			select {
			case <-w.Ctx.Done():
				return
			case value := <-values:
				w.Post(func() { handle(value) })
			}
		}
	})
}
