package port

import (
	"bytes"
	_ "embed"
	"html/template"
	"io"
	"net/http"

	"nbferry/app/internal/words"
)

// A Page explains why there is no Jupyter to show. Any local program can read it, so it holds no secret.
type Page struct {
	Title, Status, Hint string
	// Final means that nothing will be forwarded again: the page does not reload, and other requests are not held.
	Final bool
}

// Language tells the browser how to read the page out, and whether to offer a translation.
func (Page) Language() words.Language { return words.Current() }

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New("page").Parse(pageSource))

func (p Page) response() *http.Response {
	var body bytes.Buffer
	_ = pageTemplate.Execute(&body, p) // Strings into a buffer cannot fail.
	return &http.Response{
		StatusCode: http.StatusServiceUnavailable,
		Header: http.Header{
			"Content-Type":            {"text/html; charset=utf-8"},
			"Cache-Control":           {"no-store"},
			"Content-Security-Policy": {"default-src 'none'; style-src 'unsafe-inline'; img-src data:"},
		},
		ContentLength: int64(body.Len()),
		Body:          io.NopCloser(&body),
	}
}
