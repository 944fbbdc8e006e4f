package app

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/profileio"
)

const (
	classesKey = `Software\Classes\`
	// progID names nbferry's way of opening a file.
	progID = "nbferry.profile"
)

// RegisterFileType has a double click on a class's file start this program, as a zip file has no installer to do so.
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
		{id + `\shell\open\command`, "", `"` + program + `" -- "%1"`},
		{extension + `\OpenWithProgids`, id, ""},
		{extension, "", id},
	}
	if owner, _ := registryText(registry.CLASSES_ROOT, extension, ""); owner != "" {
		values = values[:len(values)-1]
	}
	var changed bool
	for _, v := range values {
		if text, err := registryText(registry.CURRENT_USER, classesKey+v.key, v.name); err == nil && text == v.text {
			continue
		}
		key, _, err := registry.CreateKey(registry.CURRENT_USER, classesKey+v.key, registry.SET_VALUE)
		if err == nil {
			err = errors.Join(key.SetStringValue(v.name, v.text), key.Close())
		}
		if err != nil {
			return err
		}
		changed = true
	}
	if changed {
		const associationsChanged = 0x08000000
		_, _, _ = windows.NewLazySystemDLL("shell32.dll").NewProc("SHChangeNotify").Call(associationsChanged, 0, 0, 0)
	}
	return nil
}

func registryText(root registry.Key, path, name string) (string, error) {
	key, err := registry.OpenKey(root, path, registry.QUERY_VALUE)
	if err != nil {
		return "", err
	}
	defer key.Close()
	text, _, err := key.GetStringValue(name)
	return text, err
}
