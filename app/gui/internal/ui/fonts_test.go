package ui

import (
	"image"
	"testing"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/software"
	"fyne.io/fyne/v2/test"
	"github.com/stretchr/testify/assert"
	"golang.org/x/text/unicode/norm"
)

// Boxes, or blanks, would look the same for any two words of one length.
func TestNamesInOtherScriptsAreDrawn(t *testing.T) {
	if testing.Short() {
		t.Skip("needs the test desktop's fonts")
	}
	test.NewTempApp(t)
	for style, text := range map[string]func(string) fyne.CanvasObject{
		"body":   func(s string) fyne.CanvasObject { return Body(s).NoWrap() },
		"bold":   func(s string) fyne.CanvasObject { return Strong(s).NoWrap() },
		"code":   func(s string) fyne.CanvasObject { return Code(s).NoWrap() },
		"button": func(s string) fyne.CanvasObject { return NewButton(s, nil, func() {}) },
	} {
		draw := func(words string) image.Image { return software.Render(text(words), Theme{}) }
		for _, pair := range [][2]string{{"논문", "자료"}, {"论文", "数据"}, {"論文", "數據"}, {"データ", "ノート"}, {"Диплом", "Данные"}} {
			assert.False(t, assert.ObjectsAreEqual(draw(pair[0]), draw(pair[1])), "as %s, %q look the same", style, pair)
		}
		assert.True(t, assert.ObjectsAreEqual(draw("한글 é"), draw(norm.NFD.String("한글 é"))), "as %s, a Mac's spelling differs", style)
		assert.True(t, assert.ObjectsAreEqual(draw("\U0010fff0"), draw("\U0010fff1")), "as %s, two characters that no font has differ", style)
	}
}
