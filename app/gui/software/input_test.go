package software

import (
	"image"
	"image/color"
	"strings"
	"testing"

	"fyne.io/fyne/v2"
	shapes "fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/test"
	"fyne.io/fyne/v2/widget"
	"github.com/stretchr/testify/assert"
)

func showing(t *testing.T, content fyne.CanvasObject) (*pointer, keyboard) {
	app, c := test.NewTempApp(t), newCanvas()
	c.SetPadded(false)
	c.Resize(fyne.NewSize(300, 200))
	c.SetContent(content)
	c.settle()
	return &pointer{canvas: c}, keyboard{canvas: c, clipboard: app.Clipboard()}
}

func (p *pointer) middleOf(object fyne.CanvasObject) fyne.Position {
	return p.canvas.cornerOf(object).AddXY(object.Size().Width/2, object.Size().Height/2)
}

func (p *pointer) drag(from, to fyne.Position) {
	p.move(from)
	p.press(desktop.MouseButtonPrimary, 0)
	p.move(to)
	p.release(desktop.MouseButtonPrimary, 0)
}

func TestAButtonTakesOnlyAWholeClickWhereItCanBeSeen(t *testing.T) {
	var clicks []string
	button := func(label string) *widget.Button {
		return widget.NewButton(label, func() { clicks = append(clicks, label) })
	}
	open, stop, filler := button("Open"), button("Stop"), widget.NewLabel("\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n")
	scroll := container.NewVScroll(container.NewVBox(stop, filler))
	p, _ := showing(t, container.NewVSplit(open, scroll))
	onOpen, onStop := p.middleOf(open), p.middleOf(stop)

	p.drag(onStop, onStop)
	p.drag(onOpen, onStop)
	assert.Equal(t, []string{"Stop"}, clicks)

	p.scroll(fyne.NewDelta(0, -2))
	assert.EqualValues(t, 2*wheelStep, scroll.Offset.Y)
	p.drag(p.middleOf(stop), p.middleOf(stop))
	assert.Equal(t, []string{"Stop", "Open"}, clicks, "Stop has been scrolled under Open")

	p.canvas.Overlays().Add(widget.NewLabel("A dialog"))
	p.drag(onOpen, onOpen)
	assert.Len(t, clicks, 2)
	assert.True(t, p.canvas.settle())
	assert.False(t, p.canvas.settle())
}

func TestWhatHoldsAnObjectThatHasGrownIsLaidOutAgain(t *testing.T) {
	above, below := widget.NewLabel("one"), widget.NewLabel("two")
	p, _ := showing(t, container.NewVBox(container.NewVBox(above), below))
	above.SetText("one\nmore")
	p.canvas.Refresh(above)
	p.canvas.settle()
	assert.Greater(t, p.canvas.cornerOf(below).Y, above.MinSize().Height)
}

func TestAFieldThatIsScrolledOutOfSightIsNotPainted(t *testing.T) {
	field := widget.NewEntry()
	scroll := container.NewVScroll(container.NewVBox(field, widget.NewLabel(strings.Repeat("\n", 30))))
	p, _ := showing(t, container.NewBorder(widget.NewLabel("\n\n"), nil, nil, nil, scroll))
	paint := func(text string, scrolled float32) image.Image {
		field.SetText(text)
		scroll.ScrollToOffset(fyne.NewPos(0, scrolled))
		return p.canvas.paint()
	}
	assert.True(t, assert.ObjectsAreEqual(paint("one", 60), paint("two", 60)))
	assert.False(t, assert.ObjectsAreEqual(paint("one", 0), paint("two", 0)))
}

func TestACardThatIsPartlyOutOfSightKeepsItsBottomEdge(t *testing.T) {
	card := &shapes.Rectangle{StrokeColor: color.NRGBA{R: 255, A: 255}, StrokeWidth: 4, CornerRadius: 5}
	card.SetMinSize(fyne.NewSize(10, 60))
	scroll := container.NewVScroll(container.NewVBox(card, widget.NewLabel(strings.Repeat("\n", 30))))
	p, _ := showing(t, container.NewBorder(widget.NewLabel("\n\n"), nil, nil, nil, scroll))
	scroll.ScrollToOffset(fyne.NewPos(0, 30))
	assert.Equal(t, card.StrokeColor, p.canvas.paint().At(100, int(p.canvas.cornerOf(card).Y)+60))
	assert.EqualValues(t, 60, card.Size().Height)
}

func TestFieldsTakeKeysShortcutsAndDrags(t *testing.T) {
	first, second := widget.NewEntry(), widget.NewEntry()
	p, k := showing(t, container.NewVBox(first, second))
	k.typeKey(fyne.KeyTab, 0)
	for _, r := range "논문 one" {
		k.typeRune(r)
	}
	k.hold(desktop.KeyShiftLeft, true)
	k.typeKey(fyne.KeyLeft, fyne.KeyModifierShift)
	k.hold(desktop.KeyShiftLeft, false)
	k.typeKey(fyne.KeyX, fyne.KeyModifierControl)
	k.typeKey(fyne.KeyTab, 0)
	k.typeKey(fyne.KeyV, fyne.KeyModifierControl)
	k.typeKey(fyne.KeyInsert, fyne.KeyModifierShift)
	assert.Equal(t, []string{"논문 on", "ee"}, []string{first.Text, second.Text})

	p.drag(p.middleOf(second), p.canvas.cornerOf(second).AddXY(2, 10))
	assert.Equal(t, "ee", second.SelectedText())

	k.typeKey(fyne.KeyTab, fyne.KeyModifierShift)
	assert.Equal(t, first, p.canvas.Focused())
	p.drag(fyne.NewPos(100, 190), fyne.NewPos(100, 190))
	assert.Nil(t, p.canvas.Focused())
	var quit bool
	p.canvas.AddShortcut(&desktop.CustomShortcut{KeyName: fyne.KeyQ, Modifier: fyne.KeyModifierControl}, func(fyne.Shortcut) { quit = true })
	k.typeKey(fyne.KeyQ, fyne.KeyModifierControl)
	assert.True(t, quit)
}
