package scheduler

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"nbferry/notebook/scheduler/internal/parse"
	"nbferry/notebook/wording"
)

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
