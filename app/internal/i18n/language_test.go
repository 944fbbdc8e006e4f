package i18n

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheLanguageFollowsTheEnvironment(t *testing.T) {
	cases := map[string]Language{
		"NBFERRY_LANG=fr LC_ALL=C":           French,
		"NBFERRY_LANG=FR-ca":                 French,
		"NBFERRY_LANG=de:fr_BE.UTF-8":        French,
		"NBFERRY_LANG=en LC_ALL=fr_FR.UTF-8": English,
		"NBFERRY_LANG=de LANG=fr_FR.UTF-8":   English,
	}
	if runtime.GOOS == "linux" {
		for env, want := range map[string]Language{
			"":                                    English,
			"LANG=fr_CA.UTF-8":                    French,
			"LANG=fr_FR@euro":                     French,
			"LANG=fr@euro":                        French,
			"LANG=de_DE.UTF-8":                    English,
			"LANG=frr_DE":                         English,
			"LANG=C.UTF-8":                        English,
			"LANG=en_CA LC_MESSAGES=fr_CA":        French,
			"LANG=en_CA LC_TIME=fr_CA":            English,
			"LC_MESSAGES=fr_CA LC_ALL=en_CA":      English,
			"LANG=en_CA LANGUAGE=de:fr_CA:en":     French,
			"LANG=fr_CA LANGUAGE=en_CA:fr":        English,
			"LANG=fr_CA LANGUAGE=:fr":             French,
			"LANG=fr_CA LANGUAGE=fr LC_ALL=C":     English,
			"LANG=fr_CA LANGUAGE=fr LC_ALL=POSIX": English,
		} {
			cases[env] = want
		}
	}
	for env, want := range cases {
		for _, name := range []string{languageVariable, "LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"} {
			t.Setenv(name, "")
		}
		for setting := range strings.FieldsSeq(env) {
			name, value, _ := strings.Cut(setting, "=")
			t.Setenv(name, value)
		}
		assert.Equal(t, want, preferred(), env)
	}
}

func TestTestsAreEnglishForAFrenchDeveloper(t *testing.T) {
	t.Setenv(languageVariable, "fr")
	t.Setenv(anyLanguageVariable, "")
	assert.Equal(t, English, ofProcess())
	t.Setenv(anyLanguageVariable, "1")
	assert.Equal(t, French, ofProcess())
}

func TestNumbersBendToTheLanguage(t *testing.T) {
	for language, want := range map[Language]string{
		English: "0 days, 1 day, 2 days, 1000000 days, 1.5, 3, 16",
		French:  "0 jour, 1 jour, 2 jours, 1000000 jours, 1,5, 3, 16",
	} {
		restore := SpeakInTest(language)
		var got []string
		for _, n := range []int{0, 1, 2, 1_000_000} {
			got = append(got, Count("unit.days", n))
		}
		assert.Equal(t, want, strings.Join(append(got, Number(1.5, 2), Number(2.96, 1), Number(16, 0)), ", "))
		assert.False(t, Has("no.such-message"))
		restore()
	}
}
