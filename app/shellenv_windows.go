package app

import "context"

// AdoptShellEnv has nothing to do, as Windows gives a window the same variables as a terminal.
func (*App) AdoptShellEnv(context.Context) {}
