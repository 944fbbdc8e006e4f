package pages

import (
	"cmp"
	"encoding/base64"
	"html/template"
	"regexp"
	"slices"
	"strings"

	"nbferry/app/internal/i18n"
	"nbferry/notebook"
)

// An output is shown as whichever of its parts are set.
type output struct {
	Kind       string
	Note, Text string
	Picture    *picture
	// HTML has been through sanitise.
	HTML template.HTML
}

type picture struct {
	Source template.URL
	Alt    string
	Width  int
}

func outputsOf(all []outputData) (shown []output) {
	for i := 0; i < len(all); i++ {
		switch o := all[i]; o.Type {
		case "stream":
			// A progress bar is redrawn over many of them.
			var text strings.Builder
			for text.WriteString(string(o.Text)); i+1 < len(all) && all[i+1].Type == o.Type && all[i+1].Name == o.Name; i++ {
				text.WriteString(string(all[i+1].Text))
			}
			shown = append(shown, output{Kind: i18n.When(o.Name == "stderr", "stderr"), Text: terminalText(text.String())})
		case "error":
			text := cmp.Or(strings.Join(o.Traceback, "\n"), i18n.Join(": ", o.ErrorName, o.ErrorValue))
			shown = append(shown, output{Kind: "error", Text: terminalText(text)})
		default:
			shown = append(shown, richOutput(o))
		}
	}
	// A library that draws by script often loads itself in several outputs first.
	return slices.CompactFunc(shown, func(a, b output) bool { return a == b && a == output{Note: a.Note} })
}

// placeholder is the plain form of an object that has no useful one, such as <IPython.core.display.HTML object>.
var placeholder = regexp.MustCompile(`^<[\w.]+ (object|at 0x)[^\n]*>$`)

// richOutput takes the best form that can be shown without a script.
func richOutput(o outputData) output {
	plain := terminalText(string(o.Data["text/plain"]))
	useful := i18n.When(!placeholder.MatchString(plain), plain)
	needsScript := i18n.Text("pages.output.needs-script")
	page, hasPage := o.Data["text/html"]
	clean := sanitise(string(page), nil)
	if clean.shows && !clean.active && !clean.controls {
		return output{HTML: clean.html}
	}
	if source, mimeType := pictureIn(o.Data); source != "" {
		alt := cmp.Or(i18n.Clip(useful, 200), i18n.Text("pages.output.figure"))
		return output{Picture: &picture{template.URL(source), alt, int(min(max(0, o.Metadata[mimeType].Width), 10_000))}}
	}
	switch {
	case clean.controls && useful != "":
		// scikit-learn and xarray fold their parts with tick boxes, and have a good plain form.
		return output{Text: useful}
	case clean.shows:
		return output{HTML: clean.html, Note: i18n.When(clean.active, i18n.Text("pages.output.partly"))}
	case o.Data["text/markdown"] != "":
		return markdownOutput(string(o.Data["text/markdown"]), nil)
	case clean.active || hasScriptedForm(o.Data):
		return output{Note: needsScript, Text: useful}
	case useful != "" || hasPage && !clean.refused:
		return output{Text: useful}
	case o.Data["text/latex"] != "":
		return output{Note: i18n.Text("pages.output.latex"), Text: terminalText(string(o.Data["text/latex"]))}
	case len(o.Data) > 1 || len(o.Data) == 1 && plain == "":
		return output{Note: i18n.Text("pages.output.unknown")}
	}
	return output{Text: plain}
}

func hasScriptedForm(data bundle) bool {
	for mimeType := range data {
		if strings.HasSuffix(mimeType, "/javascript") || strings.HasPrefix(mimeType, "application/vnd.") {
			return true
		}
	}
	return false
}

const svgType = "image/svg+xml"

// pictureIn returns a data URL, or "". As the source of an img, an SVG runs no script and loads nothing.
func pictureIn(data bundle) (source, mimeType string) {
	for _, mimeType := range []string{"image/png", svgType, "image/jpeg", "image/gif", "image/webp"} {
		text := strings.TrimSpace(string(data[mimeType]))
		// An SVG is stored as text in an output, and in base64 as an attachment.
		if mimeType == svgType && strings.Contains(text, "<svg") {
			return svgSource(text), mimeType
		}
		text = strings.Join(strings.Fields(text), "")
		if _, err := base64.StdEncoding.DecodeString(text); text != "" && err == nil {
			return "data:" + mimeType + ";base64," + text, mimeType
		}
	}
	return "", ""
}

// svgSource adds the namespaces that an SVG can do without only inside a page.
func svgSource(svg string) string {
	for name, space := range map[string]string{"xmlns": "http://www.w3.org/2000/svg", "xmlns:xlink": "http://www.w3.org/1999/xlink"} {
		if _, rest, _ := strings.Cut(svg, "<svg"); !strings.Contains(rest[:max(0, strings.IndexByte(rest, '>'))], name+"=") {
			svg = strings.Replace(svg, "<svg", "<svg "+name+`="`+space+`"`, 1)
		}
	}
	return "data:" + svgType + ";base64," + base64.StdEncoding.EncodeToString([]byte(svg))
}

// maxText is the most of one output's text that is shown: its beginning and its end.
const maxText = 200 << 10

// terminalText is what a terminal would be left showing, without colours: of a line that was redrawn, only the last drawing.
func terminalText(raw string) string {
	var b strings.Builder
	for line := range strings.Lines(raw) {
		line = strings.TrimRight(line, "\r\n")
		b.WriteString(notebook.PlainText(withoutErased(line[strings.LastIndexByte(line, '\r')+1:])) + "\n")
	}
	text := strings.TrimRight(b.String(), "\n")
	if len(text) <= maxText {
		return text
	}
	head, tail := text[:maxText/2], text[len(text)-maxText/2:]
	if end := strings.LastIndexByte(head, '\n'); end > 0 {
		head = head[:end]
	}
	tail = tail[strings.IndexByte(tail, '\n')+1:]
	gap := i18n.With("pages.output.left-out", i18n.Args{"Size": i18n.Bytes(int64(len(text) - len(head) - len(tail)))})
	return strings.ToValidUTF8(head+"\n\n"+gap+"\n\n"+tail, "")
}

// withoutErased applies a line's backspaces.
func withoutErased(line string) string {
	if !strings.Contains(line, "\b") {
		return line
	}
	var kept []rune
	for _, c := range line {
		if c == '\b' {
			kept = kept[:max(0, len(kept)-1)]
		} else {
			kept = append(kept, c)
		}
	}
	return string(kept)
}
