package scheduler

import (
	"regexp"
	"strconv"
	"strings"

	"nbferry/notebook/scheduler/internal/parse"
	"nbferry/notebook/wording"
)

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

// AskedGPUs are the cards that r asks for: in all, or on each node where they are its only GRES.
func (r Resources) AskedGPUs() GPUs {
	cards, _ := r.SplitGRES()
	cards, isGPU := strings.CutPrefix(cards, "gpu")
	if r.GPUs.Count > 0 || !isGPU {
		return r.GPUs
	}
	if cards == "" {
		return GPUs{Count: 1}
	}
	asked, err := ParseGPUs(cards[1:])
	if err != nil {
		asked, _ = ParseGPUs(cards[1:] + ":1")
	}
	return asked
}

// SplitGRES parts the list into the items that ask for GPUs and the others, such as local disk.
func (r Resources) SplitGRES() (cards, others string) {
	for item := range strings.SplitSeq(r.GRES, ",") {
		if name, _, _ := strings.Cut(item, ":"); name == "gpu" {
			cards += "," + item
		} else {
			others += "," + item
		}
	}
	return strings.Trim(cards, ","), strings.Trim(others, ",")
}

// WithGPUs returns r with other cards, in the field that r asks for them in.
func (r Resources) WithGPUs(cards GPUs) Resources {
	if r.GPUs.Count == 0 && r.AskedGPUs().Count > 0 {
		_, others := r.SplitGRES()
		r.GRES = strings.TrimSuffix("gpu:"+cards.String()+","+others, ",")
	} else {
		r.GPUs = cards
	}
	return r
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
