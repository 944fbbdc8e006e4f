package ui

import (
	"image/color"
	"math"
	"testing"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
)

// luminance and the least ratios are those of WCAG 2, level AA.
func luminance(c color.Color) float64 {
	linear := func(channel uint32) float64 {
		if v := float64(channel) / 0xffff; v > 0.04045 {
			return math.Pow((v+0.055)/1.055, 2.4)
		}
		return float64(channel) / 0xffff / 12.92
	}
	r, g, b, _ := c.RGBA()
	return 0.2126*linear(r) + 0.7152*linear(g) + 0.0722*linear(b)
}

func TestWordsAndEdgesStandOutInLightAndDark(t *testing.T) {
	const text, edge = 4.5, 3
	for _, pair := range []struct {
		inks, grounds []Tone
		least         float64
	}{
		{[]Tone{Plain, Quiet, Accent, Good, Caution, Bad}, []Tone{theme.ColorNameBackground, Surface, Inset, AccentTint, CautionTint, BadTint}, text},
		{[]Tone{Plain}, []Tone{theme.ColorNameButton, theme.ColorNameMenuBackground}, text},
		{[]Tone{Plain, theme.ColorNamePlaceHolder}, []Tone{theme.ColorNameInputBackground}, text},
		{[]Tone{theme.ColorNameForegroundOnPrimary}, []Tone{Accent}, text},
		{[]Tone{theme.ColorNameForegroundOnError}, []Tone{Bad}, text},
		{[]Tone{theme.ColorNameInputBorder}, []Tone{Surface}, edge},
	} {
		for name, variant := range map[string]fyne.ThemeVariant{"light": theme.VariantLight, "dark": theme.VariantDark} {
			for _, ink := range pair.inks {
				for _, ground := range pair.grounds {
					a, b := luminance(Theme{}.Color(ink, variant))+0.05, luminance(Theme{}.Color(ground, variant))+0.05
					if ratio := max(a, b) / min(a, b); ratio < pair.least {
						t.Errorf("%s on %s in %s has a contrast of %.2f", ink, ground, name, ratio)
					}
				}
			}
		}
	}
}
