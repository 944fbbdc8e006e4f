package profileio

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"mvdan.cc/sh/v3/syntax"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/notebook/wording"
)

// A scriptReader turns a job script, or lines from a wiki, into a request. It is a scheduler.Draft.
type scriptReader struct {
	source  string
	request notebook.Request
	name    string
	remarks []Remark
	// line is that of what is being read.
	line int
	// statements and valuesSet count what has been read, up to maxStatements and maxValues.
	statements, valuesSet int
	// hasResources is set once a directive or a submit command has given resources.
	hasResources bool
	// notUTF8 names the first line with a garbled value.
	notUTF8 error

	// values are the script's own variables, where no command is needed to know them.
	values map[string]string
	// setup holds the candidates for set-up lines. An assignment counts only if a later one needs it.
	setup []setupLine
	// cdLines and activation are the lines that the request's own fields have replaced. The job applies those
	// fields after the set-up lines, so the lines are put back among them if a later one depends on them.
	cdLines, activation []string
	// newVenvs are the virtualenvs that the script creates.
	newVenvs []string
	// modulesInSetup is set once modules must be loaded in the script's order, among the set-up lines.
	modulesInSetup bool
}

var errNothing = wording.Errorf("no request was found; expected a salloc, srun or bsub line, a script with #SBATCH lines, or an exported profile")

func readScript(text string) (*scriptReader, error) {
	text = withReplacements(text)
	if err := settings.CheckUTF8(text, 0, len(text)); err != nil {
		return nil, err
	}
	r := &scriptReader{source: undoTypography(text), values: map[string]string{}}
	file, err := syntax.NewParser().Parse(strings.NewReader(r.source), "")
	if bad, ok := errors.AsType[syntax.ParseError](err); ok {
		return nil, settings.AtLine(int(bad.Pos.Line()), wording.Errorf("this is not shell (%s)", bad.Text))
	} else if err != nil {
		return nil, wording.Errorf("this is not bash: line %w", err)
	}
	r.readDirectives(file)
	for _, statement := range file.Stmts {
		r.readStatement(statement)
	}
	r.finishSetup()
	r.normaliseGPUs()
	if r.notUTF8 != nil {
		return nil, r.notUTF8
	}
	if len(settings.Between(notebook.Request{}, r.request)) == 0 && !r.hasResources {
		return nil, errNothing
	}
	slices.SortStableFunc(r.remarks, func(a, b Remark) int { return a.Line - b.Line })
	return r, r.request.Check()
}

func (r *scriptReader) remark(why Why, text string) {
	r.remarks = append(r.remarks, Remark{r.line, asTyped(text), why})
}

func (r *scriptReader) readDirectives(file *syntax.File) {
	r.line = 0
	for line := range strings.Lines(r.source) {
		r.line++
		m, line := directive.FindStringSubmatch(line), strings.TrimSpace(line)
		switch {
		case m == nil && falseDirective.MatchString(line):
			r.remark(NotUnderstood, line)
		case m == nil:
		case len(file.Stmts) > 0 && r.line > int(file.Stmts[0].Pos().Line()):
			r.remark(TooLate, line)
		default:
			// A scheduler splits a directive as a shell would, but gives no other character a meaning.
			if rest := r.readOptions(kindOfDirective(m[1]).Dialect, directiveWords(m[2])); len(rest) > 0 {
				r.remark(NotUnderstood, joined(rest))
			}
		}
	}
}

var (
	directiveWord = regexp.MustCompile(`#.*|(?:"[^"]*"|'[^']*'|[^\s#])+`)
	quotedPart    = regexp.MustCompile(`"([^"]*)"|'([^']*)'`)
)

func directiveWords(text string) (words []scheduler.Word) {
	for _, found := range directiveWord.FindAllString(text, -1) {
		if found[0] != '#' {
			words = append(words, scheduler.Word{Text: quotedPart.ReplaceAllString(found, "$1$2")})
		}
	}
	return words
}

// readOptions returns the words that follow the options.
func (r *scriptReader) readOptions(dialect *scheduler.Dialect, words []scheduler.Word) []scheduler.Word {
	r.hasResources = true
	r.checkEncoding(r.line, joined(words))
	flags, rest := dialect.Split(words)
	for _, flag := range flags {
		dialect.Import(r, flag)
	}
	return rest
}

// maxValues bounds the time that a long list takes, as the whole request is checked for each item. Those beyond are still listed.
const maxValues = 1000

// Set gives a field its value, or else remarks on typed, which is how the script had it.
func (r *scriptReader) Set(name string, value scheduler.Word, typed string) bool {
	if r.valuesSet++; r.valuesSet > maxValues {
		r.remark(NotUnderstood, typed)
		return false
	}
	r.checkEncoding(r.line, value.Text)
	field, _ := settings.FieldNamed(name)
	text, isPath := value.Text, name == "dir" || name == "venv" || name == "conda" || name == "requirements"
	if field.Kind == settings.List {
		text = field.Get(r.request) + "\n" + text
	}
	changed, err := settings.Change{name: text}.Apply(r.request)
	switch {
	case strings.Contains(value.Text, placeholderOpen):
		r.remark(Placeholder, typed)
	case err != nil || value.Text == "" || value.Computed || !isPath && strings.Contains(value.Text, "$"):
		r.remark(NotUnderstood, typed)
	default:
		r.request = changed
		return true
	}
	return false
}

func (r *scriptReader) Resources() *scheduler.Resources { return &r.request.Resources }

func (r *scriptReader) SetName(name string) bool {
	valid := settings.CheckName(name) == nil && !strings.ContainsAny(name, "$"+placeholderOpen)
	if valid {
		r.name = name
	}
	return valid
}

func (r *scriptReader) Export(variable, value string) bool {
	valid := plainVariable.MatchString("$" + variable)
	if valid {
		r.keepAsSetup("export "+variable+"="+shellescape.Quote(value), "")
	}
	return valid
}

func (r *scriptReader) Remark(why scheduler.Verdict, typed string) { r.remark(Why(why), typed) }

// IsRelative reports whether a path on the cluster depends on the current folder.
func IsRelative(name string) bool { return name != "" && !strings.ContainsAny(name[:1], "/~$") }

// inFolder makes a path mean what it does at this line. A script is taken to begin at home.
func (r *scriptReader) inFolder(name string) string {
	if !IsRelative(name) {
		return name
	}
	if !IsRelative(r.request.Dir) {
		return path.Join(r.request.Dir, name)
	}
	return "~/" + path.Join(r.request.Dir, name)
}

// normaliseGPUs moves cards that are asked for on each node to where the form shows them, if there is one node.
func (r *scriptReader) normaliseGPUs() {
	q := &r.request
	if cards := q.AskedGPUs(); q.GPUs.Count == 0 && cards.Count > 0 && (q.Nodes == 1 || q.Nodes == 0 && q.Tasks <= 1) {
		q.GPUs, q.GRES = cards, ""
	}
}
