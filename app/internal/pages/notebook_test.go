package pages

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

// onePixel is a PNG.
const onePixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

func notebookOf(cells ...string) []byte {
	return []byte(`{"nbformat": 4, "cells": [` + strings.Join(cells, ",") + `]}`)
}

func markdownCell(source string) string {
	return `{"cell_type": "markdown", "source": ` + quoted(source) + `, "attachments": {"my plot.png": {"image/png": "` + onePixel + `"}}}`
}

// codeCell has not begun to run if its count is "null".
func codeCell(count, source string, outputs ...string) string {
	return fmt.Sprintf(`{"cell_type": "code", "execution_count": %s, "source": [%s], "outputs": [%s]}`, count, quoted(source), strings.Join(outputs, ","))
}

// display takes pairs of a MIME type and its text.
func display(pairs ...string) string {
	var forms []string
	for i := 0; i < len(pairs); i += 2 {
		forms = append(forms, quoted(pairs[i])+": "+quoted(pairs[i+1]))
	}
	return `{"output_type": "display_data", "data": {` + strings.Join(forms, ",") + `}}`
}

func stream(name, text string) string {
	return `{"output_type": "stream", "name": "` + name + `", "text": ` + quoted(text) + `}`
}

func raised(name, value string) string {
	return fmt.Sprintf(`{"output_type": "error", "ename": %s, "evalue": %s, "traceback": [%s]}`, quoted(name), quoted(value), quoted("\x1b[31m"+name+"\x1b[0m: "+value))
}

// jobThat has not ended if there is no ending.
func jobThat(ending session.Code) session.Session {
	s := session.Session{Cluster: "rorqual", JobID: "4182", State: session.Running, Work: &session.Work{Files: notebook.Files{Result: "/home/ada/train-4182.ipynb"}}}
	if ending != "" {
		s.State, s.Ending, s.Status = session.Ended, ending, "It ended as "+string(ending)
	}
	return s
}

// cellsOf is the part of a finished job's page that holds the cells.
func cellsOf(t *testing.T, cells ...string) string {
	t.Helper()
	page, err := Notebook(notebookOf(cells...), jobThat(session.Finished))
	require.NoError(t, err)
	_, main, _ := strings.Cut(string(page), "<main>")
	return main
}

func TestEachKindOfOutputIsShownInItsBestFormThatNeedsNoScript(t *testing.T) {
	const object, interactive = "<IPython.core.display.HTML object>", "This output is interactive"
	svg := base64.StdEncoding.EncodeToString([]byte(`<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="x"/>`))
	for name, c := range map[string]struct{ output, want, unwanted string }{
		"a table": {
			display("text/html", `<style scoped>td {color: red}</style><table class="dataframe"><tr><th colspan="2">a</th></tr></table>`, "text/plain", "plain"),
			`<th colspan="2">a</th>`, "red",
		},
		"a PNG":  {display("image/png", onePixel+"\n", "text/plain", "<Figure size 640x480>"), `base64,` + onePixel[:40], "<pre>"},
		"a JPEG": {display("image/jpeg", "/9j/4AAQ"), `src="data:image/jpeg;base64,/9j/4AAQ"`, "<pre>"},
		"an SVG": {display(svgType, `<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="x"/>`), svg[:40], "<svg"},
		"a retina figure": {
			`{"output_type": "display_data", "data": {"image/png": "` + onePixel + `"}, "metadata": {"needs_background": "light", "image/png": {"width": 320}}}`,
			`width="320"`, "<pre>",
		},
		"a damaged figure":  {display("image/png", `"><b>`, "text/plain", "Figure 1"), "Figure 1", "<img"},
		"an SVG in a page":  {display("text/html", `<svg><circle r="1"/></svg>`), `<img src="data:image/svg+xml`, "circle"},
		"a misnamed JPEG":   {display("text/html", `<img src="data:image/jpg;base64,/9j/4AAQ">`), `<img src="data:image/jpg;base64,/9j/4AAQ"`, "<pre>"},
		"an SVG as text":    {display("text/html", `<img src="data:image/svg+xml;utf8,<svg x='1'/>">`), `<img src="data:image/svg+xml;utf8,&lt;svg x=`, "<svg"},
		"a link to data":    {display("text/html", `<a href="data:image/svg+xml,x">open</a>`), "open", "data:"},
		"markdown":          {display("text/markdown", "**done**", "text/plain", object), "<strong>done</strong>", "object"},
		"Plotly":            {`{"output_type": "display_data", "data": {"application/vnd.plotly.v1+json": {"data": [1]}}}`, interactive, "<pre>"},
		"a script's canvas": {display("text/html", `<div id="plot"></div><script>draw()</script>`, "text/plain", object), interactive, "object"},
		"one with a PNG":    {display("text/html", `Loading<script>draw()</script>`, "image/png", onePixel), "<img", "Loading"},
		"a scripted table":  {display("text/html", `<table><tr><td>7</td></tr></table><script>sort()</script>`), "A part of this output", "sort"},
		"a widget":          {display("application/vnd.jupyter.widget-view+json", "", "text/plain", "IntSlider(value=3)"), "IntSlider", "<img"},
		"an estimator":      {display("text/html", `<input type="checkbox"><label>fitted</label>`, "text/plain", "SVC(C=2)"), "SVC(C=2)", "fitted"},
		"only LaTeX":        {display("text/latex", `$\frac{a}{b}$`, "text/plain", object), "shown as LaTeX", "object"},
		"SymPy":             {display("text/latex", `$\frac{a}{b}$`, "text/plain", "a/b"), "a/b", "frac"},
		"a PDF":             {display("application/pdf", "JVBERg=="), "only in Jupyter", "JVBERg"},
		"an object":         {display("text/plain", "<Model at 0x7f>"), "&lt;Model at 0x7f&gt;", "Jupyter"},
		"a progress bar": {
			stream("stderr", "\r 10%") + "," + stream("stderr", "\r\x1b[32m100%\x1b[0m\r\nab\b\bdone\n"),
			"stderr\"><pre>\n100%\ndone</pre>", " 10%",
		},
		"a long log":    {stream("stdout", "first\n"+strings.Repeat("middle\n", 20_000)+"lost\n"+strings.Repeat("middle\n", 20_000)+"last"), "left out here", "lost"},
		"an error":      {raised("KeyError", "'age'"), "KeyError: &#39;age&#39;</pre>", "31m"},
		"stray tags":    {display("text/html", `</div></section></main><table><tr><td><b>x`), "<div><table><tbody><tr><td><b>x</b></td></tr></tbody></table></div>", "</main><table>"},
		"a huge table":  {display("text/html", strings.Repeat("<td>1", maxTags+1), "text/plain", object), "only in Jupyter", "<td>"},
		"endless depth": {display("text/html", strings.Repeat("<div>", 100_000)+"x", "text/plain", "plain"), "plain", "<div><div>"},
	} {
		t.Run(name, func(t *testing.T) {
			shown, _, _ := strings.Cut(cellsOf(t, codeCell("1", "run()", c.output)), "<footer")
			require.Contains(t, shown, c.want)
			require.NotContains(t, shown, c.unwanted)
		})
	}
}

func TestAMarkdownCellReadsAsInJupyter(t *testing.T) {
	for source, want := range map[string]string{
		"## My results":                                            `<h2 id="My-results">My results</h2>`,
		"[down](#My-results)":                                      `<a href="#My-results">down</a>`,
		"| a |\n|--:|\n| 1 |":                                      `<td style="text-align: right">1</td>`,
		"![plot](attachment:my%20plot.png)":                        `<img alt="plot" src="data:image/png;base64,` + onePixel,
		`<img src="attachment:my plot.png">`:                       `<img src="data:image/png;base64,` + onePixel,
		"![map](https://example.org/a.png)":                        "A picture that is not in the notebook: map",
		"[paper](https://example.org/a)":                           `<a href="https://example.org/a">paper</a>`,
		"[data](data.csv) [lab](//127.0.0.1:1/)":                   "<p>data lab</p>",
		"<http://localhost:8888/>":                                 "<p>http://localhost:8888/</p>",
		"$a_1 * b_2 * c < \\{d\\}$, *x*":                           `<code>$a_1 * b_2 * c &lt; \{d\}$</code>, <em>x</em>`,
		"$$\na *b* \\\\\nc\n$$ and *x*":                            "<code>$$\na *b* \\\\\nc\n$$</code> and <em>x</em>",
		strings.Repeat("![](attachment:my%20plot.png)", maxUses+1): "not in the notebook: my plot.png",
		"$5 or *only* $6":                                          "$5 or <em>only</em> $6",
		"$$ never *closed*":                                        "$$ never <em>closed</em>",
		strings.Repeat("[", maxMarkdown+1):                         "<pre>\n[[[",
	} {
		require.Contains(t, cellsOf(t, markdownCell(source)), want)
	}
}

func TestThePageSaysHowFarTheJobGot(t *testing.T) {
	cellsWith := func(outputs ...string) []byte {
		return notebookOf(markdownCell("# Title"), codeCell("1", "load()"), codeCell("2", "fit()", outputs...), codeCell("null", "plot()"))
	}
	const marked = `id="nbferry-last">`
	for _, c := range []struct {
		ending session.Code
		text   []byte
		want   []string
	}{
		{session.WorkFailed, cellsWith(raised("KeyError", "age")), []string{`#nbferry-last">Error in cell 2 of 3</a> <code>KeyError: age`, `code bad" ` + marked}},
		{session.TimeLimit, cellsWith(), []string{"It ended as time-limit", "It stopped in cell 2 of 3", `code warning" ` + marked, `code not-run"`}},
		{"", cellsWith(), []string{"was still running", "It had reached cell 2 of 3", marked}},
		{session.Finished, cellsWith(raised("Expected", "")), []string{"banner good", "Job 4182 on rorqual", "/home/ada/train-4182.ipynb"}},
	} {
		page, err := Notebook(c.text, jobThat(c.ending))
		require.NoError(t, err)
		for _, want := range c.want {
			require.Contains(t, string(page), want)
		}
		require.Equal(t, c.ending != session.Finished, strings.Contains(string(page), marked))
	}

	defer i18n.SpeakInTest(i18n.French)()
	page, err := Notebook(cellsWith(raised("KeyError", "age")), jobThat(session.WorkFailed))
	require.NoError(t, err)
	require.Contains(t, string(page), `<html lang="fr">`)
	require.Contains(t, string(page), "Erreur dans la cellule 2 sur 3")
}

func TestWhatIsNoNotebookIsSaidToBeDamaged(t *testing.T) {
	whole := string(notebookOf(codeCell("1", "a")))
	for _, text := range []string{"", "[]", "null", "<html>", whole[:len(whole)-5], `{"nbformat": 3, "worksheets": []}`, `{"nbformat": 4, "cells": 1}`} {
		_, err := Notebook([]byte(text), jobThat(session.Finished))
		problem, _ := errors.AsType[*session.Problem](err)
		require.NotNil(t, problem, text)
		require.Equal(t, session.ResultDamaged, problem.Code)
	}
	for _, text := range []string{"\uFEFF" + whole, string(notebookOf()), string(notebookOf("null", `{"cell_type": "code", "source": 1, "outputs": [{}, 2]}`))} {
		_, err := Notebook([]byte(text), jobThat(session.WorkFailed))
		require.NoError(t, err, text)
	}
}

func BenchmarkAHundredFigures(b *testing.B) {
	var cells []string
	for range 100 {
		cells = append(cells, codeCell("1", "plot()", display("image/png", strings.Repeat("AAAA", 50_000))))
	}
	text := notebookOf(cells...)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		_, err := Notebook(text, jobThat(session.Finished))
		require.NoError(b, err)
	}
}

func FuzzMarkdownCell(f *testing.F) {
	for _, seed := range []string{"$$a\n> b$$", "> $$\n> a\n> $$", "<svg><script>a()</script></svg>", "<math><mtext><table><mglyph><style><img src=x onerror=a()>"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		require.NotRegexp(t, `(?i)<(script|style|svg|iframe|form|meta)|<\w+( \w+="[^"]*")* on\w+=`, string(markdownOutput(source, nil).HTML))
	})
}
