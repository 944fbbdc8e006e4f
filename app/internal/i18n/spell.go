package i18n

import (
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
