package notebook

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// withVariables has each {NAME} in a line of shell stand for that variable, quoted to suit its place. So a value is one
// word or a part of one, and is never read as shell. A line that does not parse is left for bash to judge.
func withVariables(line string, names []string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return line
	}
	// quotes has, for each byte of text that may hold a {NAME}, what goes before and after the variable there.
	quotes := map[uint][2]string{}
	mark := func(parts []syntax.WordPart, before, after string) {
		for _, part := range parts {
			around := [2]string{before, after}
			switch part := part.(type) {
			case *syntax.Lit:
			case *syntax.SglQuoted:
				if around = [2]string{`'"`, `"'`}; part.Dollar {
					around[1] = `"$'`
				}
			default:
				continue
			}
			for at := part.Pos().Offset(); at < part.End().Offset(); at++ {
				quotes[at] = around
			}
		}
	}
	documents := map[*syntax.Word]bool{}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Redirect:
			// A here-document whose label is quoted takes no variables.
			if documents[node.Hdoc] = true; node.Hdoc != nil && node.Word.Lit() != "" && !strings.Contains(node.Word.Lit(), `\`) {
				mark(node.Hdoc.Parts, "", "")
			}
		case *syntax.Word:
			if !documents[node] {
				mark(node.Parts, `"`, `"`)
			}
		case *syntax.DblQuoted:
			mark(node.Parts, "", "")
		}
	}
	var out strings.Builder
	for at := 0; at < len(line); at++ {
		around, isText := quotes[uint(at)]
		if name := placeholderAt(line, at, names); isText && name != "" {
			out.WriteString(around[0] + "${" + name + "}" + around[1])
			at += len(name) + 1
		} else {
			out.WriteByte(line[at])
		}
	}
	return out.String()
}

// placeholderAt passes over one that is escaped, or is a variable for some other shell.
func placeholderAt(line string, at int, names []string) string {
	if line[at] != '{' || at > 0 && (line[at-1] == '\\' || line[at-1] == '$') {
		return ""
	}
	for _, name := range names {
		if strings.HasPrefix(line[at+1:], name+"}") {
			return name
		}
	}
	return ""
}
