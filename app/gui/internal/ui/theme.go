// Package ui owns how the window is drawn and how it takes the keyboard: the
// theme, the layouts and a few widgets. It knows nothing of sessions or settings.
package ui

import (
	"image/color"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"golang.org/x/image/font/gofont/gomono"
)

// A Tone is a colour of the theme, named for what it means.
type Tone = fyne.ThemeColorName

// The tones of text and marks.
const (
	Plain   Tone = theme.ColorNameForeground
	Quiet   Tone = "quiet"
	Accent  Tone = theme.ColorNamePrimary
	Good    Tone = theme.ColorNameSuccess
	Caution Tone = theme.ColorNameWarning
	Bad     Tone = theme.ColorNameError
)

// The tones of a Panel.
const (
	Surface     Tone = "surface"
	Inset       Tone = "inset"
	AccentTint  Tone = "accentTint"
	CautionTint Tone = "cautionTint"
	BadTint     Tone = "badTint"
	scrim       Tone = "scrim"
)

// shades are one colour's two values, as 0xRRGGBBAA.
type shades struct{ light, dark uint32 }

var palette = map[Tone]shades{
	Plain:       {0x16242dff, 0xe8eff3ff},
	Quiet:       {0x566873ff, 0x9fb1bcff},
	Accent:      {0x0a6a8aff, 0x5cc6e4ff},
	Good:        {0x17753fff, 0x5fd08fff},
	Caution:     {0x8f5400ff, 0xf2b95cff},
	Bad:         {0xb92d1cff, 0xff9384ff},
	Surface:     {0xffffffff, 0x1c272fff},
	Inset:       {0xf0f4f6ff, 0x11191fff},
	AccentTint:  {0xe0f0f6ff, 0x15333fff},
	CautionTint: {0xfff3dcff, 0x382d18ff},
	BadTint:     {0xfdedeaff, 0x3a2323ff},
	scrim:       {0x0b161c80, 0x000000a0},

	theme.ColorNameBackground:          {0xeef3f6ff, 0x10181eff},
	theme.ColorNameButton:              {0xdfe8edff, 0x2e3e49ff},
	theme.ColorNameDisabled:            {0x8797a1ff, 0x71838eff},
	theme.ColorNameDisabledButton:      {0xe9eef1ff, 0x232f38ff},
	theme.ColorNameFocus:               {0x0a6a8a24, 0x5cc6e430},
	theme.ColorNameForegroundOnError:   {0xffffffff, 0x2b0a05ff},
	theme.ColorNameForegroundOnPrimary: {0xffffffff, 0x06222cff},
	theme.ColorNameHyperlink:           {0x0a6a8aff, 0x5cc6e4ff},
	theme.ColorNameInputBackground:     {0xf7fafbff, 0x131d24ff},
	theme.ColorNameInputBorder:         {0x7b8e9aff, 0x677d8bff},
	theme.ColorNameMenuBackground:      {0xffffffff, 0x26343eff},
	theme.ColorNameOverlayBackground:   {0xffffffff, 0x26343eff},
	theme.ColorNamePlaceHolder:         {0x62737dff, 0x8193a0ff},
	theme.ColorNameScrollBar:           {0x16242d70, 0xe8eff360},
	theme.ColorNameSelection:           {0x0a6a8a40, 0x5cc6e450},
	theme.ColorNameSeparator:           {0xd5dfe5ff, 0x33434eff},
	theme.ColorNameShadow:              {0x0b161c28, 0x00000060},
}

const codeSize fyne.ThemeSizeName = "code"

const inputRadius = 7

var sizes = map[fyne.ThemeSizeName]float32{
	codeSize:                      13,
	theme.SizeNameCaptionText:     12.5,
	theme.SizeNameHeadingText:     22,
	theme.SizeNameSubHeadingText:  17,
	theme.SizeNameInnerPadding:    7,
	theme.SizeNameInlineIcon:      18,
	theme.SizeNameInputRadius:     inputRadius,
	theme.SizeNameLineSpacing:     3,
	theme.SizeNameScrollBarSmall:  5,
	theme.SizeNameSelectionRadius: 5,
}

// Theme is nbferry's own, light or dark as the desktop is.
type Theme struct{}

func (Theme) Color(name fyne.ThemeColorName, variant fyne.ThemeVariant) color.Color {
	pair, ours := palette[name]
	if !ours {
		if variant != theme.VariantDark {
			variant = theme.VariantLight
		}
		return theme.DefaultTheme().Color(name, variant)
	}
	c := pair.light
	if variant == theme.VariantDark {
		c = pair.dark
	}
	return color.NRGBA{R: uint8(c >> 24), G: uint8(c >> 16), B: uint8(c >> 8), A: uint8(c)}
}

func (Theme) Size(name fyne.ThemeSizeName) float32 {
	if size, ours := sizes[name]; ours {
		return size
	}
	return theme.DefaultTheme().Size(name)
}

// Fyne cuts the underscores off its own fixed-width font at small sizes.
var fixedWidth = fyne.NewStaticResource("Go-Mono.ttf", gomono.TTF)

func (Theme) Font(style fyne.TextStyle) fyne.Resource {
	if style.Monospace {
		return fixedWidth
	}
	return theme.DefaultTheme().Font(style)
}

func (Theme) Icon(name fyne.ThemeIconName) fyne.Resource { return theme.DefaultTheme().Icon(name) }
