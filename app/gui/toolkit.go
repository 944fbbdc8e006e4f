package gui

import (
	"encoding/json"
	"strings"

	"fyne.io/fyne/v2/lang"

	"nbferry/app/gui/internal/msg"
	"nbferry/app/internal/i18n"
)

// toolkitKeys are Fyne's names for its words in a field's menu.
var toolkitKeys = []string{"Copy", "Cut", "Paste", "Redo", "Select all", "Undo"}

// Fyne takes the system's language and cannot be told another, so where nbferry's differs, its words are filed under the system's.
func init() {
	system := lang.SystemLocale()
	if base, _, _ := strings.Cut(system.String(), "-"); i18n.Language(base) == i18n.Current() {
		return
	}
	translation := map[string]string{}
	for _, key := range toolkitKeys {
		translation[key] = msg.Text(toolkitID(key))
	}
	data, _ := json.Marshal(translation)
	_ = lang.AddTranslationsForLocale(data, system) // If it cannot, Fyne keeps its own.
}

func toolkitID(key string) i18n.ID {
	return i18n.ID("toolkit." + strings.ReplaceAll(strings.ToLower(key), " ", "-"))
}
