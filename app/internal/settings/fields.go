package settings

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/notebook/wording"
)

// Kind is the shape of a Field's text.
type Kind int

// The kinds of Field.
const (
	Text Kind = iota // one value
	List             // one item a line
	Bool             // "true" or empty
)

// A Field is one part of a Request, as a flag, a key in config.toml and a row of the form.
type Field struct {
	// Name is the flag and the key, in Slurm's spelling.
	Name string
	Kind Kind
	// Choices are all the values of a field that has only a few.
	Choices []string
	// Multiline marks Text that may span lines.
	Multiline bool
	// Rival names the field that cannot be set together with this one.
	Rival string

	get    func(*Request) string
	set    func(*Request, string) error
	amount bool
	count  bool
}

// Fields has every part of a Request, in the order that it is shown.
var Fields = []Field{
	textField("account", func(r *Request) *string { return &r.Account }),
	textField("partition", func(r *Request) *string { return &r.Partition }),
	textField("qos", func(r *Request) *string { return &r.QOS }),
	parsedField("time", scheduler.ParseDuration, func(r *Request) *scheduler.Duration { return &r.Time }),
	countField("nodes", func(r *Request) *int { return &r.Nodes }),
	countField("ntasks", func(r *Request) *int { return &r.Tasks }),
	countField("ntasks-per-node", func(r *Request) *int { return &r.TasksPerNode }),
	countField("cpus-per-task", func(r *Request) *int { return &r.CPUsPerTask }),
	memoryField("mem", func(r *Request) *scheduler.Memory { return &r.Memory }).against("mem-per-cpu"),
	memoryField("mem-per-cpu", func(r *Request) *scheduler.Memory { return &r.MemoryPerCPU }).against("mem"),
	parsedField("gpus", scheduler.ParseGPUs, func(r *Request) *scheduler.GPUs { return &r.GPUs }),
	cardsField(),
	textField("gres", func(r *Request) *string { return &r.GRES }),
	textField("constraint", func(r *Request) *string { return &r.Constraint }),
	textField("reservation", func(r *Request) *string { return &r.Reservation }),
	boolField("exclusive", func(r *Request) *bool { return &r.Exclusive }),
	listField("scheduler-arg", func(r *Request) *[]string { return &r.Args }),
	choiceField("submit", func(r *Request) *scheduler.Submit { return &r.Submit },
		scheduler.SubmitAuto, scheduler.SubmitInteractive, scheduler.SubmitBatch),
	textField("dir", func(r *Request) *string { return &r.Dir }),
	boolField("create-dir", func(r *Request) *bool { return &r.CreateDir }),
	listField("module", func(r *Request) *[]string { return &r.Modules }),
	scriptField("setup", func(r *Request) *string { return &r.Setup }),
	textField("venv", func(r *Request) *string { return &r.Venv }).against("conda"),
	textField("conda", func(r *Request) *string { return &r.Conda }).against("venv"),
	packagesField(),
	textField("requirements", func(r *Request) *string { return &r.Requirements }),
	scriptField("requirements-text", func(r *Request) *string { return &r.RequirementsText }),
	boolField("fresh", func(r *Request) *bool { return &r.Fresh }),
	boolField("download", func(r *Request) *bool { return &r.Download }),
	textField("container", func(r *Request) *string { return &r.Container }),
	textField("dockerfile", func(r *Request) *string { return &r.Dockerfile }),
	choiceField("interface", func(r *Request) *notebook.Interface { return &r.Interface }, notebook.Lab, notebook.Notebook),
	parsedField("idle-stop", scheduler.ParseDuration, func(r *Request) *scheduler.Duration { return &r.IdleStop }),
}

// FieldNamed finds one of Fields.
func FieldNamed(name string) (Field, bool) {
	if i := slices.IndexFunc(Fields, func(f Field) bool { return f.Name == name }); i >= 0 {
		return Fields[i], true
	}
	return Field{}, false
}

// Get spells the field's value in r as Set reads it. It is empty where the field is not set.
func (f Field) Get(r Request) string { return f.get(&r) }

// Set reads text into r, and leaves r alone if it cannot. Empty text clears the
// field. Whether the fields suit each other is for Request.Check to say.
func (f Field) Set(r *Request, text string) error {
	text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
	var alone Request
	if err := f.set(&alone, text); err != nil {
		return err
	}
	if err := alone.Check(); err != nil {
		return err
	}
	return f.set(r, text)
}

// SetFromForm is Set for people who may not know Slurm, to whom a bare 16 is
// not 16 megabytes: an amount of memory needs its unit.
func (f Field) SetFromForm(r *Request, text string) error {
	number := strings.TrimSpace(text)
	if f.amount && number != "" && number != "0" && strings.Trim(number, "0123456789.,") == "" {
		return wording.Errorf("%[1]s needs a unit; write %[1]s GB or %[1]s MB", number)
	}
	return f.Set(r, text)
}

func (f Field) against(rival string) Field {
	f.Rival = rival
	return f
}

func textField(name string, at func(*Request) *string) Field {
	return Field{
		Name: name,
		get:  func(r *Request) string { return *at(r) },
		set:  func(r *Request, text string) error { *at(r) = text; return nil },
	}
}

func cardsField() Field {
	f := textField("cards", func(r *Request) *string { return &r.Cards })
	f.set = func(r *Request, text string) error {
		r.Cards = strings.Join(strings.Fields(strings.ReplaceAll(text, ",", " ")), ",")
		return nil
	}
	return f
}

func scriptField(name string, at func(*Request) *string) Field {
	f := textField(name, at)
	f.Multiline = true
	return f
}

func choiceField[T ~string](name string, at func(*Request) *T, choices ...T) Field {
	f := Field{
		Name: name,
		get:  func(r *Request) string { return string(*at(r)) },
		set:  func(r *Request, text string) error { *at(r) = T(strings.ToLower(text)); return nil },
	}
	for _, choice := range choices {
		f.Choices = append(f.Choices, string(choice))
	}
	return f
}

func parsedField[T fmt.Stringer](name string, parse func(string) (T, error), at func(*Request) *T) Field {
	return Field{
		Name: name,
		get:  func(r *Request) string { return (*at(r)).String() },
		set: func(r *Request, text string) (err error) {
			var value T
			if text != "" {
				value, err = parse(text)
			}
			*at(r) = value
			return err
		},
	}
}

func memoryField(name string, at func(*Request) *scheduler.Memory) Field {
	f := parsedField(name, scheduler.ParseMemory, at)
	f.amount = true
	return f
}

func countField(name string, at func(*Request) *int) Field {
	return Field{
		Name:  name,
		count: true,
		get:   func(r *Request) string { return spellCount(*at(r)) },
		set: func(r *Request, text string) error {
			n, err := strconv.ParseInt(text, 10, 32)
			if text != "" && (err != nil || n < 1) {
				return wording.Errorf("%.40q is not a whole number from 1 up", text)
			}
			*at(r) = int(n)
			return nil
		},
	}
}

func spellCount(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func boolField(name string, at func(*Request) *bool) Field {
	return Field{
		Name: name,
		Kind: Bool,
		get: func(r *Request) string {
			if *at(r) {
				return "true"
			}
			return ""
		},
		set: func(r *Request, text string) error {
			switch strings.ToLower(text) {
			case "true", "yes", "on", "1":
				*at(r) = true
			case "false", "no", "off", "0", "":
				*at(r) = false
			default:
				return wording.Errorf("%.40q is neither true nor false", text)
			}
			return nil
		},
	}
}

// plainNames matches a line such as "numpy, pandas". pip would refuse it, but only after the wait in the queue.
var plainNames = regexp.MustCompile(`(?m)^[ \t]*[A-Za-z][\w.-]*(?:[ \t,]+[A-Za-z][\w.-]*)+[ \t,]*$`)

func packagesField() Field {
	f := listField("package", func(r *Request) *[]string { return &r.Packages })
	setLines, oneALine := f.set, strings.NewReplacer(" ", "\n", "\t", "\n", ",", "\n")
	f.set = func(r *Request, text string) error {
		return setLines(r, plainNames.ReplaceAllStringFunc(text, oneALine.Replace))
	}
	return f
}

func listField(name string, at func(*Request) *[]string) Field {
	return Field{
		Name: name,
		Kind: List,
		get:  func(r *Request) string { return strings.Join(*at(r), "\n") },
		set: func(r *Request, text string) error {
			*at(r) = nil
			for line := range strings.Lines(text) {
				if item := strings.TrimSpace(line); item != "" {
					*at(r) = append(*at(r), item)
				}
			}
			return nil
		},
	}
}
