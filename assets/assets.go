// Package assets holds the files that are built into the programs.
package assets

import (
	"embed"
	"sync"

	"github.com/pelletier/go-toml/v2"
)

// Translations holds translations/AREA.LANGUAGE.toml, in go-i18n's format.
//
//go:embed translations/*.toml
var Translations embed.FS

// Sites holds sites/NAME.toml for each preset, and in sites/shared what several have in common.
//
//go:embed sites
var Sites embed.FS

// Starters holds sizes/NAME.toml and kits/NAME.toml, which the profile editor offers.
//
//go:embed sizes kits
var Starters embed.FS

// Trays take only PNG, so each drawing is kept in both forms.
//go:generate rsvg-convert -w 256 -o icons/nbferry.png icons/nbferry.svg
//go:generate rsvg-convert -w 64 -o icons/idle.png icons/nbferry.svg
//go:generate rsvg-convert -w 64 -o icons/running.png icons/running.svg
//go:generate rsvg-convert -w 64 -o icons/attention.png icons/attention.svg

// The app's icon and the three states of its tray icon, as PNG.
var (
	//go:embed icons/nbferry.png
	Icon []byte
	//go:embed icons/idle.png
	TrayIdle []byte
	//go:embed icons/running.png
	TrayRunning []byte
	//go:embed icons/attention.png
	TrayAttention []byte
)

//go:embed FyneApp.toml
var fyneApp []byte

// Metadata is what FyneApp.toml says.
type Metadata struct {
	Details     `toml:"Details"`
	LinuxAndBSD MenuEntry
	Migrations  map[string]bool
}

// Details tell the programs from others, and one release from the next.
type Details struct {
	Name, ID string
	// Version is three numbers, which is the only form that every kind of package takes.
	Version string
}

// A MenuEntry describes the app in a desktop's menu.
type MenuEntry struct {
	GenericName, Comment string
	Categories, Keywords []string
}

// Product returns FyneApp.toml as it was when this program was built.
var Product = sync.OnceValue(func() (m Metadata) {
	if err := toml.Unmarshal(fyneApp, &m); err != nil {
		panic("built-in FyneApp.toml: " + err.Error())
	}
	return m
})
