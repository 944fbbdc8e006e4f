package ui

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"
)

// LinkMargin is the room at each side of a link's words.
const LinkMargin = 7

// Link draws a new button as plain coloured words, for what matters less than the button beside it.
func (b *Button) Link() *Button {
	b.link = true
	return b.Flat()
}

// NewMoreButton returns the one that opens a menu of the rest.
func NewMoreButton(tapped func()) *Button {
	return NewIconButton("⋯", theme.MoreHorizontalIcon(), tapped)
}

// A linkRenderer restyles the label of Fyne's button, which is always bold and in the colour of text.
type linkRenderer struct{ ringRenderer }

func (r linkRenderer) restyle() {
	for _, object := range r.Objects() {
		if label, isLabel := object.(*widget.RichText); isLabel {
			if style := &label.Segments[0].(*widget.TextSegment).Style; style.TextStyle.Bold || style.ColorName == Plain {
				style.TextStyle.Bold, style.ColorName = false, Accent
				label.Refresh()
			}
		}
	}
}

func (r linkRenderer) MinSize() fyne.Size {
	r.restyle()
	return r.WidgetRenderer.MinSize().SubtractWidthHeight(0, 6)
}

func (r linkRenderer) Refresh() {
	r.ringRenderer.Refresh()
	r.restyle()
}
