package gui

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// nameOf is what a session is called on its card and in notifications.
func nameOf(s session.Session) string {
	return sayWith("on-cluster", i18n.Args{"Name": shortNameOf(s), "Cluster": s.Cluster})
}

func shortNameOf(s session.Session) string {
	name := s.Profile
	switch {
	case s.Attached:
		name = say("card.attached")
	case s.Work != nil:
		name = i18n.Clip(s.Work.Title(), 40)
	case name == "":
		name = say("card.unnamed")
	}
	return name
}

func placeOf(s session.Session) string {
	if s.JobID != "" && s.Node != "" {
		return sayWith("card.job-on-node", i18n.Args{"Job": s.JobID, "Node": s.Node})
	}
	return join(dot, sayIf("card.job", s.JobID), s.Node)
}

func timeLeft(s session.Session) string { return s.TimeLeft(time.Now()) }

func stateOf(s session.Session) string {
	if s.Ending == session.Finished {
		return say("run.finished")
	}
	return s.State.Label()
}

// markOf gives each kind of state a shape as well as a colour.
func markOf(s session.Session) (fyne.Resource, look.Tone) {
	switch s.State {
	case session.Ready:
		return theme.ConfirmIcon(), look.Good
	case session.Running:
		return theme.MediaPlayIcon(), look.Good
	case session.Suspended:
		return theme.MediaPauseIcon(), look.Caution
	case session.Unresponsive:
		return theme.WarningIcon(), look.Caution
	case session.Reconnecting:
		return theme.ViewRefreshIcon(), look.Caution
	case session.NeedsSignIn:
		return theme.LoginIcon(), look.Caution
	case session.Stopping, session.Ended:
		if s.State == session.Ended && unexpected(s) {
			return theme.ErrorIcon(), look.Bad
		}
		if s.Ending == session.Finished {
			return theme.ConfirmIcon(), look.Good
		}
		return theme.MediaStopIcon(), look.Quiet
	default:
		return theme.HistoryIcon(), look.Accent
	}
}

// stepOf is how far a session is on its way to being ready, or -1 if it is not on that way.
func stepOf(s session.Session) int {
	switch {
	case s.Attached:
	case s.State == session.Connecting && s.JobID == "":
		return 0
	case s.State == session.Submitting, s.State == session.Queued:
		return 1
	case s.State == session.Starting:
		return 2
	}
	return -1
}

// statusOf leaves out a status that the card says elsewhere.
func statusOf(s session.Session) string {
	repeated := sentence(s.Status) == sentence(s.State.Label()) ||
		s.Problem != nil && sentence(s.Status) == sentence(s.Problem.Message) ||
		slices.ContainsFunc(s.Alerts, func(a session.Alert) bool { return sentence(a.Message) == sentence(s.Status) })
	if repeated {
		return ""
	}
	return printable(s.Status)
}

func factsOf(s session.Session) string {
	if s.State == session.Ended {
		return ""
	}
	var queue, busy string
	if s.State == session.Queued {
		queue = join(dot, sayIf("card.expected", i18n.Moment(s.ExpectedStart)), sayIf("card.reason", s.Reason))
	}
	if s.State == session.Submitting {
		queue = s.Estimate
	}
	if s.Busy {
		busy = say("card.busy")
	}
	return join(dot, queue, session.SpellResources(s.Request), session.SpellCards(s.GPUs), sayIf("card.folder", s.Dir), session.SpellIdleStop(s.Request), busy)
}

func clockOf(s session.Session) string {
	if s.State == session.Ended {
		return i18n.Moment(s.EndedAt)
	}
	return timeLeft(s)
}

// workFacts say what a batch job runs, and where it writes.
func workFacts(s session.Session) string {
	w := s.Work
	if w == nil {
		return ""
	}
	files := []string{sayIf("run.output-in", w.Output), sayIf("run.errors-in", w.Errors), sayIf("run.result-in", w.Result)}
	return printable(join("\n", append(files, w.Notes...)...))
}

// endingNote is the notification of a session's end. It gives a batch job's exit code wherever there is one.
func endingNote(s session.Session) string {
	switch {
	case s.Problem == nil:
		return s.Status
	case s.ExitCode != nil && !strings.Contains(s.Problem.Message, strconv.Itoa(*s.ExitCode)):
		return join(" ", s.Problem.Message, sayOf("run.exit-code", strconv.Itoa(*s.ExitCode)), s.Problem.Hint)
	}
	return join(" ", s.Problem.Message, s.Problem.Hint)
}

func stopLabel(s session.Session) string {
	switch {
	case s.Attached:
		return say("card.detach")
	case stepOf(s) >= 0:
		return say("cancel")
	}
	return say("card.stop")
}

func unexpected(s session.Session) bool {
	return s.Problem != nil && !s.StopWanted && !calledOff(s.Problem)
}

func offline(s session.Session) bool {
	return s.State == session.Connecting || s.State == session.Reconnecting || s.State == session.NeedsSignIn
}

// warnings are the alerts that call for the user's attention.
func warnings(s session.Session) []session.Alert {
	return slices.DeleteFunc(slices.Clone(s.Alerts), func(alert session.Alert) bool { return alert.Kind.IsNote() })
}

func hasAlert(s session.Session, kind session.AlertKind) bool {
	return slices.ContainsFunc(s.Alerts, func(alert session.Alert) bool { return alert.Kind == kind })
}

func spellCores(n int) string {
	if n == 0 {
		return ""
	}
	return i18n.Count("unit.cores", n)
}
