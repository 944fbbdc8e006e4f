package pages

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
)

// These are the parts of nbformat 4 that a page shows.

type notebookFile struct {
	Format int        `json:"nbformat"`
	Cells  []cellData `json:"cells"`
}

type cellData struct {
	Type        string            `json:"cell_type"`
	Source      multiline         `json:"source"`
	Attachments map[string]bundle `json:"attachments"`
	// Count is set once the cell has begun to run.
	Count   *int         `json:"execution_count"`
	Outputs []outputData `json:"outputs"`
}

type outputData struct {
	Type string `json:"output_type"`
	// Name and Text are a stream's.
	Name string    `json:"name"`
	Text multiline `json:"text"`

	Data     bundle                 `json:"data"`
	Metadata map[string]pictureSize `json:"metadata"`

	ErrorName  string   `json:"ename"`
	ErrorValue string   `json:"evalue"`
	Traceback  []string `json:"traceback"`
}

// A bundle has one thing in several forms, by MIME type.
type bundle map[string]multiline

type pictureSize struct {
	Width float64 `json:"width"`
}

// A multiline is text, which is stored whole or as a list of lines. Any other JSON, as of a Plotly figure, leaves it empty.
type multiline string

func (m *multiline) UnmarshalJSON(data []byte) error {
	var lines []string
	switch data[0] {
	case '"':
		return json.Unmarshal(data, (*string)(m))
	case '[':
		_ = json.Unmarshal(data, &lines) // What is not text is passed over.
	}
	*m = multiline(strings.Join(lines, ""))
	return nil
}

// readNotebook passes over a value of the wrong type, as libraries put all kinds of things into metadata.
func readNotebook(text []byte) (file notebookFile, _ error) {
	err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &file)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !mistyped {
		return file, err
	}
	if file.Format < 4 || file.Cells == nil {
		return file, errors.New("it is not in nbformat 4")
	}
	return file, nil
}
