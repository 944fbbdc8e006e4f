package link

import (
	"debug/pe"
	"errors"
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"

	"nbferry/notebook/disk"
)

var (
	resumeProcess  = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")
	isProcessInJob = windows.NewLazySystemDLL("kernel32.dll").NewProc("IsProcessInJob")
)

// A job holds a program and all that it starts, even once their parents have gone. Windows ends them if this process dies.
type job windows.Handle

// startTree starts a command, and returns what ends it with all that it has started.
func startTree(cmd *exec.Cmd) (kill func(), _ error) {
	handle, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	j := job(handle)
	// It must be in the job before it can start another.
	cmd.SysProcAttr.CreationFlags |= windows.CREATE_SUSPENDED
	if err = j.setLimits(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, windows.CloseHandle(handle))
	}
	kill = func() {
		_ = cmd.Process.Kill() // It may have ended.
		j.end()
	}
	if unusable := cmd.Process.WithHandle(func(process uintptr) { err = j.resumeInside(process) }); unusable != nil || err != nil {
		kill()
		_ = cmd.Wait() // It was killed.
		return nil, errors.Join(unusable, err)
	}
	return kill, nil
}

func (j job) resumeInside(process uintptr) error {
	if err := windows.AssignProcessToJobObject(windows.Handle(j), windows.Handle(process)); err != nil {
		return err
	}
	if status, _, _ := resumeProcess.Call(process); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

func (j job) setLimits(flags uint32) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = flags
	_, err := windows.SetInformationJobObject(windows.Handle(j), windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return err
}

// end spares the programs that have windows. A browser that was opened for a sign-in may by now hold the user's notebook.
func (j job) end() {
	// One may start another before it has been ended.
	seen, spared := map[uintptr]bool{}, false
	for fresh := true; fresh; {
		fresh = false
		for _, id := range j.members() {
			if seen[id] {
				continue
			}
			seen[id], fresh = true, true
			process, err := windows.OpenProcess(windows.PROCESS_TERMINATE|windows.PROCESS_QUERY_INFORMATION, false, uint32(id))
			if err != nil {
				continue // It has ended.
			}
			if hasWindows(process) {
				spared = true
			} else if j.holds(process) {
				_ = windows.TerminateProcess(process, 1)
			}
			_ = windows.CloseHandle(process)
		}
	}
	if spared {
		_ = j.setLimits(0)
	}
	_ = windows.CloseHandle(windows.Handle(j))
}

// members gives as many of the ids as fit, which is more than a browser has.
func (j job) members() []uintptr {
	var list struct {
		assigned, listed uint32
		ids              [1024]uintptr
	}
	_ = windows.QueryInformationJobObject(windows.Handle(j), windows.JobObjectBasicProcessIdList, uintptr(unsafe.Pointer(&list)), uint32(unsafe.Sizeof(list)), nil)
	return list.ids[:list.listed]
}

// holds guards against an id that has passed to another process.
func (j job) holds(process windows.Handle) bool {
	var inside int32
	_, _, _ = isProcessInJob.Call(uintptr(process), uintptr(j), uintptr(unsafe.Pointer(&inside)))
	return inside != 0
}

// hasWindows goes by the kind of program that its file says it is.
func hasWindows(process windows.Handle) bool {
	name, size := make([]uint16, windows.MAX_LONG_PATH), uint32(windows.MAX_LONG_PATH)
	if windows.QueryFullProcessImageName(process, 0, &name[0], &size) != nil {
		return false
	}
	file, err := disk.Open(windows.UTF16ToString(name))
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	program, err := pe.NewFile(file)
	if err != nil {
		return false
	}
	switch header := program.OptionalHeader.(type) {
	case *pe.OptionalHeader32:
		return header.Subsystem == pe.IMAGE_SUBSYSTEM_WINDOWS_GUI
	case *pe.OptionalHeader64:
		return header.Subsystem == pe.IMAGE_SUBSYSTEM_WINDOWS_GUI
	}
	return false
}
