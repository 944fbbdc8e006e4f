// Package docs holds the part of the manual that ships inside the window's program.
package docs

import "embed"

// Shipped has the guide with its pictures, and the reference that it links to.
//
//go:embed guide reference
var Shipped embed.FS
