package work

import (
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/status"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// outputLabel names the first tab of a batch job's details, on its row.
func outputLabel(s session.Session) i18n.ID {
	if s.Sweep() != nil {
		return "sweep.show"
	}
	return "row.show-output"
}

// explainSweep gives an ended sweep's row its counts, and returns the buttons that go on with it, the best first.
func (l *looks) explainSweep(shown *look, s session.Session) []action {
	if s.Sweep() == nil || s.JobID == "" {
		return nil
	}
	if !status.Failed(s) {
		shown.detail = i18n.Join(msg.Dot, s.Sweep().Counts.String(), shown.detail)
	}
	if !s.CanRetry() {
		return nil
	}
	retry := func(label string, change settings.Change) action {
		return action{label, func() { l.startAgain(s, change) }}
	}
	plain := retry(msg.Text(i18n.ID(msg.IfElse(s.Sweep().Counts.Stopped > 0, "sweep.resume", "sweep.retry"))), settings.Change{})
	cluster, _ := l.State.Settings.Cluster(s.Cluster)
	more, label := status.More{}, i18n.ID("sweep.retry-time")
	switch cause := (session.Session{Ending: s.Sweep().Cause}); {
	case s.Problem != nil && len(s.Problem.Fixes()) > 0:
		return []action{l.fix(*s.Problem, func(change settings.Change) { l.startAgain(s, change) }), plain}
	case cause.Ending == session.TimeLimit:
		more = status.MoreTime(s, cluster.Preset())
	case status.RanOutOfMemory(cause) && s.Request.Memory+s.Request.MemoryPerCPU > 0:
		more, label = status.MoreMemory(s, cluster.Preset()), "sweep.retry-memory"
	}
	if more.Change == nil {
		return []action{plain}
	}
	shown.detail = msg.With("sweep.more", i18n.Args{"Had": more.Had, "Gets": more.Gets})
	return []action{retry(msg.Text(label), more.Change), plain}
}
