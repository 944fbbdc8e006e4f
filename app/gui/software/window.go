//go:build !ci && !darwin

package software

import (
	"bytes"
	"image"
	"image/draw"
	"image/png"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/storage"
	"fyne.io/fyne/v2/test"
	"github.com/go-gl/glfw/v3.3/glfw"
)

// A window is one of GLFW's with no OpenGL. Fyne's window in memory answers the calls that change nothing on the screen.
type window struct {
	fyne.Window
	app    fyne.App
	native *glfw.Window
	canvas *canvas
	shown  bool
	// frame is the last painting, with blue first in each pixel, as both systems take it.
	frame *image.RGBA
}

func newWindow(app fyne.App) (*window, error) {
	if err := checkDisplay(); err != nil {
		return nil, err
	}
	glfw.WindowHint(glfw.ClientAPI, glfw.NoAPI)
	glfw.WindowHint(glfw.Visible, glfw.False)
	glfw.WindowHint(glfw.ScaleToMonitor, glfw.True)
	native, err := glfw.CreateWindow(1, 1, app.Metadata().Name, nil, nil)
	if err != nil {
		return nil, err
	}
	w := &window{Window: test.NewDriverWithPainter(nil).CreateWindow(""), app: app, native: native, canvas: newCanvas()}
	scale, _ := native.GetContentScale()
	w.canvas.SetScale(scale)
	w.followWindow()
	w.followPointer()
	w.followKeyboard()
	return w, nil
}

func (w *window) Canvas() fyne.Canvas                  { return w.canvas }
func (w *window) Content() fyne.CanvasObject           { return w.canvas.Content() }
func (w *window) SetContent(content fyne.CanvasObject) { w.canvas.SetContent(content) }
func (w *window) SetPadded(padded bool)                { w.canvas.SetPadded(padded) }
func (w *window) SetTitle(title string)                { w.native.SetTitle(title) }

func (w *window) RequestFocus() {
	if w.native.GetAttrib(glfw.Iconified) == glfw.True {
		w.native.Restore()
	}
	w.native.Focus()
}

func (w *window) pixels(size fyne.Size) (width, height int) {
	return w.canvas.PixelCoordinateForPosition(fyne.NewPos(size.Width, size.Height))
}

func (w *window) Resize(size fyne.Size) {
	w.canvas.Resize(size)
	w.native.SetSize(w.pixels(size))
}

func (w *window) CenterOnScreen() {
	monitor := glfw.GetPrimaryMonitor()
	if monitor == nil { // A remote desktop has none while it is disconnected.
		return
	}
	x, y, room, headroom := monitor.GetWorkarea()
	_, title, _, _ := w.native.GetFrameSize()
	width, height := w.pixels(w.canvas.Size())
	w.native.SetPos(x+max(0, room-width)/2, y+max(title, (headroom-height)/2))
}

func (w *window) Show() {
	if icon := w.app.Icon(); icon != nil {
		if picture, err := png.Decode(bytes.NewReader(icon.Content())); err == nil {
			w.native.SetIcon([]image.Image{picture})
		}
	}
	w.shown, w.canvas.dirty = true, true
	w.native.Show()
}

func (w *window) Hide() {
	w.shown, w.frame = false, nil
	w.native.Hide()
}

func (w *window) SetCloseIntercept(intercept func()) {
	w.native.SetCloseCallback(func(*glfw.Window) {
		w.native.SetShouldClose(false)
		intercept()
	})
}

func (w *window) SetOnDropped(dropped func(fyne.Position, []fyne.URI)) {
	w.native.SetDropCallback(func(_ *glfw.Window, paths []string) {
		var files []fyne.URI
		for _, path := range paths {
			files = append(files, storage.NewFileURI(path))
		}
		dropped(w.position(w.native.GetCursorPos()), files)
	})
}

func (w *window) position(x, y float64) fyne.Position {
	return fyne.NewPos(float32(x)/w.canvas.Scale(), float32(y)/w.canvas.Scale())
}

func (w *window) paint() {
	if !w.shown || !w.canvas.settle() {
		return
	}
	width, height := w.pixels(w.canvas.Content().MinSize())
	w.native.SetSizeLimits(width, height, glfw.DontCare, glfw.DontCare)
	painting := w.canvas.paint()
	w.frame = image.NewRGBA(painting.Bounds())
	draw.Draw(w.frame, w.frame.Rect, painting, image.Point{}, draw.Src)
	for pixel := w.frame.Pix; len(pixel) > 0; pixel = pixel[4:] {
		pixel[0], pixel[2] = pixel[2], pixel[0]
	}
	w.present()
}

func (w *window) present() {
	if w.frame != nil && !w.frame.Rect.Empty() {
		present(w.native, w.frame)
	}
}

func (w *window) followWindow() {
	resize := func(_ *glfw.Window, width, height int) {
		// Windows gives a minimised window no size.
		if corner := w.position(float64(width), float64(height)); width > 1 {
			w.canvas.Resize(fyne.NewSize(corner.X, corner.Y))
			w.canvas.dirty = true
		}
	}
	w.native.SetSizeCallback(resize)
	w.native.SetContentScaleCallback(func(_ *glfw.Window, scale, _ float32) {
		w.canvas.SetScale(scale)
		width, height := w.native.GetSize()
		resize(w.native, width, height)
	})
	w.native.SetRefreshCallback(func(*glfw.Window) { w.present() })
	w.native.SetFocusCallback(func(_ *glfw.Window, focused bool) {
		hooks, ok := w.app.Lifecycle().(interface {
			OnEnteredForeground() func()
			OnExitedForeground() func()
		})
		if !ok {
			return
		}
		hook := hooks.OnExitedForeground()
		if focused {
			hook = hooks.OnEnteredForeground()
		}
		if hook != nil {
			hook()
		}
	})
}

func (w *window) followPointer() {
	p := &pointer{canvas: w.canvas}
	buttons := map[glfw.MouseButton]desktop.MouseButton{glfw.MouseButtonLeft: desktop.MouseButtonPrimary, glfw.MouseButtonRight: desktop.MouseButtonSecondary}
	w.native.SetCursorPosCallback(func(_ *glfw.Window, x, y float64) { p.move(w.position(x, y)) })
	w.native.SetCursorEnterCallback(func(_ *glfw.Window, entered bool) {
		if !entered {
			p.leave()
		}
	})
	w.native.SetScrollCallback(func(_ *glfw.Window, x, y float64) { p.scroll(fyne.NewDelta(float32(x), float32(y))) })
	w.native.SetMouseButtonCallback(func(_ *glfw.Window, which glfw.MouseButton, action glfw.Action, held glfw.ModifierKey) {
		if button, known := buttons[which]; known && action == glfw.Press {
			p.press(button, modifiers(held))
		} else if known {
			p.release(button, modifiers(held))
		}
	})
}

func (w *window) followKeyboard() {
	k := keyboard{canvas: w.canvas, clipboard: w.app.Clipboard()}
	w.native.SetCharCallback(func(_ *glfw.Window, r rune) { k.typeRune(r) })
	w.native.SetKeyCallback(func(_ *glfw.Window, key glfw.Key, _ int, action glfw.Action, held glfw.ModifierKey) {
		name := keyName(key)
		if name != "" && action != glfw.Repeat {
			k.hold(name, action == glfw.Press)
		}
		if name != "" && action != glfw.Release {
			k.typeKey(name, modifiers(held))
		}
	})
}

var keyNames = map[glfw.Key]fyne.KeyName{
	glfw.KeyEscape: fyne.KeyEscape, glfw.KeyEnter: fyne.KeyReturn, glfw.KeyKPEnter: fyne.KeyEnter, glfw.KeyTab: fyne.KeyTab,
	glfw.KeySpace: fyne.KeySpace, glfw.KeyBackspace: fyne.KeyBackspace, glfw.KeyDelete: fyne.KeyDelete, glfw.KeyInsert: fyne.KeyInsert,
	glfw.KeyLeft: fyne.KeyLeft, glfw.KeyRight: fyne.KeyRight, glfw.KeyUp: fyne.KeyUp, glfw.KeyDown: fyne.KeyDown,
	glfw.KeyHome: fyne.KeyHome, glfw.KeyEnd: fyne.KeyEnd, glfw.KeyPageUp: fyne.KeyPageUp, glfw.KeyPageDown: fyne.KeyPageDown,
	glfw.KeyLeftShift: desktop.KeyShiftLeft, glfw.KeyRightShift: desktop.KeyShiftRight,
}

// keyName is empty for a key that no control uses. A letter is the one on the key, or in another alphabet the one at its place in a US layout.
func keyName(key glfw.Key) fyne.KeyName {
	if name, named := keyNames[key]; named || key < glfw.KeySpace || key > glfw.KeyGraveAccent {
		return name
	}
	if label := glfw.GetKeyName(key, 0); len(label) == 1 {
		return fyne.KeyName(strings.ToUpper(label))
	}
	return fyne.KeyName(rune(key))
}

func modifiers(held glfw.ModifierKey) (all fyne.KeyModifier) {
	for theirs, ours := range map[glfw.ModifierKey]fyne.KeyModifier{glfw.ModShift: fyne.KeyModifierShift, glfw.ModControl: fyne.KeyModifierControl, glfw.ModAlt: fyne.KeyModifierAlt} {
		if held&theirs != 0 {
			all |= ours
		}
	}
	return all
}
