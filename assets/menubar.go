package assets

import "embed"

//go:generate rsvg-convert -w 32 -o icons/menu-bar/idle.png icons/menu-bar/idle.svg
//go:generate rsvg-convert -w 32 -o icons/menu-bar/running.png icons/menu-bar/running.svg
//go:generate rsvg-convert -w 32 -o icons/menu-bar/attention.png icons/menu-bar/attention.svg

// MenuBar holds icons/menu-bar/NAME for each of the tray's icons. They are templates, of which a Mac takes only the shape.
//
//go:embed icons/menu-bar/*.png
var MenuBar embed.FS
