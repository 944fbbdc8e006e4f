package format

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// TaskRow is a task's row under the header "tasks.header".
func TaskRow(t session.Task) []string {
	// One long cell must not widen the whole table.
	const widest = 60
	return []string{strconv.Itoa(t.Number), i18n.Clip(strings.Join(t.Values, " "), widest), string(t.State), cmp.Or(t.Result, t.Output), t.Status}
}

// SweepSummary follows that table, with how the whole stands and what can be done next.
func SweepSummary(s session.Session, tasks []session.Task) string {
	example := max(0, slices.IndexFunc(tasks, func(t session.Task) bool { return t.State == session.TaskFailed }))
	lines := []string{Status(s)}
	if p := s.Problem; p != nil && p.Code != session.SweepFailed {
		lines = []string{Problem(p)}
	} else if p != nil {
		for _, offer := range p.Offers {
			lines = append(lines, "  "+offerFlags(offer))
		}
	}
	if s.JobID == "" {
		return Lines(lines...)
	}
	lines = append(lines, Message("sweep.one-log", "ID", string(s.ID), "Task", strconv.Itoa(tasks[example].Number)))
	if s.State == session.Ended && s.Ending != session.Finished {
		lines = append(lines, Message("sweep.retry", "ID", string(s.ID)))
	}
	return Lines(lines...)
}
