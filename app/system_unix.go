//go:build unix

package app

import "syscall"

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// allowForeground has nothing to do where a window may ask to come forward by itself.
func allowForeground() {}
