package results

import (
	"context"
	"encoding/csv"
	"path"
	"strconv"
	"strings"

	"nbferry/app/internal/session"
)

// tableName is the file that says which task had which values.
const tableName = "tasks.csv"

// saveTasks puts the files of all of a sweep's tasks side by side, each under its task's number, with a table of them.
func (d *download) saveTasks(ctx context.Context, s session.Session) error {
	tasks, err := d.Broker.Tasks(ctx, s.ID)
	if err != nil {
		return err
	}
	d.note(s)
	header := []string{"task"}
	for _, pair := range tasks[0].Values {
		name, _, _ := strings.Cut(pair, "=")
		header = append(header, name)
	}
	rows := [][]string{append(header, "state", "exit_code", "result", "output")}
	for _, task := range tasks {
		row, before := []string{strconv.Itoa(task.Number)}, len(d.Files)
		if d.ID, d.prefix = s.ID.TaskID(task.Number), row[0]+"-"; task.JobID != "" {
			if err := d.saveAll(ctx, s.OfTask(task)); err != nil {
				return err
			}
		}
		for _, pair := range task.Values {
			_, value, _ := strings.Cut(pair, "=")
			row = append(row, value)
		}
		var code, result, output string
		if task.ExitCode != nil {
			code = strconv.Itoa(*task.ExitCode)
		}
		for _, name := range d.Files[before:] {
			if path.Ext(name) == ".ipynb" {
				result = name
			} else if name == d.prefix+outputName {
				output = name
			}
		}
		rows = append(rows, append(row, string(task.State), code, result, output))
	}
	if d.prefix = ""; len(d.Files) == 0 {
		return nil
	}
	if err := d.newDraft(); err != nil {
		return err
	}
	if err := csv.NewWriter(d).WriteAll(rows); err != nil {
		return err
	}
	return d.keepDraft(tableName)
}
