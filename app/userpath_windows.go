package app

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"nbferry/app/internal/i18n"
)

// Tests move this key, so as to leave the user's own PATH alone.
var environmentKey = "Environment"

// longestVariable is the most that Windows takes, in UTF-16 units.
const longestVariable = 32766

// addToPath appends folder to the user's PATH, unless that has it in some spelling.
func addToPath(folder string) error {
	return editPath(func(path string) string {
		isFolder := func(entry string) bool {
			expanded, _ := registry.ExpandString(entry)
			return strings.EqualFold(filepath.Clean(expanded), folder)
		}
		switch {
		case slices.ContainsFunc(filepath.SplitList(path), isFolder):
			return path
		case path == "":
			return pathEntry(folder)
		case strings.HasSuffix(path, ";"):
			return path + pathEntry(folder) + ";"
		}
		return path + ";" + pathEntry(folder)
	})
}

// removeFromPath takes out what addToPath wrote, and no spelling of the user's own.
func removeFromPath(folder string) error {
	return editPath(func(path string) string {
		rest := strings.Replace(";"+path+";", ";"+pathEntry(folder)+";", ";", 1)
		return strings.TrimSuffix(rest[1:], ";")
	})
}

func pathEntry(folder string) string {
	if strings.Contains(folder, ";") {
		return `"` + folder + `"`
	}
	return folder
}

// editPath keeps the value's type, which decides whether its %VARIABLES% are expanded.
func editPath(edit func(path string) string) error {
	key, _, err := registry.CreateKey(registry.CURRENT_USER, environmentKey, registry.QUERY_VALUE|registry.SET_VALUE)
	if err != nil {
		return fmt.Errorf("PATH: %w", err)
	}
	defer key.Close()
	before, kind, err := key.GetStringValue("Path")
	if unlessMissing(err) != nil {
		return fmt.Errorf("PATH: %w", err)
	}
	switch after := edit(before); {
	case after == before:
		return nil
	case len(after) > len(before) && len(utf16.Encode([]rune(after))) > longestVariable:
		return errors.New(i18n.Text("installer.path-full"))
	case after == "":
		err = key.DeleteValue("Path")
	case kind == registry.SZ:
		err = key.SetStringValue("Path", after)
	default:
		err = key.SetExpandStringValue("Path", after)
	}
	if err != nil {
		return fmt.Errorf("PATH: %w", err)
	}
	announceEnvironment()
	return nil
}

// announceEnvironment has Explorer read the variables again, so that the next terminal has them.
func announceEnvironment() {
	const allWindows, settingChange, unlessHung, milliseconds = 0xffff, 0x1a, 2, 2000
	_, _, _ = windows.NewLazySystemDLL("user32.dll").NewProc("SendMessageTimeoutW").Call(
		allWindows, settingChange, 0, uintptr(unsafe.Pointer(windows.StringToUTF16Ptr("Environment"))), unlessHung, milliseconds, 0)
}
