package tray

import (
	"bytes"
	"image"
	"image/png"
	"testing"

	"fyne.io/fyne/v2"
	"github.com/stretchr/testify/require"
)

func TestTheMenuBarsIconsDifferByShapeAlone(t *testing.T) {
	const side = 32
	var earlier [][]bool
	for _, icon := range []fyne.Resource{idleIcon, runningIcon, attentionIcon} {
		data, err := templateOf(icon)
		require.NoError(t, err)
		picture, err := png.Decode(bytes.NewReader(data))
		require.NoError(t, err)
		require.Equal(t, image.Rect(0, 0, side, side), picture.Bounds())
		var shape []bool
		for i := range side * side {
			r, g, b, alpha := picture.At(i%side, i/side).RGBA()
			require.Zero(t, r+g+b, "%s has a colour, which a Mac would not show", icon.Name())
			shape = append(shape, alpha > 0x8000)
		}
		for _, other := range earlier {
			different := 0
			for i := range shape {
				if shape[i] != other[i] {
					different++
				}
			}
			require.Greater(t, different, len(shape)/8, icon.Name())
		}
		earlier = append(earlier, shape)
	}
}
