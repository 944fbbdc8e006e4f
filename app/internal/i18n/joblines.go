package i18n

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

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
