package cli

import (
	"slices"
	"strings"
	"time"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// progress returns a session.Caller's Progress, which prints each line as it first comes to hold.
func (in *invocation) progress() func(session.Session) { return in.progressBeyond(nil) }

// progressBeyond leaves out lines that are no news to the user.
func (in *invocation) progressBeyond(shown []string) func(session.Session) {
	return func(s session.Session) {
		now := news(s)
		for _, line := range now {
			if !slices.Contains(shown, line) {
				in.out.note("[" + string(s.ID) + "] " + line)
			}
		}
		shown = now
	}
}

func news(s session.Session) []string {
	// The command says how it ended.
	if s.State == session.Ended {
		return nil
	}
	all := []string{statusOf(s)}
	if s.JobID != "" && s.Node != "" {
		all = slices.Insert(all, 0, say("progress.job-on-node", "Job", s.JobID, "Node", s.Node))
	} else if s.JobID != "" {
		all = slices.Insert(all, 0, say("progress.job", "Job", s.JobID))
	}
	if s.Estimate != "" {
		all = slices.Insert(all, 0, s.Estimate)
	}
	if len(s.GPUs) > 0 {
		all = append(all, say("progress.cards", "Cards", strings.Join(s.GPUs, ", ")))
	}
	if s.State == session.Queued && !s.ExpectedStart.IsZero() {
		all = append(all, say("progress.expected", "Time", i18n.Moment(s.ExpectedStart)))
	}
	if s.Renewal != nil {
		all = append(all, say("progress.renewal", "Status", withLabel(s.Renewal.State, s.Renewal.Status)))
	}
	return append(all, concerns(s)...)
}

// concerns are what holds now and deserves attention, beyond the status.
func concerns(s session.Session) []string {
	var all []string
	if s.Problem != nil {
		all = append(all, explain(s.Problem))
	}
	for _, alert := range s.Alerts {
		all = append(all, alert.Message)
	}
	return all
}

func statusOf(s session.Session) string { return withLabel(s.State, s.Status) }

func withLabel(state session.State, status string) string {
	if status == "" {
		return state.Label()
	}
	return status
}

func timeLeft(s session.Session, now time.Time) string {
	if s.EndsAt.IsZero() || s.State == session.Ended {
		return ""
	}
	return i18n.RoughDuration(max(s.EndsAt.Sub(now), 0).Truncate(time.Minute))
}
