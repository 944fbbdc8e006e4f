// Package format turns messages, sessions and requests into the text that the command line prints.
// It prints nothing itself, and knows no command.
package format

import (
	"io"
	"strings"
	"text/tabwriter"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

// Message returns the message cli.KEY, with its placeholders given as pairs of name and value.
func Message(key string, pairs ...string) string {
	return i18n.With(i18n.ID("cli."+key), Args(pairs...))
}

// Args takes pairs of name and value.
func Args(pairs ...string) i18n.Args {
	args := i18n.Args{}
	for i := 1; i < len(pairs); i += 2 {
		args[pairs[i-1]] = pairs[i]
	}
	return args
}

// Problem gives the sentence, the next step, the flags that would mend it, and the cluster's own words set apart.
func Problem(p *session.Problem) string {
	parts := []string{p.Message, p.Hint, p.Link}
	for _, offer := range p.Offers {
		parts = append(parts, "  "+offer.Label+": "+ChangeFlags(offer.Change))
	}
	return Lines(append(parts, Indent("  | ", p.Detail))...)
}

// Lines joins the parts that are not empty.
func Lines(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part = strings.TrimRight(part, "\r\n"); part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, "\n")
}

// Indent puts prefix before each line.
func Indent(prefix, text string) string {
	var b strings.Builder
	for line := range strings.Lines(strings.Trim(text, "\r\n")) {
		b.WriteString(prefix + line)
	}
	return b.String()
}

// Table has a row for each item, under the message cli.HEADER, which has a bar between its columns. It is empty for no items.
func Table[T any](header string, items []T, row func(T) []string) string {
	if len(items) == 0 {
		return ""
	}
	rows := [][]string{strings.Split(Message(header), "|")}
	for _, item := range items {
		rows = append(rows, row(item))
	}
	return columns(rows)
}

// columns shows an empty cell as a dash.
func columns(rows [][]string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			if row[i] = strings.Join(strings.Fields(notebook.PlainText(cell)), " "); row[i] == "" {
				row[i] = "-"
			}
		}
		_, _ = io.WriteString(w, strings.Join(row, "\t")+"\n")
	}
	_ = w.Flush()
	return strings.TrimSuffix(text.String(), "\n")
}

func bracketed(text string) string { return i18n.When(text != "", " ("+text+")") }

func listed(label string, items ...string) string {
	list := strings.Join(items, ", ")
	return i18n.When(list != "", label+" "+list)
}
