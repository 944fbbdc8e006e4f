package i18n

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Number spells a value with at most that many decimals.
func Number(value float64, decimals int) string {
	scale := math.Pow10(decimals)
	return strings.Replace(strconv.FormatFloat(math.Round(value*scale)/scale, 'f', -1, 64), ".", Text("number.decimal-sign"), 1)
}

// Percent spells a value that is in per cent.
func Percent(value float64) string { return inUnit("percent", Number(value, 2)) }

// Bytes spells an amount of memory or disk: 500 MB, 4.7 GB, 188 GB. As in Slurm, a GB is 1024 MB.
// Only nothing at all is 0 MB.
func Bytes(bytes int64) string {
	megabytes := float64(bytes) / (1 << 20)
	switch {
	case bytes > 0 && megabytes < 1:
		return inUnit("megabytes", "1")
	case math.Round(megabytes) < 1024:
		return inUnit("megabytes", Number(megabytes, 0))
	case megabytes < 100*1024:
		return inUnit("gigabytes", Number(megabytes/1024, 1))
	}
	return inUnit("gigabytes", Number(megabytes/1024, 0))
}

// FileSize is Bytes for what may be small: 0 KB, 12 KB, 3.4 MB, 500 MB.
func FileSize(bytes int64) string {
	switch kilobytes := math.Ceil(float64(bytes) / (1 << 10)); {
	case kilobytes < 1024:
		return inUnit("kilobytes", Number(kilobytes, 0))
	case kilobytes < 10*1024:
		return inUnit("megabytes", Number(float64(bytes)/(1<<20), 1))
	}
	return Bytes(bytes)
}

const day = 24 * time.Hour

// Duration spells a time to the second, in a form that a time field reads back: "1 h 30 min". It is empty for none.
func Duration(d time.Duration) string {
	var parts []string
	if d >= day {
		parts = append(parts, Count("unit.days", int(d/day)))
	}
	for _, part := range []struct {
		unit  ID
		count time.Duration
	}{{"hours", d % day / time.Hour}, {"minutes", d % time.Hour / time.Minute}, {"seconds", d % time.Minute / time.Second}} {
		if part.count > 0 {
			parts = append(parts, inUnit(part.unit, strconv.Itoa(int(part.count))))
		}
	}
	return strings.Join(parts, " ")
}

// RoughDuration is Duration for a time that was measured or estimated. It keeps the two largest units, or tenths under 10 s.
func RoughDuration(d time.Duration) string {
	switch whole := d.Round(time.Second); {
	case d < 10*time.Second:
		return inUnit("seconds", Number(d.Seconds(), 1))
	case whole < time.Hour:
		return Duration(whole)
	case whole < day:
		return Duration(whole.Truncate(time.Minute))
	default:
		return Duration(whole.Truncate(time.Hour))
	}
}

func inUnit(unit ID, number string) string { return With("unit."+unit, Args{"Subject": number}) }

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
