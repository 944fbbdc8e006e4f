package scheduler

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// GPUs is a number of cards, of any model where Model is empty.
type GPUs struct {
	Model string
	Count int
}

var gpuRequest = regexp.MustCompile(`^(?:(\w[\w.+-]*) ?: ?)?(\d{1,5})$`)

// ParseGPUs reads "2" or "h100:2".
func ParseGPUs(text string) (GPUs, error) {
	m := gpuRequest.FindStringSubmatch(strings.Join(strings.Fields(text), " "))
	if m == nil {
		return GPUs{}, fmt.Errorf("%q is not a number of GPUs; write it like 1 or h100:2", text)
	}
	if decimal(m[2]) == 0 {
		return GPUs{}, nil
	}
	return GPUs{Model: m[1], Count: int(decimal(m[2]))}, nil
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
