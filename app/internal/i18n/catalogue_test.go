package i18n

import (
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/template"
	"unicode"

	"github.com/nicksnyder/go-i18n/v2/i18n"
	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"nbferry/assets"
)

// An entry is a message with the area that defines it.
type entry struct {
	*i18n.Message
	area string
}

// entriesOf reads all of a language's areas, and fails the test for a key that is in two.
func entriesOf(t *testing.T, l Language) map[string]entry {
	t.Helper()
	entries := map[string]entry{}
	for area, name := range filesOf(l) {
		if holdsSentences(area) {
			continue
		}
		text, err := assets.Translations.ReadFile(name)
		require.NoError(t, err)
		file, err := i18n.ParseMessageFileBytes(text, name, map[string]i18n.UnmarshalFunc{"toml": toml.Unmarshal})
		require.NoError(t, err, name)
		for _, message := range file.Messages {
			if other, twice := entries[message.ID]; twice {
				t.Errorf("%s defines %s, and so does the area %s", name, message.ID, other.area)
			}
			entries[message.ID] = entry{message, area}
		}
	}
	require.Contains(t, entries, "state.ready")
	return entries
}

// eachTranslation visits the messages that a language has in common with English.
func eachTranslation(t *testing.T, visit func(name string, english, translated entry)) {
	t.Helper()
	english := entriesOf(t, English)
	for _, l := range languages[1:] {
		translated := entriesOf(t, l)
		for _, id := range slices.Sorted(maps.Keys(english)) {
			if other, ok := translated[id]; ok {
				visit(other.area+"."+string(l)+".toml: "+id, english[id], other)
			}
		}
	}
}

func TestEveryLanguageHasEveryKeyOfEveryArea(t *testing.T) {
	unread, err := fs.Glob(assets.Translations, "translations/*")
	require.NoError(t, err)
	english := entriesOf(t, English)
	for _, l := range languages {
		read := slices.Collect(maps.Values(filesOf(l)))
		unread = slices.DeleteFunc(unread, func(file string) bool { return slices.Contains(read, file) })
		translated := entriesOf(t, l)
		for id, e := range english {
			if translated[id].area != e.area {
				t.Errorf("%s.%s.toml lacks %s", e.area, l, id)
			}
		}
		for id, e := range translated {
			if english[id].area != e.area {
				t.Errorf("%s.en.toml lacks %s", e.area, id)
			}
		}
	}
	assert.Empty(t, unread, "these files are not named AREA.LANGUAGE.toml")
}

var (
	action = regexp.MustCompile(`\{\{.*?\}\}`)
	place  = regexp.MustCompile(`\.\w+`)
)

func placesIn(t *testing.T, name, text string) []string {
	t.Helper()
	_, err := template.New(name).Parse(text)
	assert.NoError(t, err)
	places := place.FindAllString(strings.Join(action.FindAllString(text, -1), " "), -1)
	slices.Sort(places)
	return slices.Compact(places)
}

func TestTranslationsKeepTheirPlacesAndPluralForms(t *testing.T) {
	eachTranslation(t, func(name string, english, translated entry) {
		assert.NotEmpty(t, english.Other, name)
		assert.NotEmpty(t, translated.Other, name)
		assert.Equal(t, placesIn(t, name, english.Other), placesIn(t, name, translated.Other), name)
		// Both need one and other. French has a form for whole millions too, for which other stands in.
		assert.Equal(t, english.One != "", translated.One != "", "%s: only one language has the form one", name)
		assert.Equal(t, placesIn(t, name, english.One), placesIn(t, name, translated.One), name)
		if strings.Contains(english.Other, ".PluralCount") {
			assert.NotEmpty(t, english.One, "%s counts, but has no form for one", name)
		}
		if strings.Contains(english.Other, "|") {
			assert.Equal(t, strings.Count(english.Other, "|"), strings.Count(translated.Other, "|"), "%s: the number of columns", name)
		}
	})
}

var (
	notProse = regexp.MustCompile("`[^`]*`|nbferry [a-z]+|" + action.String())
	// plainWord leaves out names, options and units, such as JupyterLab, GPU, --mem and h.
	plainWord = regexp.MustCompile(`^[A-Z]?[a-z]{3,}$`)
)

func plainWordsIn(text string) (plain []string) {
	for word := range strings.FieldsSeq(notProse.ReplaceAllString(text, " ")) {
		if word = strings.TrimFunc(word, func(r rune) bool { return unicode.IsPunct(r) && r != '-' }); plainWord.MatchString(word) {
			plain = append(plain, strings.ToLower(word))
		}
	}
	return plain
}

// A message may be the same in two languages only if the translated ones use its words too.
func TestTranslationsAreNotMerelyTheEnglish(t *testing.T) {
	shared := map[string]bool{}
	same := map[string]string{}
	eachTranslation(t, func(name string, english, translated entry) {
		for text, original := range map[string]string{translated.Other: english.Other, translated.One: english.One} {
			if slices.Equal(plainWordsIn(text), plainWordsIn(original)) {
				same[name] += " " + text
				continue
			}
			for _, word := range plainWordsIn(text) {
				shared[word] = true
			}
		}
	})
	for name, text := range same {
		if slices.ContainsFunc(plainWordsIn(text), func(word string) bool { return !shared[word] && !slices.Contains(alsoFrench, word) }) {
			t.Errorf("%s is still English:%s", name, text)
		}
	}
}

// alsoFrench are spelled the same in both languages, and stand in no longer French message.
var alsoFrench = []string{"interface", "minute", "minutes"}
