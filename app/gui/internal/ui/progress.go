package ui

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"
)

const progressHeight = 4

// Progress is a thin bar that keeps its room while it is off, so that nothing moves as it comes and goes.
type Progress struct {
	*fyne.Container
	track, bar *shape
	fraction   float64
}

func NewProgress() *Progress {
	p := &Progress{track: newShape(&shape{fill: theme.ColorNameSeparator, radius: 2}), bar: newShape(&shape{fill: Accent, radius: 2})}
	p.Container = container.New(progressLayout{p}, p.track, p.bar)
	p.Set(false, 0)
	return p
}

// Set takes a fraction between 0 and 1.
func (p *Progress) Set(on bool, fraction float64) {
	if on != p.bar.Visible() || fraction != p.fraction {
		p.fraction = fraction
		SetVisible(p.track, on)
		SetVisible(p.bar, on)
		Arrange(p.Container)
	}
}

type progressLayout struct{ *Progress }

func (l progressLayout) Layout(_ []fyne.CanvasObject, size fyne.Size) {
	l.track.Resize(size)
	l.bar.Resize(fyne.NewSize(size.Width*float32(min(1, l.fraction)), size.Height))
}

func (progressLayout) MinSize([]fyne.CanvasObject) fyne.Size { return fyne.NewSize(0, progressHeight) }
