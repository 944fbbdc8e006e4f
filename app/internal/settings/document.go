package settings

import (
	"bytes"
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"nbferry/notebook/wording"
)

// A document is config.toml as it was typed. Its items' texts, joined, are the whole file.
type document []item

type itemKind int

const (
	filler     itemKind = iota // comments and empty lines
	header                     // [cluster.NAME]
	assignment                 // key = value
)

// An item is one or more whole lines.
type item struct {
	kind itemKind
	line int
	text string
	// key is the dotted name of a header or an assignment.
	key []string
	// values has one entry unless the value is an array.
	values  []string
	array   bool
	comment string
}

// split cuts text into items. With an error come the items before it.
func split(text []byte) (document, error) {
	var doc document
	done, line := 0, 1
	take := func(it item, end int) {
		if end > done {
			it.line, it.text = line, string(text[done:end])
			doc = append(doc, it)
			done, line = end, line+strings.Count(it.text, "\n")
		}
	}
	parser := unstable.Parser{KeepComments: true}
	parser.Reset(text)
	for parser.NextExpression() {
		node := parser.Expression()
		if node.Kind == unstable.Comment {
			continue
		}
		first, last := span(node)
		take(item{kind: filler}, bytes.LastIndexByte(text[:first], '\n')+1)
		it, err := itemOf(node)
		if err != nil {
			return doc, AtLine(line, err)
		}
		take(it, last+bytes.IndexByte(text[last:], '\n')+1)
	}
	if bad, ok := errors.AsType[*unstable.ParserError](parser.Error()); ok {
		// Highlight is a part of text, so their capacities tell where it begins.
		offset := min(max(cap(text)-cap(bad.Highlight), done), len(text)-1)
		return doc, AtLine(1+bytes.Count(text[:offset], []byte("\n")),
			wording.Errorf("this is not TOML (%s); a line looks like time = '3h', with straight quotes", bad.Message))
	}
	take(item{kind: filler}, len(text))
	return doc, parser.Error()
}

// span returns an offset on the first line of an expression and one on its last.
func span(node *unstable.Node) (first, last int) {
	keys := node.Key()
	keys.Next()
	first = int(keys.Node().Raw.Offset)
	if node.Kind == unstable.KeyValue {
		return first, int(node.Raw.Offset + node.Raw.Length)
	}
	return first, first
}

func itemOf(node *unstable.Node) (item, error) {
	it := item{kind: header}
	for keys := node.Key(); keys.Next(); {
		it.key = append(it.key, string(keys.Node().Data))
	}
	if next := node.Next(); next != nil && next.Kind == unstable.Comment {
		it.comment = string(next.Data)
	}
	if node.Kind == unstable.ArrayTable {
		return it, errHeading
	}
	if node.Kind == unstable.Table {
		return it, nil
	}
	it.kind = assignment
	values := []*unstable.Node{node.Value()}
	if it.array = node.Value().Kind == unstable.Array; it.array {
		values = nil
		for children := node.Value().Children(); children.Next(); {
			values = append(values, children.Node())
		}
	}
	for _, value := range values {
		switch value.Kind {
		case unstable.Comment:
		case unstable.Array, unstable.InlineTable:
			return it, wording.Errorf("%.40q holds a table or a list of lists, which no setting takes", strings.Join(it.key, "."))
		case unstable.Integer:
			it.values = append(it.values, strings.ReplaceAll(string(value.Data), "_", ""))
		default:
			it.values = append(it.values, string(value.Data))
		}
	}
	return it, nil
}
