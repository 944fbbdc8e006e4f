package terminal

import (
	"io"
	"os"

	"golang.org/x/sys/windows"
)

// obeyEscapes has a console act on the sequences that move its cursor, which it would otherwise print.
func obeyEscapes(screen io.Writer) (undo func()) {
	var before uint32
	file, ok := screen.(*os.File)
	if !ok || windows.GetConsoleMode(windows.Handle(file.Fd()), &before) != nil {
		return func() {}
	}
	set := func(mode uint32) { _ = windows.SetConsoleMode(windows.Handle(file.Fd()), mode) }
	set(before | windows.ENABLE_PROCESSED_OUTPUT | windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING | windows.DISABLE_NEWLINE_AUTO_RETURN)
	return func() { set(before) }
}
