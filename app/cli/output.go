package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"

	"nbferry/app/internal/session"
)

// An output puts results on stdout, and all else on stderr.
type output struct {
	stdout, stderr io.Writer
	json           bool
	// answered is set once stdout has a result, so that a failure adds no second JSON value.
	answered bool

	mu      sync.Mutex
	holding bool
	held    strings.Builder
}

// result prints value under --json, and otherwise text, which may be empty.
func result[T any](o *output, value T, text string) error {
	o.answered = true
	if o.json {
		encoder := json.NewEncoder(o.stdout)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	}
	if text == "" {
		return nil
	}
	_, err := fmt.Fprintln(o.stdout, printable(text))
	return err
}

// listing prints items as an array or as a table. With none it says cli.KEY.none, and the header is cli.KEY.header.
func listing[T any](o *output, key string, items []T, row func(T) []string) error {
	if len(items) == 0 {
		if !o.json {
			o.note(say(key + ".none"))
		}
		return result(o, []T{}, "")
	}
	rows := [][]string{header(key + ".header")}
	for _, item := range items {
		rows = append(rows, row(item))
	}
	return result(o, items, table(rows))
}

// note prints a line of progress or a warning. Any goroutine may call it.
func (o *output) note(text string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.held.WriteString(printable(text) + "\n")
	o.flush()
}

// hold keeps notes from landing in the middle of a prompt.
func (o *output) hold(on bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.holding = on
	o.flush()
}

func (o *output) flush() {
	if !o.holding && o.held.Len() > 0 {
		_, _ = io.WriteString(o.stderr, o.held.String())
		o.held.Reset()
	}
}

func (o *output) warn(p *session.Problem) { o.note("nbferry: " + explain(p)) }

func (o *output) fail(p *session.Problem) {
	o.warn(p)
	if !o.answered {
		_ = result(o, struct {
			Problem *session.Problem `json:"problem"`
		}{p}, "")
	}
}

// explain gives the sentence, the next step, the flags that would mend it, and the cluster's own words set apart.
func explain(p *session.Problem) string {
	parts := []string{p.Message, p.Hint, p.Link}
	for _, offer := range p.Offers {
		parts = append(parts, "  "+offer.Label+": "+spellChange(offer.Change))
	}
	return lines(append(parts, indent("  | ", p.Detail))...)
}
