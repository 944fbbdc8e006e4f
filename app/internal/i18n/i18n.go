// Package i18n turns a message's id into a sentence in the user's language.
// It owns the catalogue in assets/translations and knows nothing of who asks.
package i18n

import (
	"github.com/nicksnyder/go-i18n/v2/i18n"
)

// An ID names a message: its TOML keys joined by dots, such as "state.ready".
// go-i18n reserves the keys id, description, hash, zero, one, two, few, many and other.
type ID string

// Args fill a message's {{.Name}} placeholders. They are inserted as plain text.
type Args map[string]string

// Text returns a message that has no placeholders.
func Text(id ID) string { return With(id, nil) }

// With returns a message with its placeholders filled. An unknown id comes back as itself.
func With(id ID, args Args) string {
	return localize(&i18n.LocalizeConfig{MessageID: string(id), TemplateData: args})
}

// Count returns the plural form of a message that suits n, which fills {{.PluralCount}}.
func Count(id ID, n int) string {
	return localize(&i18n.LocalizeConfig{MessageID: string(id), PluralCount: n})
}

// Has reports whether the catalogue holds id.
func Has(id ID) bool { return Text(id) != string(id) }

// FromEnglish translates a sentence that has no id, as it comes from a site preset or from a package outside app.
// One that the catalogue lacks comes back as it is.
func FromEnglish(sentence string) string {
	if translated, ok := current().sentences[sentence]; ok {
		return translated
	}
	return sentence
}

func localize(config *i18n.LocalizeConfig) string {
	// A message that fell back to English comes with an error, and is still the best there is.
	if text, _ := current().messages.Localize(config); text != "" {
		return text
	}
	return config.MessageID
}
