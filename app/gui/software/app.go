//go:build !ci && !darwin

package software

import (
	"sync"

	"fyne.io/fyne/v2"
	"github.com/go-gl/glfw/v3.3/glfw"
)

// An app is Fyne's own, with its settings and clipboard, on another driver.
type app struct {
	fyne.App
	tray
	driver *driver
}

// New takes the place of Fyne's app, which must not have a window yet. It must be called on the main goroutine.
func New(inner fyne.App) (fyne.App, error) {
	if err := glfw.Init(); err != nil {
		return nil, err
	}
	w, err := newWindow(inner)
	if err != nil {
		return nil, err
	}
	a := &app{App: inner, driver: &driver{Driver: inner.Driver(), window: w, done: make(chan struct{})}}
	fyne.SetCurrentApp(a)
	return a, nil
}

func (a *app) Driver() fyne.Driver { return a.driver }

func (a *app) NewWindow(title string) fyne.Window { return a.driver.CreateWindow(title) }

func (a *app) Quit() { a.driver.Quit() }

func (a *app) Run() {
	defer a.runTray()()
	a.driver.Run()
}

// A driver leaves to Fyne's own only what needs no window, such as measuring text.
type driver struct {
	fyne.Driver
	window *window
	done   chan struct{}
	quit   sync.Once

	mu     sync.Mutex
	posted []func()
}

func (d *driver) CreateWindow(title string) fyne.Window {
	d.window.SetTitle(title)
	return d.window
}

func (d *driver) AllWindows() []fyne.Window { return []fyne.Window{d.window} }

func (d *driver) CanvasForObject(fyne.CanvasObject) fyne.Canvas { return d.window.canvas }

func (d *driver) AbsolutePositionForObject(object fyne.CanvasObject) fyne.Position {
	return d.window.canvas.cornerOf(object)
}

// StartAnimation goes straight to the end, as each frame would cost a whole painting.
func (*driver) StartAnimation(animation *fyne.Animation) { animation.Tick(1) }

func (*driver) StopAnimation(*fyne.Animation) {}

func (d *driver) DoFromGoroutine(work func(), wait bool) {
	finished := make(chan struct{})
	d.mu.Lock()
	d.posted = append(d.posted, func() { work(); close(finished) })
	d.mu.Unlock()
	glfw.PostEmptyEvent()
	if wait {
		select {
		case <-finished:
		case <-d.done:
		}
	}
}

func (d *driver) Quit() {
	d.quit.Do(func() { close(d.done) })
	glfw.PostEmptyEvent()
}

func (d *driver) Run() {
	defer d.window.Hide()
	for {
		d.mu.Lock()
		posted := d.posted
		d.posted = nil
		d.mu.Unlock()
		for _, work := range posted {
			work()
		}
		select {
		case <-d.done:
			return
		default:
			d.window.paint()
			glfw.WaitEvents()
		}
	}
}
