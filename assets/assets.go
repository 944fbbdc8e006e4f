// Package assets holds the files that are built into the programs.
package assets

import "embed"

// Translations holds translations/AREA.LANGUAGE.toml, in go-i18n's format.
//
//go:embed translations/*.toml
var Translations embed.FS

// Sites holds sites/NAME.toml for each preset, and in sites/shared what several have in common.
//
//go:embed sites
var Sites embed.FS
