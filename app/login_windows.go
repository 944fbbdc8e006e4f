package app

import (
	"errors"
	"strings"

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

func loginLine() string {
	line, _ := registryText(registry.CURRENT_USER, runKey, settings.Product().Name)
	return line
}

func hasLoginEntry(command []string) bool {
	return strings.EqualFold(loginLine(), windows.ComposeCommandLine(command)) && !switchedOff()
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
	return errors.Join(setLoginLine(command), deleteRegistryValue(approvalKey, settings.Product().Name))
}

func setLoginLine(command []string) error {
	return setRegistryText(runKey, settings.Product().Name, windows.ComposeCommandLine(command))
}

func removeLoginEntry() error {
	return errors.Join(deleteRegistryValue(runKey, settings.Product().Name), deleteRegistryValue(approvalKey, settings.Product().Name))
}

// moveLoginEntry has an entry start program. An older copy from the zip file would otherwise be the open window at each login.
func moveLoginEntry(program string) error {
	command, err := windows.DecomposeCommandLine(loginLine())
	if err != nil || len(command) == 0 {
		return err
	}
	command[0] = program
	return setLoginLine(command)
}

func removeLoginEntryOf(program string) error {
	command, err := windows.DecomposeCommandLine(loginLine())
	if err != nil || len(command) == 0 || !strings.EqualFold(command[0], program) {
		return err
	}
	return removeLoginEntry()
}
