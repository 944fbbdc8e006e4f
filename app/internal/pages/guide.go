package pages

import (
	"bytes"
	"html/template"
	"io/fs"
	"mime"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"nbferry/docs"
)

const indexPage = "README.md"

type guidePage struct {
	Title    string
	Contents []chapter
	Body     template.HTML
}

type chapter struct {
	Title, Link string
	Current     bool
}

// serveGuide has each file at its path under docs, so that the pages' own links hold.
func serveGuide(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, "/")
	body, err := fs.ReadFile(docs.Shipped, name)
	contentType := mime.TypeByExtension(path.Ext(name))
	if err == nil && path.Ext(name) == ".md" {
		contentType = htmlType
		body, err = renderGuide(name, body)
	}
	if err != nil {
		serveNotice(w, "pages.guide.missing")
		return
	}
	send(w, http.StatusOK, contentType, guidePolicy, body)
}

func guideMarkdown() goldmark.Markdown { return goldmark.New(goldmark.WithExtensions(extension.Table)) }

func renderGuide(name string, source []byte) ([]byte, error) {
	markdown, page := guideMarkdown(), guidePage{Contents: contents(name)}
	document := markdown.Parser().Parse(text.NewReader(source))
	anchors := map[string]int{}
	for _, heading := range nodesOf[*ast.Heading](document) {
		title := plainWords(heading, source)
		if page.Title == "" {
			page.Title = title
		}
		heading.SetAttributeString("id", []byte(anchor(title, anchors)))
	}
	for _, link := range nodesOf[*ast.Link](document) {
		if target, local := linkedFile(name, link); local && !isShipped(target) {
			spellOut(link, path.Join("docs", target))
		}
	}
	var body bytes.Buffer
	if err := markdown.Renderer().Render(&body, source, document); err != nil {
		return nil, err
	}
	page.Body = template.HTML(body.String())
	return render("guide", page)
}

// contents are the guide's first page, the chapters in its numbered list, and the reference.
func contents(current string) []chapter {
	const index = "guide/" + indexPage
	source, _ := fs.ReadFile(docs.Shipped, index) // It is built in.
	all := []chapter{{"Guide", "/" + index, current == index}}
	lists := nodesOf[*ast.List](guideMarkdown().Parser().Parse(text.NewReader(source)))
	if i := slices.IndexFunc(lists, (*ast.List).IsOrdered); i >= 0 {
		for _, link := range nodesOf[*ast.Link](lists[i]) {
			if target, local := linkedFile(index, link); local && isShipped(target) {
				all = append(all, chapter{plainWords(link, source), "/" + target, current == target})
			}
		}
	}
	return append(all, chapter{"Reference", "/reference/" + indexPage, strings.HasPrefix(current, "reference/")})
}

// linkedFile is the path under docs that a link on a page leads to, unless that is on the web or in the same page.
func linkedFile(page string, link *ast.Link) (target string, local bool) {
	to, err := url.Parse(string(link.Destination))
	if err != nil || to.Scheme != "" || to.Path == "" {
		return "", false
	}
	return path.Join(path.Dir(page), to.Path), true
}

func isShipped(name string) bool {
	_, err := fs.Stat(docs.Shipped, name)
	return err == nil
}

// spellOut replaces a link with its words, and where to find the page.
func spellOut(link *ast.Link, file string) {
	parent := link.Parent()
	for link.HasChildren() {
		parent.InsertBefore(parent, link, link.FirstChild())
	}
	parent.ReplaceChild(parent, link, ast.NewString([]byte(" ("+file+" in nbferry's source)")))
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)

// anchor names a heading as GitHub does, where the pages are read too.
func anchor(title string, taken map[string]int) string {
	name := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title), ""), " ", "-")
	if taken[name]++; taken[name] > 1 {
		return name + "-" + strconv.Itoa(taken[name]-1)
	}
	return name
}

// nodesOf lists those of one type, in reading order.
func nodesOf[T ast.Node](under ast.Node) (found []T) {
	for node := under.FirstChild(); node != nil; node = node.NextSibling() {
		if typed, ok := node.(T); ok {
			found = append(found, typed)
		}
		found = append(found, nodesOf[T](node)...)
	}
	return found
}

func plainWords(node ast.Node, source []byte) string {
	var words strings.Builder
	for _, part := range nodesOf[*ast.Text](node) {
		words.Write(part.Value(source))
	}
	return words.String()
}
