package ui

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
)

// Drawer puts content under a body, as tall as it needs up to a share of the height. Beyond that it scrolls.
// Call Arrange after the content has changed.
func Drawer(body fyne.CanvasObject, content *fyne.Container, share float32) *fyne.Container {
	return container.New(drawer{share}, body, container.NewVScroll(content))
}

type drawer struct{ share float32 }

func (d drawer) Layout(objects []fyne.CanvasObject, size fyne.Size) {
	if hasNoWidth(size) {
		return
	}
	body, scroll := objects[0], objects[1].(*container.Scroll)
	height := min(fit(scroll.Content, size.Width), d.share*size.Height)
	body.Resize(size.SubtractWidthHeight(0, height))
	scroll.Move(fyne.NewPos(0, size.Height-height))
	scroll.Resize(fyne.NewSize(size.Width, height))
}

func (drawer) MinSize(objects []fyne.CanvasObject) fyne.Size {
	return objects[0].MinSize().Max(objects[1].MinSize())
}
