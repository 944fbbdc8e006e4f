package software

import (
	"math"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"
)

const (
	// dragThreshold is how far a click may slip, and wheelStep how far one notch scrolls.
	dragThreshold, wheelStep = 3, 25
	doubleClickTime          = 400 * time.Millisecond
)

// A pointer hands the mouse's events to the objects under it.
type pointer struct {
	canvas *canvas
	at     fyne.Position

	hovered fyne.CanvasObject
	// pressed and grabbed are what was under the pointer when a button went down at pressedAt.
	pressed, grabbed placed
	pressedAt        fyne.Position
	dragging         bool

	clicked   fyne.CanvasObject
	clickedAt time.Time
}

func (p *pointer) eventFor(target placed) fyne.PointEvent {
	return fyne.PointEvent{AbsolutePosition: p.at, Position: p.at.Subtract(target.corner)}
}

func takesClicks(o fyne.CanvasObject) bool {
	return is[fyne.Tappable](o) || is[fyne.SecondaryTappable](o) || is[fyne.Focusable](o) || is[desktop.Mouseable](o)
}

func (p *pointer) move(to fyne.Position) {
	from := p.at
	p.at = to
	if dragged, ok := p.grabbed.object.(fyne.Draggable); ok {
		if slip := to.Subtract(p.pressedAt); p.dragging || math.Hypot(float64(slip.X), float64(slip.Y)) > dragThreshold {
			if !p.dragging {
				from, p.dragging = p.pressedAt, true
			}
			dragged.Dragged(&fyne.DragEvent{PointEvent: p.eventFor(p.grabbed), Dragged: fyne.NewDelta(to.X-from.X, to.Y-from.Y)})
			return
		}
	}
	under := p.canvas.find(to, is[desktop.Hoverable])
	event := &desktop.MouseEvent{PointEvent: p.eventFor(under)}
	hovered, ok := under.object.(desktop.Hoverable)
	if ok && under.object == p.hovered {
		hovered.MouseMoved(event)
		return
	}
	if p.leave(); ok {
		p.hovered = under.object
		hovered.MouseIn(event)
	}
}

func (p *pointer) leave() {
	if hovered, ok := p.hovered.(desktop.Hoverable); ok {
		hovered.MouseOut()
	}
	p.hovered = nil
}

func (p *pointer) press(button desktop.MouseButton, held fyne.KeyModifier) {
	p.pressed, p.pressedAt = p.canvas.find(p.at, takesClicks), p.at
	if button == desktop.MouseButtonPrimary {
		p.grabbed = p.canvas.find(p.at, is[fyne.Draggable])
	}
	if target, ok := p.pressed.object.(desktop.Mouseable); ok {
		target.MouseDown(&desktop.MouseEvent{PointEvent: p.eventFor(p.pressed), Button: button, Modifier: held})
	}
	if focused, ok := p.canvas.Focused().(fyne.CanvasObject); ok && p.canvas.find(p.at, func(o fyne.CanvasObject) bool { return o == focused }).object == nil {
		p.canvas.Unfocus()
	}
}

func (p *pointer) release(button desktop.MouseButton, held fyne.KeyModifier) {
	pressed, grabbed, dragged := p.pressed, p.grabbed, p.dragging
	p.pressed, p.grabbed, p.dragging = placed{}, placed{}, false
	event := p.eventFor(pressed)
	if target, ok := pressed.object.(desktop.Mouseable); ok {
		target.MouseUp(&desktop.MouseEvent{PointEvent: event, Button: button, Modifier: held})
	}
	if target, ok := grabbed.object.(fyne.Draggable); ok && dragged {
		target.DragEnd()
		return
	}
	if p.canvas.find(p.at, takesClicks).object != pressed.object {
		return
	}
	if button == desktop.MouseButtonSecondary {
		if target, ok := pressed.object.(fyne.SecondaryTappable); ok {
			target.TappedSecondary(&event)
		}
		return
	}
	second := pressed.object == p.clicked && time.Since(p.clickedAt) < doubleClickTime
	p.clicked, p.clickedAt = pressed.object, time.Now()
	if target, ok := pressed.object.(fyne.DoubleTappable); ok && second {
		target.DoubleTapped(&event)
	} else if target, ok := pressed.object.(fyne.Tappable); ok {
		target.Tapped(&event)
	}
}

func (p *pointer) scroll(notches fyne.Delta) {
	under := p.canvas.find(p.at, is[fyne.Scrollable])
	if target, ok := under.object.(fyne.Scrollable); ok {
		target.Scrolled(&fyne.ScrollEvent{PointEvent: p.eventFor(under), Scrolled: fyne.NewDelta(notches.DX*wheelStep, notches.DY*wheelStep)})
	}
}
