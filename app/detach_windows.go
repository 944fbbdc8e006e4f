package app

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// A hidden console of its own, rather than none, keeps its children from opening one.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}
