package scheduler

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// sectionsOf reads the lines under each @NAME line.
func sectionsOf(text string) map[string][]string {
	sections := map[string][]string{}
	for _, section := range strings.Split(text, "\n@")[1:] {
		lines := strings.FieldsFunc(section, func(c rune) bool { return c == '\n' || c == '\r' })
		if len(lines) > 0 {
			sections[lines[0]] = lines[1:]
		}
	}
	return sections
}

// A meaning is one row of a table from a scheduler's words to ours. The first row that matches holds.
type meaning[T ~string] struct {
	pattern *regexp.Regexp
	means   T
}

func when[T ~string](pattern string, means T) meaning[T] {
	return meaning[T]{regexp.MustCompile(pattern), means}
}

func firstMatch[T ~string](table []meaning[T], text string, otherwise T) T {
	if i := slices.IndexFunc(table, func(m meaning[T]) bool { return m.pattern.MatchString(text) }); i >= 0 {
		return table[i].means
	}
	return otherwise
}

// whole reads a number, and gives 0 for UNLIMITED.
func whole(text string) int {
	n, err := strconv.ParseUint(strings.TrimSuffix(text, "+"), 10, 31)
	if err != nil {
		return 0
	}
	return int(n)
}

func timeLimit(text string) Duration {
	seconds, _ := slurmSeconds(text)
	return Duration(min(seconds, maxDuration.Seconds())) * Duration(time.Second)
}

// decimal reads digits that a pattern has already matched; "" is zero.
func decimal(s string) float64 {
	n, _ := strconv.ParseFloat(strings.Replace(s, ",", ".", 1), 64)
	return n
}
