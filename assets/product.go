package assets

import (
	_ "embed"
	"sync"

	"github.com/pelletier/go-toml/v2"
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
