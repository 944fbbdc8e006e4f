package scheduler

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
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

// Memory is an amount in Slurm's megabytes, which are MiB. Zero means not set.
type Memory int64

// AllMemory is the whole node's memory, which Slurm spells 0.
const AllMemory Memory = -1

// Gigabyte is 1 GiB.
const Gigabyte Memory = 1024

const maxMemory = 1024 * 1024 * Gigabyte

var (
	memoryAmount = regexp.MustCompile(`^(\d{1,12}(?:[.,]\d{1,6})?) ?(?:([kmgt])(?:i?[bo])?)?$`)
	// "4,800" is 4800 to some readers and 4.8 to others.
	ambiguousComma = regexp.MustCompile(`^[1-9]\d{0,2},\d{3}$`)
	memoryUnits    = map[string]float64{"k": 1.0 / 1024, "": 1, "m": 1, "g": 1024, "t": 1024 * 1024}
)

// ParseMemory reads "4800M", "16 GB" or "1,5 Go". As in Slurm, a bare number is megabytes.
func ParseMemory(text string) (Memory, error) {
	m := memoryAmount.FindStringSubmatch(strings.ToLower(strings.Join(strings.Fields(text), " ")))
	if m == nil {
		return 0, wording.Errorf("%q is not an amount of memory; write it like 16 GB or 4800M", text)
	}
	if ambiguousComma.MatchString(m[1]) {
		return 0, wording.Errorf("%q could be read in two ways; write it without the comma", text)
	}
	size := math.Ceil(parse.Decimal(m[1]) * memoryUnits[m[2]])
	switch {
	case size == 0:
		return AllMemory, nil
	case size > float64(maxMemory):
		return 0, wording.Errorf("%q is more memory than any node has", text)
	}
	return Memory(size), nil
}

// String gives Slurm's spelling, such as "16G" or "4800M".
func (m Memory) String() string {
	switch {
	case m == 0:
		return ""
	case m == AllMemory:
		return "0"
	case m%Gigabyte == 0:
		return fmt.Sprintf("%dG", m/Gigabyte)
	}
	return fmt.Sprintf("%dM", int64(m))
}

// MarshalText implements encoding.TextMarshaler.
func (m Memory) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler. Empty text is "not set".
func (m *Memory) UnmarshalText(text []byte) error { return unmarshal(m, text, ParseMemory) }

// GPUs is a number of cards, of any model where Model is empty.
type GPUs struct {
	Model string
	Count int
}

var (
	gpuRequest = regexp.MustCompile(`^(?:(\w[\w.+-]*) ?: ?)?(\d{1,5})$`)
	countFirst = regexp.MustCompile(`^(\d{1,5})(?: ?(?i:gpus?)|(?: ?× ?| x )(\w[\w.+-]*))$`)
)

// ParseGPUs reads "2" or "h100:2", and the same as people spell them: "2 GPUs", "2 × h100".
func ParseGPUs(text string) (GPUs, error) {
	plain := strings.Join(strings.Fields(text), " ")
	m := gpuRequest.FindStringSubmatch(plain)
	if spelled := countFirst.FindStringSubmatch(plain); spelled != nil {
		m = []string{plain, spelled[2], spelled[1]}
	}
	if m == nil {
		return GPUs{}, wording.Errorf("%q is not a number of GPUs; write it like 1 or h100:2", text)
	}
	if parse.Decimal(m[2]) == 0 {
		return GPUs{}, nil
	}
	return GPUs{Model: m[1], Count: int(parse.Decimal(m[2]))}, nil
}

// String gives the form that ParseGPUs reads.
func (g GPUs) String() string {
	switch {
	case g.Count == 0:
		return ""
	case g.Model == "":
		return strconv.Itoa(g.Count)
	}
	return g.Model + ":" + strconv.Itoa(g.Count)
}

// MarshalText implements encoding.TextMarshaler.
func (g GPUs) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler. Empty text is "none".
func (g *GPUs) UnmarshalText(text []byte) error { return unmarshal(g, text, ParseGPUs) }

func unmarshal[T Duration | Memory | GPUs](into *T, text []byte, parse func(string) (T, error)) error {
	var value T
	if strings.TrimSpace(string(text)) != "" {
		var err error
		if value, err = parse(string(text)); err != nil {
			return err
		}
	}
	*into = value
	return nil
}
