package notebook

import (
	"strconv"
	"strings"
	"time"

	"nbferry/notebook/internal/remote"
)

// groups splits parts at each one with that name, and drops those before the first.
func groups(parts []remote.Part, name string) [][]remote.Part {
	var all [][]remote.Part
	for _, part := range parts {
		if part.Name == name {
			all = append(all, nil)
		}
		if len(all) > 0 {
			all[len(all)-1] = append(all[len(all)-1], part)
		}
	}
	return all
}

// byName has the last part of each name.
func byName(parts []remote.Part) map[string]string {
	last := map[string]string{}
	for _, part := range parts {
		last[part.Name] = part.Text
	}
	return last
}

// texts returns the parts of that name.
func texts(parts []remote.Part, name string) (all []string) {
	for _, part := range parts {
		if part.Name == name {
			all = append(all, part.Text)
		}
	}
	return all
}

// lines is texts with each cut to one printable line.
func lines(parts []remote.Part, name string) []string {
	all := texts(parts, name)
	for i, text := range all {
		all[i] = oneLine(text)
	}
	return all
}

func unixTime(text string) time.Time { return time.Unix(int64(number(text)), 0) }

// number reads a count, and gives 0 for anything else.
func number(text string) int {
	n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 33)
	if err != nil {
		return 0
	}
	return int(n)
}

func keyValues(text string) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, "=")
		values[key] = oneLine(value)
	}
	return values
}

// splitList splits at spaces and commas. It gives nil for none.
func splitList(list string) []string {
	return append([]string(nil), strings.Fields(strings.ReplaceAll(list, ",", " "))...)
}
