package profileio

import (
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"nbferry/notebook"
)

// A mention is one place where a field's text names a path.
type mention struct {
	field string
	// from and to bound it in the field's text, and written is what it says there, without quotes.
	from, to int
	written  string
	// start is the folder that a relative path starts in, if not at home.
	start     string
	condaName bool
	// doubtful marks a name that is a path only if the login node has such a file.
	doubtful bool
	// private marks what a job writes to, or what is written with its user's name.
	private bool
	// variables can stand in this place, and not only a leading ~. onlyFull says that neither can.
	variables, onlyFull bool
	// spell writes another path for this place. If it is nil, the path goes in as it is.
	spell func(path string, full bool) string
}

// The fields of a cluster that hold a path.
const (
	stateDirField  = "state-dir"
	submitDirField = "submit-dir"
)

// pathFields are all that can hold a path, in the order in which their paths are listed.
var pathFields = []string{
	"dir", "handout", "shared-env", "venv", "conda", "container", "dockerfile", "module", "setup", "package", "requirements-text", stateDirField, submitDirField,
}

var (
	// imageFile is the job's own test in container.sh.
	imageFile = regexp.MustCompile(`^[/~$.]|\.(sif|simg)$`)
	// pipPath has a requirement's path as its last group, after the option or the file: link that leads to it.
	pipPath = regexp.MustCompile(`(?m)^[ \t]*((?:-f|--find-links|-e|--editable|-i|--(?:extra-)?index-url)[ =]+)?((?:[\w.-]+(?:\[[^]\n]*\])? *@ *)?file://)?` +
		`([^-#\s:;[][^\n:;[]*?)(?:\[[^]\n]*\])?(?: *;.*|[ \t]+(?:--|#).*|[ \t]*\\?)$`)
	looksLocal = regexp.MustCompile(`^[.~]|^[^@]*/|^[^@]*\.(whl|zip|tar\.gz)$`)
	modulePath = regexp.MustCompile(`(?m)^/.*$`)
)

// mentionsIn finds the paths in one of pathFields, in order. texts has all of those fields.
func mentionsIn(field string, texts map[string]string) (found []mention) {
	text, dir := texts[field], texts["dir"]
	whole := mention{field: field, to: len(text), written: text, variables: true}
	switch field {
	case "setup":
		return setupMentions(text, texts[submitDirField])
	case "package", "requirements-text":
		return pipMentions(field, text, dir)
	case "module":
		for _, at := range modulePath.FindAllStringIndex(text, -1) {
			found = append(found, mention{field: field, from: at[0], to: at[1], written: text[at[0]:at[1]], onlyFull: true})
		}
		return found
	case "conda":
		whole.condaName = !strings.Contains(text, "/")
		whole.doubtful = whole.condaName
	case "container":
		if texts["dockerfile"] != "" || strings.Contains(text, ":") {
			return nil
		}
		whole.start, whole.doubtful = dir, !imageFile.MatchString(text)
	case "dockerfile":
		whole.start = dir
	case "handout":
		source, _ := notebook.ParseHandout(text)
		if source.Path == "" {
			return nil
		}
		whole.written, whole.onlyFull = source.Path, true
	case "shared-env":
		whole.onlyFull = true
	case "dir", stateDirField, submitDirField:
		whole.private = true
	}
	if text == "" {
		return nil
	}
	return []mention{whole}
}

func pipMentions(field, text, dir string) (found []mention) {
	for _, at := range pipPath.FindAllStringSubmatchIndex(text, -1) {
		option, link := at[2] >= 0, at[4] >= 0
		m := mention{field: field, from: at[6], to: at[7], written: strings.Trim(text[at[6]:at[7]], `"'`), start: dir, onlyFull: link}
		if m.written == "" || !option && !looksLocal.MatchString(m.written) {
			continue
		}
		if field == "requirements-text" {
			// pip fills in only ${NAME} there, and splits an option's line as a shell does.
			m.variables, m.onlyFull = true, false
			m.spell = func(path string, full bool) string {
				if !full {
					path = withVariables(path, func(name string) string { return "${" + name + "}" })
				}
				if option && strings.ContainsAny(path, ` '"`) {
					return shellescape.Quote(path)
				}
				return path
			}
		}
		found = append(found, m)
	}
	return found
}

var homeOrUser = regexp.MustCompile(`^~|\$USER\b`)

// withVariables spells a leading ~ and $USER as variable says.
func withVariables(path string, variable func(name string) string) string {
	return homeOrUser.ReplaceAllStringFunc(path, func(found string) string {
		if found == "~" {
			return variable("HOME")
		}
		return variable("USER")
	})
}

func (m mention) query(user string) notebook.PathQuery {
	q := notebook.PathQuery{Path: withoutOwnTilde(m.written, user), CondaName: m.condaName}
	if !strings.ContainsAny(q.Path[:1], "/~$") {
		q.From = m.start
	}
	return q
}

func withoutOwnTilde(path, user string) string {
	if rest, ok := cutFolder(path, "~"+user); ok {
		return "~" + rest
	}
	return path
}

// cutFolder gives what follows a folder in a path, with its slash.
func cutFolder(path, folder string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(path, folder)
	return rest, ok && folder != "" && (rest == "" || rest[0] == '/')
}
