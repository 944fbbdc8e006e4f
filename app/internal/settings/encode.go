package settings

import (
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

type tableKind string

const (
	clusterTable tableKind = "cluster"
	profileTable tableKind = "profile"
)

// A tableID matches a header whatever its spelling. The zero value is the top of the file.
type tableID struct {
	kind tableKind
	name string
}

// A table is one section as nbferry would write it.
type table struct {
	id     tableID
	header string
	rows   []row
}

type row struct{ key, value string }

func tablesOf(s Settings) []table {
	tables := []table{{rows: rowsOf(topKeys, s)}}
	for _, c := range s.Clusters {
		tables = append(tables, entryTable(clusterTable, clusterKeys, c))
	}
	for _, p := range s.Profiles {
		tables = append(tables, entryTable(profileTable, profileKeys, p))
	}
	return tables
}

func entryTable[E entry](kind tableKind, keys []key[E], e E) table {
	name := strings.TrimSuffix(marshal(map[string]int{e.name(): 0}), " = 0")
	return table{id: tableID{kind, foldName(e.name())}, header: "[" + string(kind) + "." + name + "]", rows: rowsOf(keys, e)}
}

func rowsOf[T any](keys []key[T], from T) []row {
	var rows []row
	for _, k := range keys {
		if text := k.get(from); text != "" {
			rows = append(rows, row{k.name, encodeValue(k.shape, text)})
		}
	}
	return rows
}

func encodeValue(shape shape, text string) string {
	var value struct {
		Text   string   `toml:"text,omitempty"`
		Script string   `toml:"script,omitempty,multiline"`
		List   []string `toml:"list,omitempty"`
	}
	switch shape {
	case bare:
		return text
	case list:
		value.List = strings.Split(text, "\n")
	case script:
		value.Script = text
	case quoted:
		value.Text = text
	}
	_, encoded, _ := strings.Cut(marshal(value), " = ")
	return encoded
}

func marshal[T any](value T) string {
	// Strings and numbers always marshal, and File.write reads the result back.
	data, _ := toml.Marshal(value)
	return strings.TrimSuffix(string(data), "\n")
}

func (t table) value(key string) string {
	if i := slices.IndexFunc(t.rows, func(r row) bool { return r.key == key }); i >= 0 {
		return t.rows[i].value
	}
	return ""
}

func byID(tables []table) map[tableID]table {
	index := make(map[tableID]table, len(tables))
	for _, t := range tables {
		index[t.id] = t
	}
	return index
}

// rewrite returns d, which reads as before, changed as little as it takes to read as after.
func (d document) rewrite(before, after []table) string {
	var out strings.Builder
	old, wanted := byID(before), byID(after)
	for i, section := range d.sections() {
		var id tableID
		if i > 0 {
			id = section[0].table()
		}
		section.rewriteTable(&out, old[id], wanted[id])
	}
	text := out.String()
	out.Reset()
	out.WriteString(strings.TrimRight(text, "\n") + "\n")
	for _, t := range after {
		if _, written := old[t.id]; !written {
			out.WriteString("\n" + t.header + "\n")
			document(nil).rewriteTable(&out, table{}, t)
		}
	}
	return out.String()
}

// rewriteTable writes one section. A table that is gone leaves only its comment lines.
func (d document) rewriteTable(out *strings.Builder, before, after table) {
	// Comments that follow the last setting introduce the next section.
	end := len(d)
	if end > 0 && d[end-1].kind == filler {
		end--
	}
	present := map[string]bool{}
	for _, it := range d[:end] {
		switch name := it.name(); it.kind {
		case header:
			it.write(out, "", before.header, after.header)
		case assignment:
			present[name] = true
			it.write(out, name+" = ", before.value(name), after.value(name))
		case filler:
			out.WriteString(it.text)
		}
	}
	for _, r := range after.rows {
		if !present[r.key] {
			out.WriteString(r.key + " = " + r.value + "\n")
		}
	}
	for _, it := range d[end:] {
		if len(after.rows) == 0 && after.header == "" {
			it.text = strings.TrimLeft(it.text, "\n")
		}
		out.WriteString(it.text)
	}
}

func (it item) write(out *strings.Builder, prefix, before, after string) {
	switch {
	case after == "":
	case after == before:
		out.WriteString(it.text)
	case it.comment != "":
		out.WriteString(prefix + after + " " + it.comment + "\n")
	default:
		out.WriteString(prefix + after + "\n")
	}
}
