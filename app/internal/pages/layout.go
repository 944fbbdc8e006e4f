package pages

import (
	"bytes"
	_ "embed"
	"html/template"
	"net/http"
	"sync"

	"nbferry/app/internal/i18n"
)

var (
	//go:embed pages.html
	templateSource string
	//go:embed pages.css
	styleSheet string
)

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"text":         i18n.Text,
		"language":     i18n.Current,
		"style":        func() template.CSS { return template.CSS(styleSheet) },
		"resultPolicy": func() string { return resultPolicy },
	}).Parse(templateSource))
})

func render[T notebookPage | guidePage | notice](name string, data T) ([]byte, error) {
	var page bytes.Buffer
	err := templates().ExecuteTemplate(&page, name, data)
	return page.Bytes(), err
}

// A notice stands in the place of a page that is not there.
type notice struct{ Title, Hint string }

func serveNotice(w http.ResponseWriter, id i18n.ID) {
	page, _ := render("notice", notice{i18n.Text(id + ".title"), i18n.Text(id + ".hint")}) // Strings into a buffer cannot fail.
	send(w, http.StatusNotFound, htmlType, guidePolicy, page)
}
