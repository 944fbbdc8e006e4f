package i18n

import (
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unicode"
)

// A Language is one that the catalogue has, by its two-letter code.
type Language string

// The languages. English stands in for any other, and for a message that one lacks.
const (
	English Language = "en"
	French  Language = "fr"
)

var languages = []Language{English, French}

const (
	// languageVariable takes the place of the system's list of languages.
	languageVariable = "NBFERRY_LANG"
	// anyLanguageVariable lets a test binary follow its environment as the programs do.
	anyLanguageVariable = "NBFERRY_TEST_ANY_LANG"
)

var (
	processCatalogue = sync.OnceValue(func() *catalogue { return load(ofProcess()) })
	forTest          atomic.Pointer[catalogue]
)

func current() *catalogue {
	if c := forTest.Load(); c != nil {
		return c
	}
	return processCatalogue()
}

// Current is the language of this process's messages.
func Current() Language { return current().language }

// SpeakInTest changes the whole process's language until restore is called, so the test cannot be a parallel one.
func SpeakInTest(l Language) (restore func()) {
	before := forTest.Swap(load(l))
	return func() { forTest.Store(before) }
}

func ofProcess() Language {
	// Tests compare sentences, whatever the language of whoever runs them.
	if testing.Testing() && os.Getenv(anyLanguageVariable) == "" {
		return English
	}
	return preferred()
}

// preferred is the first of the user's languages that the catalogue has, whatever its region and encoding.
func preferred() Language {
	names := strings.FieldsFunc(os.Getenv(languageVariable), func(r rune) bool { return r == ':' || unicode.IsSpace(r) })
	if len(names) == 0 {
		names = systemLanguages()
	}
	for _, name := range names {
		if end := strings.IndexAny(name, "_-.@"); end >= 0 {
			name = name[:end]
		}
		if l := Language(strings.ToLower(name)); slices.Contains(languages, l) {
			return l
		}
	}
	return English
}
