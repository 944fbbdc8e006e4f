package scheduler

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"nbferry/notebook/scheduler/internal/parse"
	"nbferry/notebook/wording"
)

// A Duration is a length of time as people and Slurm spell it. Zero means not set.
type Duration time.Duration

const day = 24 * time.Hour

// MaxDuration is the longest time that can be asked for.
const MaxDuration = 365 * day

var (
	timePart  = regexp.MustCompile(`^(\d{1,7}(?:[.,]\d{1,6})?)\s*(\pL*)\s*`)
	timeUnits = map[string]time.Duration{
		"d": day, "day": day, "days": day, "j": day, "jour": day, "jours": day,
		"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"heure": time.Hour, "heures": time.Hour,
		"m": time.Minute, "mn": time.Minute, "min": time.Minute, "mins": time.Minute,
		"minute": time.Minute, "minutes": time.Minute,
		"s": time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
		"seconde": time.Second, "secondes": time.Second,
	}
)

// ParseDuration reads "3h", "90 min", "1h30" and Slurm's forms, which mean what
// they mean there: "90" and "90:00" are minutes, "0-3:00" is three hours.
func ParseDuration(text string) (Duration, error) {
	s := strings.ToLower(strings.Join(strings.Fields(text), " "))
	seconds, ok := parse.ClockSeconds(s)
	if !ok {
		seconds, ok = spelledSeconds(s)
	}
	switch {
	case !ok:
		return 0, wording.Errorf("%q is not a length of time; write it like 3h, 90 min or 3:00:00", text)
	case seconds < 1:
		return 0, wording.Errorf("%q is no time at all; ask for a length such as 3h", text)
	case seconds > MaxDuration.Seconds():
		return 0, wording.Errorf("%q is more than a year", text)
	}
	return Duration(time.Duration(seconds+0.5) * time.Second), nil
}

// TimeLimitOf reads a limit as a scheduler prints it. It is zero for anything else, such as UNLIMITED.
func TimeLimitOf(text string) Duration {
	seconds, _ := parse.ClockSeconds(text)
	return Duration(min(seconds, MaxDuration.Seconds())) * Duration(time.Second)
}

func spelledSeconds(s string) (float64, bool) {
	var total float64
	var last time.Duration
	for s != "" {
		m := timePart.FindStringSubmatch(s)
		if m == nil {
			return 0, false
		}
		s = s[len(m[0]):]
		unit := timeUnits[m[2]]
		if m[2] == "" && last == time.Hour && s == "" {
			unit = time.Minute
		}
		if unit == 0 || (last != 0 && unit >= last) {
			return 0, false
		}
		total += parse.Decimal(m[1]) * unit.Seconds()
		last = unit
	}
	return total, last != 0
}

// Minutes rounds up, as schedulers count no seconds.
func (d Duration) Minutes() int { return int((time.Duration(d) + time.Minute - 1) / time.Minute) }

// String gives the shortest exact spelling, such as "1h30m".
func (d Duration) String() string {
	var b strings.Builder
	rest := time.Duration(d)
	for _, suffix := range []string{"d", "h", "m", "s"} {
		if unit := timeUnits[suffix]; rest >= unit {
			fmt.Fprintf(&b, "%d%s", rest/unit, suffix)
			rest %= unit
		}
	}
	return b.String()
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler. Empty text is "not set".
func (d *Duration) UnmarshalText(text []byte) error { return unmarshal(d, text, ParseDuration) }
