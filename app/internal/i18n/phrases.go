package i18n

import (
	"slices"
	"strings"
	"time"
)

// Moment gives a time of day, with its date unless that is today.
func Moment(t time.Time) string {
	switch t = t.Local(); {
	case t.IsZero():
		return ""
	case t.Format(time.DateOnly) == time.Now().Format(time.DateOnly):
		return t.Format("15:04")
	}
	return t.Format("2006-01-02 15:04")
}

// Clip cuts text to that many letters, the last of which is then an ellipsis.
func Clip(text string, limit int) string {
	if letters := []rune(text); len(letters) > limit {
		return string(letters[:limit-1]) + "…"
	}
	return text
}

// Join leaves out the parts that are empty.
func Join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

// When is text if the condition holds, and otherwise empty.
func When(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
