package envfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"nbferry/app/internal/settings"
	"nbferry/notebook/wording"
)

// readTOML goes by way of JSON, whose decoder lets a key have values of several shapes.
func readTOML[T project | lock](r *reader, name string, limit int) (file T, err error) {
	text, err := r.text(name, limit)
	if err != nil {
		return file, err
	}
	var tree map[string]any
	if err := toml.Unmarshal([]byte(text), &tree); err != nil {
		why := wording.Errorf("this is not valid TOML (%s)", strings.TrimPrefix(err.Error(), "toml: "))
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			return file, settings.AtLine(line, why)
		}
		return file, why
	}
	// Another tool's settings may hold what JSON cannot, such as inf.
	tools, _ := tree["tool"].(map[string]any)
	tree["tool"] = map[string]any{"uv": tools["uv"], "poetry": tools["poetry"], "setuptools": tools["setuptools"]}
	data, err := json.Marshal(tree)
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = wording.Errorf("%s has a value of the wrong kind; a list is written like [\"numpy\", \"pandas\"]", wrong.Field)
	}
	return file, err
}

// oneOrMany is a list that may be written as its only item.
type oneOrMany[T string | source | textOr[poetryDependency]] []T

func (list *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("[")) {
		return json.Unmarshal(data, (*[]T)(list))
	}
	*list = make([]T, 1)
	return json.Unmarshal(data, &(*list)[0])
}

// textOr is a string or a table.
type textOr[T groupInclude | poetryDependency] struct {
	text  string
	table T
}

func (v *textOr[T]) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, &v.text)
	}
	return json.Unmarshal(data, &v.table)
}
