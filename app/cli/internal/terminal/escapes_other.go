//go:build !windows

package terminal

import "io"

// obeyEscapes has nothing to do where every terminal does.
func obeyEscapes(io.Writer) (undo func()) { return func() {} }
