package format

import (
	"cmp"
	"strings"
	"time"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/session/usage"
)

// Progress returns the lines that describe a live session now.
func Progress(s session.Session) []string {
	// The command says how it ended.
	if s.State == session.Ended {
		return nil
	}
	var all []string
	if s.Estimate != "" {
		all = append(all, s.Estimate)
	}
	if s.JobID != "" && s.Node != "" {
		all = append(all, Message("progress.job-on-node", "Job", s.JobID, "Node", s.Node))
	} else if s.JobID != "" {
		all = append(all, Message("progress.job", "Job", s.JobID))
	}
	all = append(all, Status(s))
	if len(s.GPUs) > 0 {
		all = append(all, Message("progress.cards", "Cards", strings.Join(s.GPUs, ", ")))
	}
	if s.State == session.Queued && !s.ExpectedStart.IsZero() {
		all = append(all, Message("progress.expected", "Time", i18n.Moment(s.ExpectedStart)))
	}
	if s.Renewal != nil {
		all = append(all, Message("progress.renewal", "Status", cmp.Or(s.Renewal.Status, s.Renewal.State.Label())))
	}
	return append(all, Warnings(s)...)
}

// Warnings are a session's problem and alerts.
func Warnings(s session.Session) []string {
	var all []string
	if s.Problem != nil {
		all = append(all, Problem(s.Problem))
	}
	for _, alert := range s.Alerts {
		all = append(all, alert.Message)
	}
	return all
}

// Status is the session's sentence, or else the name of its state.
func Status(s session.Session) string { return cmp.Or(s.Status, s.State.Label()) }

// TimeLeft is empty for a session that is not using up its time.
func TimeLeft(s session.Session, now time.Time) string {
	if s.EndsAt.IsZero() || s.State == session.Ended {
		return ""
	}
	return wholeMinutes(s.EndsAt.Sub(now))
}

func wholeMinutes(d time.Duration) string { return i18n.RoughDuration(max(d, 0).Truncate(time.Minute)) }

// JobRow is a job's row under the header "jobs.header".
func JobRow(j session.Job) []string {
	// One long cell must not widen the whole table.
	const widest = 40
	var left string
	if j.SecondsLeft != nil {
		left = wholeMinutes(time.Duration(*j.SecondsLeft) * time.Second)
	}
	if !j.ExpectedStart.IsZero() {
		j.Status += " " + Message("progress.expected", "Time", i18n.Moment(j.ExpectedStart))
	}
	return []string{i18n.Clip(j.ID, widest), i18n.Clip(j.Name, widest), string(j.State), left, j.Partition, i18n.Clip(j.Node, widest), string(j.Session), j.Status}
}

// Usage gives a session's figures and the advice, with the command that follows it if withNextStep is set.
func Usage(r usage.Report, s session.Session, withNextStep bool) string {
	var text string
	for _, f := range append(r.Earlier, r.Figures) {
		heading := Message("used.so-far", "Job", f.JobID, "Node", f.Node)
		if f.Ended {
			heading = Message("used.ended", "Job", f.JobID, "Node", f.Node)
		}
		var rows [][]string
		for _, line := range f.Lines() {
			rows = append(rows, []string{line.Label, line.Text})
		}
		text = Lines(text, heading, Indent("  ", columns(rows)))
	}
	text = Lines(text, Lines(r.Notes...)) + "\n\n"
	if r.Advice == nil {
		return text + r.NoAdvice
	}
	var next string
	switch {
	case !withNextStep || r.Advice.FollowedBy(s.Request):
	case s.Profile == "" || r.Advice.InScript:
		next = ChangeFlags(r.Advice.Change)
	default:
		next = "nbferry usage " + string(s.ID) + " --update-profile"
	}
	return text + Lines(r.Advice.Message, Indent("  ", next))
}

// Ending says how a batch job has ended, and where its files are.
func Ending(s session.Session) string {
	all := []string{s.Status}
	if s.Problem != nil {
		// Its detail is the output that was just printed, unless errors have a file of their own.
		p := *s.Problem
		if s.Work.Errors == "" {
			p.Detail = ""
		}
		all = []string{Problem(&p)}
	}
	for _, file := range []struct{ key, path string }{{"output", s.Work.Output}, {"errors", s.Work.Errors}, {"result", s.Work.Result}} {
		if file.path != "" {
			all = append(all, Message("run."+file.key, "File", file.path))
		}
	}
	return Lines(all...)
}
