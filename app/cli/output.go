package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"text/tabwriter"
	"unicode"

	"nbferry/app/internal/session"
	"nbferry/app/internal/words"
)

// say returns the message cli.KEY, with its places given as pairs of name and value.
func say(key string, pairs ...string) string { return words.With(words.ID("cli."+key), argsOf(pairs)) }

func problem(code session.Code, pairs ...string) *session.Problem {
	return session.NewProblem(code, argsOf(pairs), "")
}

func argsOf(pairs []string) words.Args {
	args := words.Args{}
	for i := 1; i < len(pairs); i += 2 {
		args[pairs[i-1]] = pairs[i]
	}
	return args
}

func problemOf(err error) *session.Problem {
	if p, ok := errors.AsType[*session.Problem](err); ok {
		return p
	}
	return &session.Problem{Code: "failed", Message: err.Error()}
}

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
	rows := [][]string{strings.Split(say(key+".header"), "|")}
	for _, item := range items {
		rows = append(rows, row(item))
	}
	return result(o, items, table(rows))
}

func table(rows [][]string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			if row[i] = strings.Join(strings.Fields(printable(cell)), " "); row[i] == "" {
				row[i] = "-"
			}
		}
		_, _ = io.WriteString(w, strings.Join(row, "\t")+"\n")
	}
	_ = w.Flush()
	return strings.TrimSuffix(text.String(), "\n")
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

// lines joins the parts that are not empty.
func lines(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part = strings.TrimRight(part, "\r\n"); part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, "\n")
}

func indent(prefix, text string) string {
	var b strings.Builder
	for line := range strings.Lines(strings.Trim(text, "\r\n")) {
		b.WriteString(prefix + line)
	}
	return b.String()
}

var escapeSequence = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\))`)

// printable keeps a server's words from moving the cursor or retitling the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, escapeSequence.ReplaceAllString(text, ""))
}
