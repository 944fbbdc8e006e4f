package app

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/profileio"
)

const (
	classesKey = `Software\Classes\`
	commandKey = `\shell\open\command`
	// progID names nbferry's way of opening a file.
	progID = "nbferry.profile"
)

// RegisterFileType has a double click on a class's file start this program, for a copy from the zip file, which no installer has registered.
// A copy that is temporary, or that has a home of its own, leaves that alone.
func (a *App) RegisterFileType() {
	program, err := os.Executable()
	if err != nil || isTemporary(program) || os.Getenv(homeVariable) != "" {
		return
	}
	if err := registerFileType(profileio.Extension, progID, program); err != nil {
		a.log.Warn("the file type could not be registered", "error", err)
	}
}

// registerFileType only joins "Open with" where another program has the extension. The user's own choice is kept elsewhere, and always wins.
func registerFileType(extension, id, program string) error {
	values := []struct{ key, name, text string }{
		{id, "", i18n.Text("class.file-type")},
		{id + `\DefaultIcon`, "", program + ",0"},
		{id + commandKey, "", openCommand(program)},
		{extension + `\OpenWithProgids`, id, ""},
		{extension, "", id},
	}
	own, _ := registryText(registry.CURRENT_USER, classesKey+extension, "")
	if everyones, _ := registryText(registry.LOCAL_MACHINE, classesKey+extension, ""); own != "" || everyones != "" {
		values = values[:len(values)-1]
	}
	var changed bool
	for _, v := range values {
		if text, err := registryText(registry.CURRENT_USER, classesKey+v.key, v.name); err == nil && text == v.text {
			continue
		}
		if err := setRegistryText(classesKey+v.key, v.name, v.text); err != nil {
			return err
		}
		changed = true
	}
	if changed {
		announceFileTypes()
	}
	return nil
}

// unregisterFileType leaves a type that leads to another copy, and all that other programs have put under the extension.
func unregisterFileType(extension, id, program string) error {
	if command, _ := registryText(registry.CURRENT_USER, classesKey+id+commandKey, ""); !strings.EqualFold(command, openCommand(program)) {
		return nil
	}
	defer announceFileTypes()
	extension = classesKey + extension
	err := deleteRegistryValue(extension+`\OpenWithProgids`, id)
	if owner, _ := registryText(registry.CURRENT_USER, extension, ""); owner == id {
		err = errors.Join(err, deleteRegistryValue(extension, ""))
	}
	for _, key := range []string{commandKey, `\shell\open`, `\shell`, `\DefaultIcon`, ""} {
		err = errors.Join(err, unlessMissing(registry.DeleteKey(registry.CURRENT_USER, classesKey+id+key)))
	}
	return errors.Join(err, deleteEmptyRegistryKey(extension+`\OpenWithProgids`), deleteEmptyRegistryKey(extension))
}

func openCommand(program string) string { return `"` + program + `" -- "%1"` }

func announceFileTypes() {
	const associationsChanged = 0x08000000
	_, _, _ = windows.NewLazySystemDLL("shell32.dll").NewProc("SHChangeNotify").Call(associationsChanged, 0, 0, 0)
}
