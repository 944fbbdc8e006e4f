package pages

import (
	"bytes"
	"html"
	"regexp"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// cellMarkdown keeps a cell's own HTML, as Jupyter does, and leaves it to sanitise.
var cellMarkdown = sync.OnceValue(func() goldmark.Markdown {
	return goldmark.New(
		goldmark.WithExtensions(extension.Table, extension.Strikethrough, extension.Linkify),
		goldmark.WithParserOptions(parser.WithInlineParsers(util.Prioritized(formulaParser{}, 150))),
		goldmark.WithRendererOptions(goldmarkhtml.WithUnsafe()))
})

// maxMarkdown bounds the time that the parser takes, which some texts make quadratic. A picture's data does not count.
const maxMarkdown = 100 << 10

var inlinePicture = regexp.MustCompile(`;base64,[\w+/=]+`)

// markdownOutput falls back on the text as it was typed.
func markdownOutput(source string, attachments map[string]bundle) output {
	var page bytes.Buffer
	fits := len(source) <= maxMarkdown || len(inlinePicture.ReplaceAllString(source, "")) <= maxMarkdown
	if fits && cellMarkdown().Convert([]byte(source), &page) == nil {
		if clean := sanitise(page.String(), attachments); !clean.refused {
			return output{HTML: clean.html}
		}
	}
	return output{Text: terminalText(source)}
}

// formulaParser keeps LaTeX between dollar signs as it was typed. Markdown would take its stars, underscores and backslashes.
type formulaParser struct{}

func (formulaParser) Trigger() []byte { return []byte{'$'} }

// formula is $$…$$, or $…$ on one line. That has no space just inside, and no digit after it, unlike "$5 or $6".
var formula = regexp.MustCompile(`^(?:(\$\$[^$]+\$\$)|(\$[^\s$](?:[^$\n]*[^\s$\\])?\$)(?:\D|$))`)

func (formulaParser) Parse(_ ast.Node, block text.Reader, _ parser.Context) ast.Node {
	const mostLines, longestLine = 50, 2000
	line, position := block.Position()
	var ahead strings.Builder
	for range mostLines {
		next, _ := block.PeekLine()
		if ahead.Write(next[:min(len(next), longestLine)]); next == nil || len(next) > longestLine || !strings.HasPrefix(ahead.String(), "$$") || strings.Count(ahead.String(), "$") > 2 {
			break
		}
		block.AdvanceLine()
	}
	block.SetPosition(line, position)
	match := formula.FindStringSubmatch(ahead.String())
	if match == nil {
		return nil
	}
	found := match[1] + match[2]
	block.Advance(len(found))
	node := ast.NewString([]byte("<code>" + html.EscapeString(found) + "</code>"))
	node.SetCode(true) // It is written out as it is.
	return node
}
