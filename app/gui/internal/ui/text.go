package ui

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"
	"golang.org/x/text/unicode/norm"
)

// Text is plain text with no margin of its own. It wraps, never reads markup,
// and takes no room while it is empty.
type Text struct {
	widget.BaseWidget
	rich    *widget.RichText
	segment *widget.TextSegment
}

// Composed joins letters to their accents, and Korean letters into syllables. A Mac's file names can have them apart, and few fonts draw those.
func Composed(text string) string { return norm.NFC.String(text) }

func Body(text string) *Text { return newText(text, theme.SizeNameText, fyne.TextStyle{}) }

func Strong(text string) *Text { return newText(text, theme.SizeNameText, fyne.TextStyle{Bold: true}) }

// Small is a quiet remark.
func Small(text string) *Text {
	return newText(text, theme.SizeNameCaptionText, fyne.TextStyle{}).Coloured(Quiet)
}

// Title heads a page or a dialog.
func Title(text string) *Text {
	return newText(text, theme.SizeNameSubHeadingText, fyne.TextStyle{Bold: true})
}

// Headline is the largest text.
func Headline(text string) *Text {
	return newText(text, theme.SizeNameHeadingText, fyne.TextStyle{Bold: true})
}

// Code is a program's own output, in a fixed-width font.
func Code(text string) *Text {
	return newText(text, codeSize, fyne.TextStyle{Monospace: true})
}

func newText(text string, size fyne.ThemeSizeName, style fyne.TextStyle) *Text {
	t := &Text{segment: &widget.TextSegment{Text: Composed(text), Style: widget.RichTextStyle{
		ColorName: Plain, SizeName: size, TextStyle: style, Inline: true,
	}}}
	t.rich = widget.NewRichText(t.segment)
	t.rich.Wrapping = fyne.TextWrapWord
	t.Hidden = text == ""
	t.ExtendBaseWidget(t)
	return t
}

func (t *Text) Coloured(tone Tone) *Text {
	if t.segment.Style.ColorName != tone {
		t.segment.Style.ColorName = tone
		t.Refresh()
	}
	return t
}

// NoWrap keeps a new text on one line at its full width. It suits only the app's own short words.
func (t *Text) NoWrap() *Text {
	t.rich.Wrapping = fyne.TextWrapOff
	return t
}

// Truncated keeps a new text on one line, cut with an ellipsis where there is no room.
func (t *Text) Truncated() *Text {
	t.rich.Truncation = fyne.TextTruncateEllipsis
	return t.NoWrap()
}

// Centred centres the lines of a new text.
func (t *Text) Centred() *Text {
	t.segment.Style.Alignment = fyne.TextAlignCenter
	return t
}

func (t *Text) Set(text string) {
	if text = Composed(text); t.segment.Text == text {
		return
	}
	t.segment.Text = text
	SetVisible(t, text != "")
	t.Refresh()
}

func (t *Text) String() string { return t.segment.Text }

func (t *Text) CreateRenderer() fyne.WidgetRenderer {
	return textRenderer{widget.NewSimpleRenderer(t.rich), t.rich}
}

// textRenderer cancels the margin that Fyne puts around all text.
type textRenderer struct {
	fyne.WidgetRenderer
	rich *widget.RichText
}

func (r textRenderer) Layout(size fyne.Size) {
	margin := theme.InnerPadding()
	r.rich.Move(fyne.NewSquareOffsetPos(-margin))
	r.rich.Resize(size.AddWidthHeight(2*margin, 2*margin))
}

func (r textRenderer) MinSize() fyne.Size {
	return r.rich.MinSize().Subtract(fyne.NewSquareSize(2 * theme.InnerPadding()))
}
