package pages

import (
	"cmp"
	"html/template"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/microcosm-cc/bluemonday"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"nbferry/app/internal/i18n"
)

// allowed is text, tables, links and pictures that are in the page itself. Colours go, as they would not suit both
// a light and a dark page, and so do classes, with which a cell could pass for the page's own words.
var allowed = sync.OnceValue(func() *bluemonday.Policy {
	p := bluemonday.NewPolicy()
	p.AllowElements(strings.Fields(`abbr b blockquote br center cite code dd del details div dl dt em figcaption figure h1 h2 h3 h4 h5 h6
		hr i ins kbd mark p pre q s samp small span strike strong sub summary sup tt u var`)...)
	p.AllowLists()
	p.AllowTables()
	p.AllowAttrs("start").Matching(bluemonday.Integer).OnElements("ol")
	p.AllowAttrs("id").OnElements("a", "h1", "h2", "h3", "h4", "h5", "h6")
	p.AllowAttrs("href", "name").OnElements("a")
	p.AllowAttrs("src", "alt").OnElements("img")
	p.AllowAttrs("width", "height").Matching(bluemonday.NumberOrPercent).OnElements("img")
	p.AllowStyles("text-align", "font-weight", "font-style").Globally()
	p.AllowURLSchemes("http", "https", "mailto")
	p.AllowRelativeURLs(true)
	// AllowDataURIImages would drop what browsers show, such as "image/jpg" or an SVG that is not in base64.
	p.AllowURLSchemeWithCustomPolicy("data", func(u *url.URL) bool { return strings.HasPrefix(u.Opaque, "image/") })
	return p
})

// A fragment is a notebook's HTML, made fit for the page.
type fragment struct {
	html template.HTML
	// shows is set if anything is left to see. active is set if it had scripts, frames or players, and controls if it had a form's parts.
	shows, active, controls bool
	// refused is set for HTML that is too large or nested too deeply to be parsed.
	refused bool

	attachments map[string]bundle
	// uses counts how often each of those has been put in.
	uses map[string]int
}

// These bound the memory that a page takes, as does the notebook's size. An attachment that is used more often is only named.
const maxTags, maxUses = 400_000, 20

// sanitise parses the HTML first, so that no tag is left open or closes one of the page's. The policy has the last word.
func sanitise(source string, attachments map[string]bundle) fragment {
	f := fragment{attachments: attachments, uses: map[string]int{}}
	if f.refused = strings.Count(source, "<") > maxTags; f.refused {
		return f
	}
	holder := &html.Node{Type: html.ElementNode, Data: "div", DataAtom: atom.Div}
	nodes, err := html.ParseFragment(strings.NewReader(source), holder)
	if f.refused = err != nil; f.refused {
		return f
	}
	for _, node := range nodes {
		holder.AppendChild(node)
	}
	f.adapt(holder)
	f.html = template.HTML(allowed().Sanitize(htmlOf(holder)))
	return f
}

func htmlOf(node *html.Node) string {
	var text strings.Builder
	_ = html.Render(&text, node) // What was parsed can be written.
	return text.String()
}

// adapt replaces or removes what would not work among a node's children.
func (f *fragment) adapt(parent *html.Node) {
	for _, node := range slices.Collect(parent.ChildNodes()) {
		if node.Type != html.ElementNode {
			f.shows = f.shows || node.Type == html.TextNode && strings.TrimSpace(node.Data) != ""
			continue
		}
		switch node.DataAtom {
		case atom.Script, atom.Iframe, atom.Object, atom.Embed, atom.Canvas, atom.Video, atom.Audio:
			f.active = true
			parent.RemoveChild(node)
		case atom.Input, atom.Button, atom.Select, atom.Textarea:
			f.controls = true
			parent.RemoveChild(node)
		case atom.Style, atom.Title, atom.Template, atom.Noscript, atom.Noembed, atom.Noframes:
			parent.RemoveChild(node)
		case atom.Svg:
			f.shows = true
			replace(node, &html.Node{Type: html.ElementNode, Data: "img", Attr: []html.Attribute{{Key: "src", Val: svgSource(htmlOf(node))}}})
		case atom.Img:
			f.shows = true
			f.adaptPicture(node)
		case atom.A:
			to := attribute(node, "href")
			setAttribute(node, "href", i18n.When(mayFollow(to), to))
			f.adapt(node)
		case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
			setAttribute(node, "id", cmp.Or(attribute(node, "id"), jupyterAnchor(node)))
			f.adapt(node)
		default:
			f.adapt(node)
		}
	}
}

// adaptPicture puts an attachment in, and words in the place of a picture that is elsewhere.
func (f *fragment) adaptPicture(img *html.Node) {
	source := strings.TrimSpace(attribute(img, "src"))
	if name, attached := strings.CutPrefix(source, "attachment:"); attached {
		if unescaped, err := url.PathUnescape(name); err == nil && f.attachments[name] == nil {
			name = unescaped
		}
		var data string
		if f.uses[name]++; f.uses[name] <= maxUses {
			data, _ = pictureIn(f.attachments[name])
		}
		source = cmp.Or(data, name)
	}
	if strings.HasPrefix(source, "data:image/") {
		setAttribute(img, "src", source)
		return
	}
	words := i18n.With("pages.output.picture-elsewhere", i18n.Args{"Subject": i18n.Clip(cmp.Or(attribute(img, "alt"), source), 120)})
	note := &html.Node{Type: html.ElementNode, Data: "em"}
	note.AppendChild(&html.Node{Type: html.TextNode, Data: words})
	replace(img, note)
}

// webHost has a name on the web. A number or localhost could be a port of this computer's, such as Jupyter's.
var webHost = regexp.MustCompile(`^([a-z0-9_-]+\.)+[a-z][a-z0-9-]+$`)

// mayFollow holds for a link within the page, or to the web. One to a file beside the notebook would lead nowhere.
func mayFollow(link string) bool {
	to, err := url.Parse(link)
	if err != nil {
		return false
	}
	host := strings.ToLower(to.Hostname())
	onWeb := (to.Scheme == "http" || to.Scheme == "https") && webHost.MatchString(host) && !strings.HasSuffix(host, ".localhost")
	return onWeb || to.Scheme == "mailto" || strings.HasPrefix(link, "#")
}

// jupyterAnchor is what a notebook's table of contents calls a heading.
func jupyterAnchor(heading *html.Node) string {
	var words strings.Builder
	for node := range heading.Descendants() {
		if node.Type == html.TextNode {
			words.WriteString(node.Data)
		}
	}
	return strings.ReplaceAll(strings.TrimSpace(words.String()), " ", "-")
}

func replace(old, with *html.Node) {
	old.Parent.InsertBefore(with, old)
	old.Parent.RemoveChild(old)
}

func attribute(node *html.Node, key string) string {
	if i := slices.IndexFunc(node.Attr, func(a html.Attribute) bool { return a.Key == key }); i >= 0 {
		return node.Attr[i].Val
	}
	return ""
}

// setAttribute removes it for an empty value.
func setAttribute(node *html.Node, key, value string) {
	node.Attr = slices.DeleteFunc(node.Attr, func(a html.Attribute) bool { return a.Key == key })
	if value != "" {
		node.Attr = append(node.Attr, html.Attribute{Key: key, Val: value})
	}
}
