package i18n

import "golang.org/x/sys/windows"

// systemLanguages are the display languages. go-locale gives the regional format, which is French for many who read English.
func systemLanguages() []string {
	names, _ := windows.GetUserPreferredUILanguages(windows.MUI_LANGUAGE_NAME) // With none, it is English.
	return names
}
