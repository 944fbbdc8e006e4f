package settings

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/notebook/wording"
)

func (f Field) excluding(other string) Field {
	f.Excludes = other
	return f
}

func textField(name string, at func(*notebook.Request) *string) Field {
	return Field{
		Name: name,
		get:  func(r *notebook.Request) string { return *at(r) },
		set:  func(r *notebook.Request, text string) error { *at(r) = text; return nil },
	}
}

func cardsField() Field {
	f := textField("cards", func(r *notebook.Request) *string { return &r.Cards })
	f.set = func(r *notebook.Request, text string) error {
		r.Cards = strings.Join(strings.Fields(strings.ReplaceAll(text, ",", " ")), ",")
		return nil
	}
	return f
}

func scriptField(name string, at func(*notebook.Request) *string) Field {
	f := textField(name, at)
	f.Multiline, f.shape = true, script
	return f
}

func choiceField[T ~string](name string, at func(*notebook.Request) *T, choices ...T) Field {
	f := Field{
		Name: name,
		get:  func(r *notebook.Request) string { return string(*at(r)) },
		set:  func(r *notebook.Request, text string) error { *at(r) = T(strings.ToLower(text)); return nil },
	}
	for _, choice := range choices {
		f.Choices = append(f.Choices, string(choice))
	}
	return f
}

func parsedField[T fmt.Stringer](name string, parse func(string) (T, error), at func(*notebook.Request) *T) Field {
	return Field{
		Name: name,
		get:  func(r *notebook.Request) string { return (*at(r)).String() },
		set: func(r *notebook.Request, text string) (err error) {
			var value T
			if text != "" {
				value, err = parse(text)
			}
			*at(r) = value
			return err
		},
	}
}

func memoryField(name string, at func(*notebook.Request) *scheduler.Memory) Field {
	f := parsedField(name, scheduler.ParseMemory, at)
	f.checkUnit = func(text string) error {
		if isBareNumber(text) {
			return wording.Errorf("%[1]s needs a unit; write %[1]s GB or %[1]s MB", text)
		}
		return nil
	}
	return f
}

// clockTime is minutes and seconds to Slurm, and hours and minutes to most people.
var clockTime = regexp.MustCompile(`^(\d{1,7}):(\d{1,6})$`)

func durationField(name string, at func(*notebook.Request) *scheduler.Duration) Field {
	f := parsedField(name, scheduler.ParseDuration, at)
	f.checkUnit = func(text string) error {
		if isBareNumber(text) {
			return wording.Errorf("%[1]s needs a unit; write %[1]s h or %[1]s min", text)
		}
		if m := clockTime.FindStringSubmatch(text); m != nil {
			return wording.Errorf("the units are missing; write %[1]s h %[2]s min or %[1]s min %[2]s s", m[1], m[2])
		}
		return nil
	}
	return f
}

// isBareNumber leaves out 0, which is the same in any unit.
func isBareNumber(text string) bool {
	return text != "" && text != "0" && strings.Trim(text, "0123456789.,") == ""
}

func countField(name string, at func(*notebook.Request) *int) Field {
	return Field{
		Name:  name,
		shape: bare,
		get:   func(r *notebook.Request) string { return formatCount(*at(r)) },
		set: func(r *notebook.Request, text string) error {
			n, err := strconv.ParseInt(text, 10, 32)
			if text != "" && (err != nil || n < 1) {
				return wording.Errorf("%.40q is not a whole number from 1 up", text)
			}
			*at(r) = int(n)
			return nil
		},
	}
}

func formatCount(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func boolField(name string, at func(*notebook.Request) *bool) Field {
	return Field{
		Name:  name,
		Kind:  Bool,
		shape: bare,
		get: func(r *notebook.Request) string {
			if *at(r) {
				return "true"
			}
			return ""
		},
		set: func(r *notebook.Request, text string) error {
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
	f := listField("package", func(r *notebook.Request) *[]string { return &r.Packages })
	setLines, oneALine := f.set, strings.NewReplacer(" ", "\n", "\t", "\n", ",", "\n")
	f.set = func(r *notebook.Request, text string) error {
		return setLines(r, plainNames.ReplaceAllStringFunc(text, oneALine.Replace))
	}
	return f
}

func listField(name string, at func(*notebook.Request) *[]string) Field {
	return Field{
		Name:  name,
		Kind:  List,
		shape: list,
		get:   func(r *notebook.Request) string { return strings.Join(*at(r), "\n") },
		set: func(r *notebook.Request, text string) error {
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
