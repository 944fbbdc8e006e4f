package app

import (
	"errors"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"nbferry/app/internal/settings"
)

// Tests move these keys, so as to leave the user's own entry alone.
var (
	runKey = `Software\Microsoft\Windows\CurrentVersion\Run`
	// approvalKey is where Task Manager notes an entry that the user has disabled, by an odd first byte.
	approvalKey = `Software\Microsoft\Windows\CurrentVersion\Explorer\StartupApproved\Run`
)

func hasLoginEntry(command []string) bool {
	run, err := registry.OpenKey(registry.CURRENT_USER, runKey, registry.QUERY_VALUE)
	if err != nil {
		return false
	}
	defer run.Close()
	line, _, _ := run.GetStringValue(settings.Product().Name)
	return line == windows.ComposeCommandLine(command) && !switchedOff()
}

func switchedOff() bool {
	approvals, err := registry.OpenKey(registry.CURRENT_USER, approvalKey, registry.QUERY_VALUE)
	if err != nil {
		return false
	}
	defer approvals.Close()
	state, _, _ := approvals.GetBinaryValue(settings.Product().Name)
	return len(state) > 0 && state[0]%2 == 1
}

func addLoginEntry(command []string) error {
	run, _, err := registry.CreateKey(registry.CURRENT_USER, runKey, registry.SET_VALUE)
	if err != nil {
		return err
	}
	defer run.Close()
	return errors.Join(run.SetStringValue(settings.Product().Name, windows.ComposeCommandLine(command)), removeFrom(approvalKey))
}

func removeLoginEntry() error { return errors.Join(removeFrom(runKey), removeFrom(approvalKey)) }

func removeFrom(path string) error {
	key, err := registry.OpenKey(registry.CURRENT_USER, path, registry.SET_VALUE)
	if err == nil {
		defer key.Close()
		err = key.DeleteValue(settings.Product().Name)
	}
	if errors.Is(err, registry.ErrNotExist) {
		return nil
	}
	return err
}
