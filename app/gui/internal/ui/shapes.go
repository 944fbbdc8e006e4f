package ui

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math"
	"slices"
	"sync"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"nbferry/assets"
)

// A shape is a rounded rectangle that follows the theme. An empty tone is not drawn.
type shape struct {
	widget.BaseWidget
	fill, edge    Tone
	radius, width float32
	least         fyne.Size
}

func (s *shape) CreateRenderer() fyne.WidgetRenderer {
	rectangle := canvas.NewRectangle(color.Transparent)
	r := shapeRenderer{widget.NewSimpleRenderer(rectangle), s, rectangle}
	r.Refresh()
	return r
}

func newShape(s *shape) *shape {
	s.ExtendBaseWidget(s)
	return s
}

type shapeRenderer struct {
	fyne.WidgetRenderer
	shape     *shape
	rectangle *canvas.Rectangle
}

func (r shapeRenderer) MinSize() fyne.Size { return r.shape.least }

func (r shapeRenderer) Refresh() {
	r.rectangle.FillColor, r.rectangle.StrokeColor = paint(r.shape.fill), paint(r.shape.edge)
	r.rectangle.CornerRadius, r.rectangle.StrokeWidth = r.shape.radius, r.shape.width
	r.rectangle.Refresh()
}

func paint(tone Tone) color.Color {
	if tone == "" {
		return color.Transparent
	}
	return theme.Color(tone)
}

// Card puts content on a raised, outlined surface.
func Card(content fyne.CanvasObject) *fyne.Container { return surface(Pad(14, 16, content)) }

// TightCard is a Card with the margins of a row in a list.
func TightCard(content fyne.CanvasObject) *fyne.Container {
	return surface(container.New(layout.NewCustomPaddedLayout(9, 5, 12, 8), content))
}

func surface(content fyne.CanvasObject) *fyne.Container {
	return container.NewStack(newShape(&shape{fill: Surface, edge: theme.ColorNameSeparator, radius: 12, width: 1}), content)
}

// Sidebar is a strip with one part at its top and one at its bottom.
func Sidebar(top, bottom fyne.CanvasObject) *fyne.Container {
	return container.NewStack(newShape(&shape{fill: Surface, least: fyne.NewSize(136, 0)}), Pad(10, 8, Border(top, Column(0), bottom)))
}

// Panel puts content on a tinted background.
func Panel(tone Tone, content fyne.CanvasObject) *fyne.Container {
	return container.NewStack(newShape(&shape{fill: tone, radius: 8}), Pad(8, 12, content))
}

// NotePanel is a Panel that informs.
func NotePanel(content fyne.CanvasObject, buttons ...fyne.CanvasObject) fyne.CanvasObject {
	return Panel(AccentTint, Row(10, Icon(theme.InfoIcon(), Accent), Grow(content), Row(8, buttons...)))
}

// WarningPanel is a Panel that warns.
func WarningPanel(content fyne.CanvasObject, buttons ...fyne.CanvasObject) fyne.CanvasObject {
	return Panel(CautionTint, Row(10, Icon(theme.WarningIcon(), Caution), Grow(content), Row(8, buttons...)))
}

func Icon(icon fyne.Resource, tone Tone) *widget.Icon {
	return widget.NewIcon(theme.NewColoredResource(icon, tone))
}

// Fyne would decode a resource again at each refresh.
var logo = sync.OnceValue(func() image.Image {
	decoded, _ := png.Decode(bytes.NewReader(assets.Icon)) // It is built in.
	return decoded
})

func Logo() *canvas.Image {
	picture := canvas.NewImageFromImage(logo())
	picture.FillMode = canvas.ImageFillContain
	picture.SetMinSize(fyne.NewSquareSize(64))
	return picture
}

// ringGap is how far a button's ring stands off from it.
const ringGap = 3

// newRing returns the mark of the control that has the focus, hidden.
func newRing(radius float32) *shape {
	ring := newShape(&shape{edge: Accent, width: 2, radius: radius})
	ring.Hidden = true
	return ring
}

// A ringRenderer draws a shape around a control, a gap away from its edge.
type ringRenderer struct {
	fyne.WidgetRenderer
	ring *shape
	gap  float32
}

func (r ringRenderer) Layout(size fyne.Size) {
	r.WidgetRenderer.Layout(size)
	r.ring.Move(fyne.NewSquareOffsetPos(-r.gap))
	r.ring.Resize(size.AddWidthHeight(2*r.gap, 2*r.gap))
}

func (r ringRenderer) MinSize() fyne.Size { return r.WidgetRenderer.MinSize().AddWidthHeight(10, 0) }

func (r ringRenderer) Objects() []fyne.CanvasObject {
	return append(slices.Clip(r.WidgetRenderer.Objects()), r.ring)
}

func (r ringRenderer) Refresh() {
	r.WidgetRenderer.Refresh()
	r.ring.Refresh()
}

// A Bar is a value that held from From to To, which are shares of a chart's width.
type Bar struct {
	From, To, Value float64
	// Hatched sets it apart from the others by its pattern.
	Hatched bool
}

// A Chart shows values over time under a dashed line, which is their limit. A value may cross it.
type Chart struct {
	widget.BaseWidget
	height float32
	bars   []Bar
	limit  float64
	tone   Tone
}

func NewChart(height float32) *Chart {
	c := &Chart{height: height, tone: Accent}
	c.ExtendBaseWidget(c)
	return c
}

func (c *Chart) Set(bars []Bar, limit float64, tone Tone) {
	if !slices.Equal(bars, c.bars) || limit != c.limit || tone != c.tone {
		c.bars, c.limit, c.tone = bars, limit, tone
		c.Refresh()
	}
}

func (c *Chart) CreateRenderer() fyne.WidgetRenderer {
	raster := canvas.NewRaster(c.draw)
	raster.SetMinSize(fyne.NewSize(40, c.height))
	return widget.NewSimpleRenderer(raster)
}

func (c *Chart) draw(width, height int) image.Image {
	picture := image.NewNRGBA(image.Rect(0, 0, width, height))
	fill := func(x0, y0, x1, y1 int, with color.Color) {
		draw.Draw(picture, image.Rect(x0, y0, x1, y1), image.NewUniform(with), image.Point{}, draw.Src)
	}
	// A stroke is a pixel on an ordinary screen, and more on a dense one.
	stroke := max(1, int(math.Round(float64(height)/float64(c.height))))
	top := max(c.limit, math.SmallestNonzeroFloat64)
	for _, bar := range c.bars {
		top = max(top, bar.Value)
	}
	level := func(value float64) int { return height - int(math.Round(max(value, 0)/top*float64(height-stroke))) }

	fill(0, 0, width, height, theme.Color(Inset))
	ink, quiet := theme.Color(c.tone), theme.Color(Quiet)
	for _, bar := range c.bars {
		// However short or low it was, a bar shows.
		left := min(int(math.Round(bar.From*float64(width))), width-1)
		right, y := max(left+1, int(math.Round(bar.To*float64(width)))), min(level(bar.Value), height-stroke)
		if !bar.Hatched {
			fill(left, y, right, height, ink)
			continue
		}
		for x := left; x < right; x++ {
			for row := y; row < height; row++ {
				if row < y+stroke || (x+row)/stroke%4 == 0 {
					picture.Set(x, row, quiet)
				}
			}
		}
	}
	for x, y := 0, level(c.limit)-stroke; x < width; x += 7 * stroke {
		fill(x, y, x+4*stroke, y+stroke, theme.Color(Plain))
	}
	return picture
}
