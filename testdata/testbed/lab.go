package testbed

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// A Cell is a code cell of a notebook, as its file or a page has it.
type Cell struct {
	Source string
	// Count is 0 for a cell that has no number.
	Count int
	// Output has a line "KIND: TEXT" or more for each output. A picture's text is its type and its size.
	Output string
}

// lines is text that a notebook stores as one string or as a list of them.
type lines string

func (l *lines) UnmarshalJSON(data []byte) error {
	var parts []string
	if json.Unmarshal(data, &parts) != nil {
		return json.Unmarshal(data, (*string)(l))
	}
	*l = lines(strings.Join(parts, ""))
	return nil
}

type notebookFile struct {
	Cells []struct {
		Type    string `json:"cell_type"`
		Source  lines  `json:"source"`
		Count   int    `json:"execution_count"`
		Outputs []struct {
			Type  string           `json:"output_type"`
			Name  string           `json:"name"`
			Text  lines            `json:"text"`
			Error string           `json:"ename"`
			Data  map[string]lines `json:"data"`
		} `json:"outputs"`
	} `json:"cells"`
}

func (f notebookFile) cells() (cells []Cell) {
	for _, stored := range f.Cells {
		var text strings.Builder
		for _, output := range stored.Outputs {
			switch picture := output.Data["image/png"]; {
			case output.Type == "stream":
				fmt.Fprintf(&text, "%s: %s", output.Name, output.Text)
			case picture != "":
				fmt.Fprintf(&text, "image/png: %d\n", len(strings.TrimSpace(string(picture))))
			default:
				fmt.Fprintf(&text, "%s: %s%s\n", output.Type, output.Error, output.Data["text/plain"])
			}
		}
		if stored.Type == "code" {
			cells = append(cells, Cell{string(stored.Source), stored.Count, text.String()})
		}
	}
	return cells
}

// WriteNotebook makes a notebook in the user's home. Its cells have no ids, as in most that students are given.
func (u *User) WriteNotebook(t testing.TB, name string, sources ...string) {
	t.Helper()
	var cells []string
	for _, source := range sources {
		quoted, err := json.Marshal(source)
		must(t, err)
		cells = append(cells, fmt.Sprintf(`{"cell_type": "code", "source": %s, "metadata": {}, "execution_count": null, "outputs": []}`, quoted))
	}
	u.WriteFile(t, name, `{"nbformat": 4, "nbformat_minor": 4, "cells": [`+strings.Join(cells, ", ")+
		`], "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3 (ipykernel)", "language": "python"}}}`)
}

// ReadNotebook returns nothing for a file that is not there. One that is not whole fails the test.
func (u *User) ReadNotebook(t testing.TB, name string) []Cell {
	t.Helper()
	data, err := os.ReadFile(u.Path(name))
	if os.IsNotExist(err) {
		return nil
	}
	must(t, err)
	var file notebookFile
	must(t, json.Unmarshal(data, &file))
	return file.cells()
}

// WaitCells waits until read gives these cells, and otherwise fails the test with those that it last gave.
func WaitCells(t testing.TB, what string, read func() []Cell, want ...Cell) {
	t.Helper()
	var got []Cell
	if !poll(func() bool { got = read(); return slices.Equal(got, want) }) {
		for len(got) > 0 && len(want) > 0 && got[0] == want[0] {
			got, want = got[1:], want[1:]
		}
		t.Fatalf("%s, from the first cell that differs:\ngot  %.3000q\nwant %.3000q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// panel is the open notebook's widget in JupyterLab or Notebook 7. nbferry's pages expose the application.
const panel = `jupyterapp.shell.currentWidget`

// Cells returns what the page of JupyterLab or Notebook 7 holds, whether or not it is scrolled into view.
func (tab *Tab) Cells() []Cell {
	tab.t.Helper()
	var file notebookFile
	must(tab.t, json.Unmarshal([]byte(Eval[string](tab, "JSON.stringify("+panel+".model.toJSON())")), &file))
	return file.cells()
}

// Command runs one of Lab's commands, as its menu would, on the cell with this index. It does not wait for a cell that runs.
func (tab *Tab) Command(index int, id string) {
	tab.t.Helper()
	Eval[bool](tab, fmt.Sprintf(`(panel => {
		panel.content.activeCellIndex = %d;
		panel.content.deselectAll();
		jupyterapp.commands.execute(%q).catch(() => {});
		return new Promise(resolve => setTimeout(resolve, 0, true));
	})(%s)`, index, id, panel))
}

// SetSource replaces a cell's text, as typing would.
func (tab *Tab) SetSource(index int, source string) {
	tab.t.Helper()
	Eval[bool](tab, fmt.Sprintf(`(%s.model.cells.get(%d).sharedModel.setSource(%q), true)`, panel, index, source))
}

// Rename gives the open notebook another name in its folder.
func (tab *Tab) Rename(name string) {
	tab.t.Helper()
	Eval[bool](tab, fmt.Sprintf(`%s.context.rename(%q).then(() => true)`, panel, name))
}

// SaveAndWait saves as Ctrl-S does, and waits until the page has the answer. A question about the file fails the test.
func (tab *Tab) SaveAndWait() {
	tab.t.Helper()
	Eval[bool](tab, `(window.saved = false, `+panel+`.context.save().then(() => window.saved = true), true)`)
	tab.Wait("the save", fmt.Sprintf("window.saved || document.querySelector(%q)", labApp.dialog))
	if dialog := tab.Dialog(); dialog != "" {
		tab.t.Fatalf("saving showed a dialog: %s", dialog)
	}
}

// WaitSaved waits until the page no longer marks the notebook as having unsaved changes.
func (tab *Tab) WaitSaved() {
	tab.t.Helper()
	tab.Wait("the notebook to be marked as saved", "!"+panel+".model.dirty")
}

// Rejoin waits until a tab of JupyterLab or Notebook 7 that has been loaded at a notebook's address has its kernel, which may be busy.
func (tab *Tab) Rejoin() {
	tab.t.Helper()
	tab.app = &labApp
	tab.Wait("the notebook and its kernel", `window.jupyterapp && `+panel+`?.sessionContext?.session?.kernel?.connectionStatus == "connected"`)
}

// Answer types into the box of a cell's input(), and presses Enter.
func (tab *Tab) Answer(text string) {
	tab.t.Helper()
	tab.Wait("the box for an answer", fmt.Sprintf(`(box => box && (box.value = %q,
		box.dispatchEvent(new KeyboardEvent("keydown", {key: "Enter", keyCode: 13, bubbles: true})), true))(document.querySelector(".jp-Stdin-input"))`, text))
}

// Choose waits for a dialog that has a button with this label, and clicks that.
func (tab *Tab) Choose(label string) {
	tab.t.Helper()
	tab.Wait("the button "+label, fmt.Sprintf(`(button => button && (button.click(), true))(
		[...document.querySelectorAll(".jp-Dialog button")].find(button => button.innerText == %q))`, label))
}
