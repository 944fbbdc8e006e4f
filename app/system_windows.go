package app

import (
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A hidden console of its own, rather than none, keeps its children from opening one.
func detached() *syscall.SysProcAttr {
	flags := uint32(windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP)
	if mayLeaveJob() {
		flags |= windows.CREATE_BREAKAWAY_FROM_JOB
	}
	return &syscall.SysProcAttr{CreationFlags: flags}
}

// Some terminals keep their programs in a job object, and end them all on closing.
// Asking to leave a job that forbids it would fail the start.
func mayLeaveJob() bool {
	job := new(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION)
	// The call takes a bare address, so the memory must not move meanwhile.
	var pinner runtime.Pinner
	pinner.Pin(job)
	defer pinner.Unpin()
	err := windows.QueryInformationJobObject(0, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(job)), uint32(unsafe.Sizeof(*job)), nil)
	return err == nil && job.BasicLimitInformation.LimitFlags&windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK != 0
}

// allowForeground lets the first window come forward. Windows grants that only to the program
// that the user has just started, and would merely flash the other's taskbar button.
func allowForeground() {
	const anyProcess = ^uint32(0)
	_, _, _ = windows.NewLazySystemDLL("user32.dll").NewProc("AllowSetForegroundWindow").Call(uintptr(anyProcess))
}
