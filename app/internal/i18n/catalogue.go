package i18n

import (
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/nicksnyder/go-i18n/v2/i18n"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/language"

	"nbferry/assets"
)

// holdsSentences tells the areas that have no English file, as their keys are the English.
func holdsSentences(area string) bool { return strings.HasPrefix(area, "sentences") }

// A catalogue is the messages of one language, with English as the fallback.
type catalogue struct {
	language  Language
	messages  *i18n.Localizer
	sentences map[string]string
	jobLines  []jobLine
}

func load(l Language) *catalogue {
	bundle := i18n.NewBundle(language.English)
	bundle.RegisterUnmarshalFunc("toml", toml.Unmarshal)
	c := &catalogue{language: l}
	for _, each := range slices.Compact([]Language{English, l}) {
		for area, file := range filesOf(each) {
			text, err := assets.Translations.ReadFile(file)
			if err == nil && holdsSentences(area) {
				err = toml.Unmarshal(text, &c.sentences)
			} else if err == nil {
				_, err = bundle.ParseMessageFileBytes(text, file)
			}
			if err != nil {
				panic("built-in translation " + file + ": " + err.Error())
			}
		}
	}
	c.messages, c.jobLines = i18n.NewLocalizer(bundle, string(l)), jobLinesOf(c.sentences)
	return c
}

// filesOf gives a language's files by their areas.
func filesOf(l Language) map[string]string {
	const folder = "translations/"
	ending := "." + string(l) + ".toml"
	files, _ := fs.Glob(assets.Translations, folder+"*"+ending)
	areas := map[string]string{}
	for _, file := range files {
		areas[strings.TrimSuffix(strings.TrimPrefix(file, folder), ending)] = file
	}
	return areas
}

// jobPrefix begins each line that nbferry's own scripts print on the cluster. They write English, which the app reads.
const jobPrefix = "nbferry: "

// A jobLine translates one of those lines. Its pattern has a group for each %s of its format.
type jobLine struct {
	pattern *regexp.Regexp
	format  string
}

func jobLinesOf(sentences map[string]string) (lines []jobLine) {
	for english, translated := range sentences {
		if strings.HasPrefix(english, jobPrefix) {
			pattern := strings.ReplaceAll(regexp.QuoteMeta(english), "%s", "(.+)")
			lines = append(lines, jobLine{regexp.MustCompile("^" + pattern + "$"), translated})
		}
	}
	// Where two match a line, the longer pattern is the more specific.
	slices.SortFunc(lines, func(a, b jobLine) int { return len(b.pattern.String()) - len(a.pattern.String()) })
	return lines
}

var prefixedLine = regexp.MustCompile(`(?m)^` + jobPrefix + `.*$`)

// FromJob translates the lines of a job's output that nbferry printed, and leaves all others as they are.
func FromJob(output string) string {
	return prefixedLine.ReplaceAllStringFunc(output, func(line string) string {
		for _, known := range current().jobLines {
			if m := known.pattern.FindStringSubmatch(line); m != nil {
				values := make([]any, len(m)-1)
				for i := range values {
					values[i] = FromEnglish(m[i+1])
				}
				return fmt.Sprintf(known.format, values...)
			}
		}
		return line
	})
}
