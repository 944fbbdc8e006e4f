//go:build !ci

package main

import "github.com/go-gl/glfw/v3.3/glfw"

// On a Mac, GLFW would move into the bundle's Resources, and a file or home folder on the command line would be looked for there.
func init() { glfw.InitHint(glfw.CocoaChdirResources, glfw.False) }
