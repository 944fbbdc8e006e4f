package envfile

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// poetry is the table tool.poetry, where Poetry kept a project's dependencies before its version 2.
type poetry struct {
	Dependencies    poetryDependencies `json:"dependencies"`
	DevDependencies poetryDependencies `json:"dev-dependencies"`
	Groups          map[string]struct {
		Optional     bool               `json:"optional"`
		Dependencies poetryDependencies `json:"dependencies"`
	} `json:"group"`
	Indexes []index `json:"source"`
}

type poetryDependencies map[string]oneOrMany[textOr[poetryDependency]]

type poetryDependency struct {
	source
	Version  string   `json:"version"`
	Extras   []string `json:"extras"`
	Optional bool     `json:"optional"`
	Develop  bool     `json:"develop"`
	Markers  string   `json:"markers"`
	Python   string   `json:"python"`
	Platform string   `json:"platform"`
}

// addPoetry takes what `poetry install` would.
func (r *reader) addPoetry(p *project) (err error) {
	tool := p.Tool.Poetry
	if tool == nil {
		return nil
	}
	tables := []poetryDependencies{tool.Dependencies, tool.DevDependencies}
	for _, name := range slices.Sorted(maps.Keys(tool.Groups)) {
		if !tool.Groups[name].Optional {
			tables = append(tables, tool.Groups[name].Dependencies)
		}
	}
	for _, index := range tool.Indexes {
		err = cmp.Or(err, r.addIndex(index.URL))
	}
	for _, table := range tables {
		for _, name := range slices.Sorted(maps.Keys(table)) {
			for _, given := range table[name] {
				err = cmp.Or(err, r.addPoetryDependency(name, cmp.Or(given.text, given.table.Version), given.table))
			}
		}
	}
	return err
}

func (r *reader) addPoetryDependency(name, version string, d poetryDependency) error {
	if name == "python" {
		r.python = cmp.Or(r.python, strings.Join(poetryClauses(version), ","))
	}
	if name == "python" || d.Optional {
		return nil
	}
	markers := []string{d.Markers, around("sys_platform == '", d.Platform, "'")}
	for _, clause := range poetryClauses(d.Python) {
		number := strings.TrimLeft(clause, "<>=!~")
		markers = append(markers, "python_version "+strings.TrimSuffix(clause, number)+" '"+number+"'")
	}
	d.Editable = d.Develop
	return r.addFrom(d.source, requirement{name, strings.Join(d.Extras, ","), strings.Join(poetryClauses(version), ","), allOf(markers...)})
}

var poetryClause = regexp.MustCompile(`([\^~<>=!]*)\s*(\d[\w.*+!-]*)`)

// poetryClauses spells Poetry's versions as pip does. pip has no "or", so of such a choice the last is taken.
func poetryClauses(versions string) (clauses []string) {
	for _, m := range poetryClause.FindAllStringSubmatch(versions[strings.LastIndex(versions, "|")+1:], -1) {
		operator, version := m[1], m[2]
		parts := strings.Split(version, ".")
		// kept is the last part that may not change.
		kept := min(1, len(parts)-1)
		switch operator {
		case "", "=":
			clauses = append(clauses, "=="+version)
		case "^":
			if kept = slices.IndexFunc(parts, func(part string) bool { return part != "0" }); kept < 0 {
				kept = len(parts) - 1
			}
			fallthrough
		case "~":
			number, _ := strconv.Atoi(parts[kept][:len(parts[kept])-len(strings.TrimLeft(parts[kept], "0123456789"))])
			clauses = append(clauses, ">="+version, "<"+strings.Join(append(parts[:kept], strconv.Itoa(number+1)), "."))
		default:
			clauses = append(clauses, operator+version)
		}
	}
	return clauses
}
