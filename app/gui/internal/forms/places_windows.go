package forms

import (
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
)

// OtherDrives are those that no way up from home leads to. It opens none, as one on a network can take long to answer.
func OtherDrives(home string) (places []Place) {
	letters, _ := windows.GetLogicalDrives() // With none, a drive can still be typed.
	for i := range 26 {
		if drive := string(rune('A'+i)) + ":"; letters>>i&1 == 1 && !strings.EqualFold(drive, filepath.VolumeName(home)) {
			places = append(places, Place{drive, drive + `\`})
		}
	}
	return places
}

// systemsOwn reports whether File Explorer hides a file, such as NTUSER.DAT. One that begins with a dot is hidden as on any system.
func systemsOwn(path string) bool {
	attributes, err := windows.GetFileAttributes(windows.StringToUTF16Ptr(path))
	return err == nil && attributes&windows.FILE_ATTRIBUTE_HIDDEN != 0 && !strings.HasPrefix(filepath.Base(path), ".")
}
