// Package words turns a message's id into a sentence in the user's language.
// It owns the catalogue in assets/translations and knows nothing of who asks.
package words

import (
	"io/fs"
	"sync"

	"github.com/nicksnyder/go-i18n/v2/i18n"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/language"

	"nbferry/assets"
)

// An ID names a message: its TOML keys joined by dots, such as "state.ready".
// go-i18n reserves the keys id, description, hash, zero, one, two, few, many and other.
type ID string

// Args fill a message's {{.Name}} places. They are inserted as plain text.
type Args map[string]string

var localizer = sync.OnceValue(func() *i18n.Localizer {
	bundle := i18n.NewBundle(language.English)
	bundle.RegisterUnmarshalFunc("toml", toml.Unmarshal)
	files, _ := fs.Glob(assets.Translations, "translations/*.toml")
	for _, file := range files {
		if _, err := bundle.LoadMessageFileFS(assets.Translations, file); err != nil {
			panic("built-in translation " + file + ": " + err.Error())
		}
	}
	return i18n.NewLocalizer(bundle)
})

// Text returns a message that has no places to fill.
func Text(id ID) string { return With(id, nil) }

// With returns a message with its places filled. An unknown id comes back as itself.
func With(id ID, args Args) string {
	return localize(&i18n.LocalizeConfig{MessageID: string(id), TemplateData: args})
}

// Count returns the plural form of a message that suits n, which fills {{.PluralCount}}.
func Count(id ID, n int) string {
	return localize(&i18n.LocalizeConfig{MessageID: string(id), PluralCount: n})
}

// Has reports whether the catalogue holds id.
func Has(id ID) bool { return Text(id) != string(id) }

func localize(config *i18n.LocalizeConfig) string {
	// A message that fell back to English comes with an error, and is still the best there is.
	if text, _ := localizer().Localize(config); text != "" {
		return text
	}
	return config.MessageID
}
