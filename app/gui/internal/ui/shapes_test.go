package ui

import (
	"image/color"
	"strings"
	"testing"

	"fyne.io/fyne/v2/test"
	"fyne.io/fyne/v2/theme"
	"github.com/stretchr/testify/require"
)

func TestAChartKeepsItsShapeWithoutColour(t *testing.T) {
	test.NewTempApp(t).Settings().SetTheme(Theme{})
	drawn := func(limit float64, bars ...Bar) string {
		chart := NewChart(5)
		chart.Set(bars, limit, Accent)
		picture := chart.draw(12, 5)
		var text strings.Builder
		for y := range 5 {
			text.WriteString("\n")
			for x := range 12 {
				for tone, mark := range map[Tone]string{Inset: ".", Accent: "#", Quiet: "/", Plain: "-"} {
					if picture.At(x, y) == color.NRGBAModel.Convert(theme.Color(tone)) {
						text.WriteString(mark)
					}
				}
			}
		}
		return text.String()
	}
	require.Equal(t, `
----...----.
////....#...
../.....#...
./..#####...
/...########`, drawn(4, Bar{0, 1. / 3, 4, true}, Bar{1. / 3, 2. / 3, 2, false}, Bar{2. / 3, 0.67, 4, false}, Bar{0.67, 1, 0, false}),
		"set-up is hatched, and neither a short peak nor a rest is lost")
	require.Equal(t, `
............
......######
----..#----#
......######
......######`, drawn(1, Bar{0.5, 1, 2, false}), "the limit moves down for a value above it")
}
