package gui

import (
	"encoding/json"
	"strings"

	"fyne.io/fyne/v2/lang"

	"nbferry/app/internal/words"
)

// toolkitKeys are Fyne's names for its words in the file dialogs and in a field's menu.
var toolkitKeys = []string{
	"Advanced", "Cancel", "Confirm", "Copy", "Create Folder", "Cut", "Enter filename", "Error", "File", "Folder", "New Folder", "No",
	"OK", "Open", "Paste", "Quit", "Redo", "Save", "Select all", "Show Hidden Files", "Undo", "Yes", "file.name", "file.parent",
}

// Fyne takes the system's language and cannot be told another, so where nbferry's differs, its words are filed under the system's.
func init() {
	system := lang.SystemLocale()
	if base, _, _ := strings.Cut(system.String(), "-"); words.Language(base) == words.Current() {
		return
	}
	translation := map[string]string{}
	for _, key := range toolkitKeys {
		translation[key] = say(toolkitID(key))
	}
	data, _ := json.Marshal(translation)
	_ = lang.AddTranslationsForLocale(data, system) // If it cannot, Fyne keeps its own.
}

func toolkitID(key string) words.ID {
	return words.ID("toolkit." + strings.NewReplacer(" ", "-", ".", "-").Replace(strings.ToLower(key)))
}
