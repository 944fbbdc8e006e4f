package cli

import (
	"io"
	"strings"
	"text/tabwriter"

	"nbferry/notebook"
)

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

func bracketed(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}

func listed(label string, items ...string) string {
	if list := strings.Join(items, ", "); list != "" {
		return label + " " + list
	}
	return ""
}

func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

// printable keeps a server's words from moving the cursor or retitling the terminal.
func printable(text string) string { return notebook.PlainText(text) }
