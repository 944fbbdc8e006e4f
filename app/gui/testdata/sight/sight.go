// Package sight lists what a person can see in a window, so that tests find
// things by their words and not by their place or their Go names.
package sight

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/widget"

	"nbferry/app/gui/internal/ui"
)

// Kind is what a Thing is for.
type Kind int

// The kinds of Thing. A tick box and a drop-down list count as buttons.
const (
	Text Kind = iota
	Button
	Entry
)

// A Thing is one piece of text or one control.
type Thing struct {
	Kind     Kind
	Words    string
	Disabled bool
	Focused  bool
	// Pointed is set for a button that the app knows to be under the pointer.
	Pointed bool
	// Middle is measured from the top left of the window.
	Middle fyne.Position
	// Scroll is -1 if the middle is scrolled out of sight above, and 1 if below.
	Scroll int
	Object fyne.CanvasObject `json:"-"`
}

// A View is all the things in reach, in reading order. A dialog hides the page under it.
type View []Thing

// Of looks at a canvas. It must be called on Fyne's goroutine.
func Of(c fyne.Canvas) View {
	root := c.Content()
	if top := c.Overlays().Top(); top != nil {
		root = top
	}
	view := walk(root, fyne.Position{})
	for i, thing := range view {
		focusable, ok := thing.Object.(fyne.Focusable)
		view[i].Focused = ok && focusable == c.Focused()
	}
	return view
}

func walk(object fyne.CanvasObject, origin fyne.Position) (view View) {
	if object == nil || !object.Visible() {
		return nil
	}
	origin = origin.Add(object.Position())
	thing := Thing{Kind: Button, Object: object, Middle: origin.AddXY(object.Size().Width/2, object.Size().Height/2)}
	switch o := object.(type) {
	case *fyne.Container:
		for _, child := range o.Objects {
			view = append(view, walk(child, origin)...)
		}
		return view
	case *container.Scroll:
		view = walk(o.Content, origin)
		for i, inside := range view {
			if inside.Middle.Y < origin.Y {
				view[i].Scroll = -1
			} else if inside.Middle.Y > origin.Y+o.Size().Height {
				view[i].Scroll = 1
			}
		}
		return view
	case *ui.Text:
		thing.Kind, thing.Words = Text, o.String()
	case *ui.Entry:
		thing.Kind, thing.Words = Entry, o.Text
		if o.Password {
			thing.Words = strings.Repeat("•", len(o.Text))
		}
	case *ui.Button:
		thing.Words, thing.Disabled = cmp.Or(o.Text, o.Name), o.Disabled()
	case *ui.Check:
		// Only the box and its label take a click.
		thing.Words, thing.Middle.X = cmp.Or(o.Text, o.Name), origin.X+o.MinSize().Width/2
	case *ui.Select:
		thing.Words, thing.Disabled = selected(&o.Select), o.Disabled()
	default:
		return nil
	}
	// Fyne has no other way to tell.
	thing.Pointed = thing.Kind == Button && reflect.ValueOf(object).Elem().FieldByName("hovered").Bool()
	return View{thing}
}

func selected(list *widget.Select) string {
	if list.Selected == "" {
		return list.PlaceHolder
	}
	return list.Selected
}

// Button finds the first enabled button with exactly this label.
func (v View) Button(label string) (Thing, bool) {
	return v.first(func(t Thing) bool { return t.Kind == Button && t.Words == label && !t.Disabled })
}

// Field finds the entry under the first text that begins with label.
func (v View) Field(label string) (Thing, bool) {
	for i := 1; i < len(v); i++ {
		if v[i].Kind == Entry && v[i-1].Kind == Text && strings.HasPrefix(v[i-1].Words, label) {
			return v[i], true
		}
	}
	return Thing{}, false
}

// Chooser finds the button beside a field, which opens its choices.
func (v View) Chooser(label string) (Thing, bool) {
	field, _ := v.Field(label)
	if i := slices.Index(v, field); i >= 0 && i+1 < len(v) && v[i+1].Kind == Button {
		return v[i+1], true
	}
	return Thing{}, false
}

func (v View) first(fits func(Thing) bool) (Thing, bool) {
	if i := slices.IndexFunc(v, fits); i >= 0 {
		return v[i], true
	}
	return Thing{}, false
}

// Has reports whether the words are anywhere in the view, as String gives it.
func (v View) Has(words string) bool { return strings.Contains(v.String(), words) }

// String has a line for each thing, with [buttons], (disabled buttons) and <entries> marked.
func (v View) String() string {
	var text strings.Builder
	for _, t := range v {
		switch {
		case t.Disabled:
			text.WriteString("(" + t.Words + ")\n")
		case t.Kind == Button:
			text.WriteString("[" + t.Words + "]\n")
		case t.Kind == Entry:
			text.WriteString("<" + t.Words + ">\n")
		default:
			text.WriteString(t.Words + "\n")
		}
	}
	return text.String()
}
