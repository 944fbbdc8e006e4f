package ui

import (
	"image"
	"image/color"
	"image/draw"
	"math"
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"
)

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

// NewChart returns an empty chart of that height.
func NewChart(height float32) *Chart {
	c := &Chart{height: height, tone: Accent}
	c.ExtendBaseWidget(c)
	return c
}

// Set changes what the chart shows.
func (c *Chart) Set(bars []Bar, limit float64, tone Tone) {
	if !slices.Equal(bars, c.bars) || limit != c.limit || tone != c.tone {
		c.bars, c.limit, c.tone = bars, limit, tone
		c.Refresh()
	}
}

// CreateRenderer implements fyne.Widget.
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
