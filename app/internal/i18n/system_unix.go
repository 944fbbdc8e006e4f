//go:build !windows

package i18n

import "github.com/jeandeaual/go-locale"

// systemLanguages follows gettext's variables on Linux. On macOS it reads the preferred
// languages, through the defaults command where there is no cgo.
func systemLanguages() []string {
	names, _ := locale.GetLocales() // With none, it is English.
	return names
}
