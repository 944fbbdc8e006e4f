package notebook

import (
	"cmp"
	"encoding/csv"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"al.essio.dev/pkg/shellescape"

	"nbferry/notebook/scheduler"
	"nbferry/notebook/secrets"
	"nbferry/notebook/wording"
)

// MaxTasks is the most that a Sweep may have. It is what Slurm and LSF allow unless a site says otherwise.
const MaxTasks = 1000

// maxValuesSize bounds all of a Sweep's values together.
const maxValuesSize = 64 << 10

// IndexVariable holds a task's place in the range, or else its number.
const IndexVariable = "NBFERRY_INDEX"

// A Sweep runs a batch job's work many times, as the tasks of one job array: once for each combination of its values
// and its range. With no values, a task's number is its place in the range. Otherwise they are numbered from 1.
type Sweep struct {
	Each []Variable `json:"each,omitempty"`
	// Range is as the user gave it, and overrides that of the script's own directive.
	Range       string `json:"range,omitempty"`
	ScriptRange string `json:"script_range,omitempty"`
	// Kept are the tasks that an earlier session has finished, which are not run again.
	Kept []KeptTask `json:"kept,omitempty"`
}

// A Variable takes each of its Values in turn.
type Variable struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
}

// A KeptTask was finished by that Session, in whose folder its log is.
type KeptTask struct {
	Number  int    `json:"number"`
	Session string `json:"session"`
	JobID   string `json:"job_id"`
	Files
}

// ParseVariable reads NAME=A,B,C. A value that holds a comma is in double quotes, as in a CSV file.
func ParseVariable(text string) (Variable, error) {
	name, list, _ := strings.Cut(text, "=")
	reader := csv.NewReader(strings.NewReader(strings.TrimSpace(list)))
	reader.TrimLeadingSpace, reader.LazyQuotes = true, true
	rows, err := reader.ReadAll()
	if err != nil || len(rows) != 1 {
		return Variable{}, wording.Errorf("%.60q is not a name with its values; write it like rate=0.1,0.01", secrets.Mask(text))
	}
	v := Variable{Name: strings.TrimSpace(name), Values: rows[0]}
	for i, value := range v.Values {
		v.Values[i] = strings.TrimSpace(value)
	}
	// Such a list was not meant to be cut there.
	unclosed := strings.Count(list, `"`)%2 == 1 && (strings.HasPrefix(strings.TrimSpace(list), `"`) || quoteAfterComma.MatchString(list))
	if unclosed || slices.ContainsFunc(v.Values, hasOpenBracket) {
		return v, wording.Errorf("a bracket or quote in the values of %.40q is not closed; put a value that holds a comma in double quotes", v.Name)
	}
	return v, v.check()
}

var quoteAfterComma = regexp.MustCompile(`,\s*"`)

func hasOpenBracket(value string) bool {
	return strings.Count(value, "(")+strings.Count(value, "[")+strings.Count(value, "{") > strings.Count(value, ")")+strings.Count(value, "]")+strings.Count(value, "}")
}

// String is what ParseVariable reads.
func (v Variable) String() string {
	var list strings.Builder
	_ = csv.NewWriter(&list).WriteAll([][]string{v.Values}) // It writes to memory.
	return v.Name + "=" + strings.TrimSuffix(list.String(), "\n")
}

var (
	variableName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,63}$`)
	// takenName matches what the job cannot do without, and what bash sets by itself or would evaluate.
	takenName = regexp.MustCompile(`^((nbf_|NBFERRY_|BASH|COMP_|EPOCH).*|PATH|HOME|(OLD)?PWD|IFS|ENV|PS\d|E?UID|PPID|GROUPS|S?RANDOM|SECONDS|LINENO|` +
		`OPTIND|HISTCMD|MAILCHECK|SHELLOPTS|SHLVL|FUNCNAME|DIRSTACK|PIPESTATUS)$`)
)

func (v Variable) check() error {
	all := strings.Join(v.Values, "")
	switch {
	case !variableName.MatchString(v.Name):
		return wording.Errorf("%.40q cannot name a value; begin with a letter, and use only letters without accents, digits and _", v.Name)
	case takenName.MatchString(v.Name):
		return wording.Errorf("the job needs the name %s for itself; choose another", v.Name)
	case len(v.Values) == 0 || slices.Contains(v.Values, ""):
		return wording.Errorf("%s has an empty value; look for a comma too many", v.Name)
	case strings.ContainsFunc(all, unicode.IsControl) || !utf8.ValidString(all):
		return wording.Errorf("a value of %s holds a line break or control character", v.Name)
	}
	return nil
}

// Check reports the first thing in s that cannot be submitted. A script may have yet to give it its range.
func (s *Sweep) Check() error {
	given, err := s.given()
	if err != nil {
		return err
	}
	count, size := max(len(given.Tasks), 1), 0
	for i, v := range s.Each {
		if err := v.check(); err != nil {
			return err
		}
		if slices.ContainsFunc(s.Each[:i], func(earlier Variable) bool { return earlier.Name == v.Name }) {
			return wording.Errorf("%s is named twice; give all of its values in one list", v.Name)
		}
		count, size = min(count*len(v.Values), MaxTasks+1), size+len(v.String())
	}
	switch {
	case count > MaxTasks:
		return wording.Errorf("a sweep can have at most %d tasks; split it, or have each task do more", MaxTasks)
	case size > maxValuesSize:
		return wording.Errorf("the values come to more than 64 KB; put them into files, and give the files' names")
	}
	return nil
}

// given is the range. The user's may give only how many run at once, and leave the tasks to the script's.
func (s *Sweep) given() (scheduler.Array, error) {
	own, err := scheduler.ParseArray(s.Range)
	if err != nil || own.Tasks != nil {
		return own, err
	}
	scripts, err := scheduler.ParseArray(s.ScriptRange)
	scripts.AtOnce = cmp.Or(own.AtOnce, scripts.AtOnce)
	return scripts, err
}

// A TaskPlan is what sets one task apart from the others.
type TaskPlan struct {
	Number int `json:"number"`
	// Values are NAME=VALUE. Where there is a range as well, the last is its IndexVariable.
	Values []string `json:"values,omitempty"`
}

// Tasks lists them all, the Kept ones too. The last variable changes fastest, and the range faster still. s must pass its Check.
func (s *Sweep) Tasks() []TaskPlan {
	given, _ := s.given()
	var tasks []TaskPlan
	if len(s.Each) == 0 {
		for _, number := range given.Tasks {
			tasks = append(tasks, TaskPlan{Number: number})
		}
		return tasks
	}
	all := s.Each
	if given.Tasks != nil {
		all = append(slices.Clip(all), Variable{IndexVariable, spelled(given.Tasks)})
	}
	tasks = []TaskPlan{{}}
	for _, v := range all {
		var longer []TaskPlan
		for _, task := range tasks {
			for _, value := range v.Values {
				longer = append(longer, TaskPlan{len(longer) + 1, append(slices.Clip(task.Values), v.Name+"="+value)})
			}
		}
		tasks = longer
	}
	return tasks
}

func spelled(numbers []int) []string {
	texts := make([]string, len(numbers))
	for i, n := range numbers {
		texts[i] = strconv.Itoa(n)
	}
	return texts
}

// Array is what is submitted: the tasks that are not Kept.
func (s *Sweep) Array() scheduler.Array {
	array, _ := s.given()
	kept := map[int]bool{}
	for _, task := range s.Kept {
		kept[task.Number] = true
	}
	array.Tasks = nil
	for _, task := range s.Tasks() {
		if !kept[task.Number] {
			array.Tasks = append(array.Tasks, task.Number)
		}
	}
	return array
}

// Names are those of the variables that each task gets.
func (s *Sweep) Names() []string {
	names := []string{IndexVariable}
	for _, v := range s.Each {
		names = append(names, v.Name)
	}
	return names
}

// assignments has NAME=VALUE for every value, as a shell would take it. It is nil for nil.
func (s *Sweep) assignments() (all []string) {
	if s == nil {
		return nil
	}
	for _, v := range s.Each {
		for _, value := range v.Values {
			all = append(all, v.Name+"="+shellescape.Quote(value))
		}
	}
	return all
}

// Masked returns the sweep as it may be shown, with the values of a name such as API_KEY hidden.
func (s *Sweep) Masked() *Sweep {
	shown := *s
	shown.Each = nil
	for _, v := range s.Each {
		hidden := Variable{Name: v.Name}
		for _, value := range v.Values {
			if len(secrets.Values(v.Name+"="+shellescape.Quote(value))) > 0 {
				value = secrets.Hidden
			}
			hidden.Values = append(hidden.Values, value)
		}
		shown.Each = append(shown.Each, hidden)
	}
	return &shown
}

// variables is the sweep as tasks.sh reads it, which counts through the values as Tasks does.
func (s *Sweep) variables() string {
	given, _ := s.given()
	indexes, step := given.Tasks, 1
	if indexes == nil {
		for _, task := range s.Tasks() {
			indexes = append(indexes, task.Number)
		}
	}
	if len(indexes) > 1 {
		step = indexes[1] - indexes[0]
	}
	for i, index := range indexes {
		if index != indexes[0]+i*step {
			step = 1
		}
	}
	var values []string
	var counts []int
	for _, v := range s.Each {
		values, counts = append(values, v.Values...), append(counts, len(v.Values))
	}
	list := func(name string, words []string) string {
		return "nbf_" + name + "=(" + shellescape.QuoteCommand(words) + ")\n"
	}
	return list("each", s.Names()[1:]) + list("each_counts", spelled(counts)) + list("each_values", values) + list("indexes", spelled(indexes)) +
		assign("index_step", strconv.Itoa(step)) + assign("has_range", flag(given.Tasks != nil))
}
