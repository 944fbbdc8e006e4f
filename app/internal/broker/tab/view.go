package tab

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

// quietAlerts need no answer from someone who is at the notebook, so they wait behind the status item.
var quietAlerts = []session.AlertKind{
	session.AlertIdle, session.AlertGPUUnused, session.AlertLoginNode, session.AlertKind(notebook.NoteAddedWins), session.AlertKind(notebook.NoteOutOfReach),
	session.AlertKind(notebook.NotePlainJupyter), session.AlertKind(notebook.NoteOwnLast), session.AlertKind(notebook.NoteNoKernel),
	session.AlertKind(notebook.NoteSharedMissing), session.AlertKind(notebook.NoteSharedUntrusted), session.AlertKind(notebook.NoteSharedUnfit),
	session.AlertKind(notebook.NoteSharedDamaged), session.AlertKind(notebook.NoteHandoutSkipped),
}

// remedies are the buttons of an alert's banner, as far as the session offers them.
var remedies = map[session.AlertKind][]Verb{
	session.AlertTimeLow:       {MoreTime},
	session.AlertTimeCritical:  {MoreTime, Switch},
	session.AlertMemoryLow:     {MoreTime},
	session.AlertRenewalFailed: {MoreTime},
	session.AlertRenewalReady:  {Switch, CancelRenewal},
	session.AlertIdleStopSoon:  {Stop},
}

// offeredVerbs are all that a tab may ask of the session as it stands, with the main one first.
func offeredVerbs(o *machine.Snapshot) (verbs []Verb) {
	s := &o.Session
	offer := func(verb Verb, offered bool) {
		if offered {
			verbs = append(verbs, verb)
		}
	}
	offer(StartAgain, o.Ended())
	offer(SignIn, s.State == session.NeedsSignIn)
	offer(Switch, o.Renewable() && s.Renewal != nil && s.Renewal.State == session.Ready && !o.Switch)
	offer(MoreTime, o.Renewable() && s.Renewal == nil && !s.EndsAt.IsZero() && s.State != session.NeedsSignIn)
	offer(CancelRenewal, o.Renewable() && s.Renewal != nil)
	offer(Stop, !o.Ended() && !o.Stop)
	return verbs
}

// viewOf is the one place that decides what a tab shows of a session.
func viewOf(o *machine.Snapshot, asked tasks) View {
	s := &o.Session
	v := View{
		Session: string(s.ID), Language: string(i18n.Current()), Ready: s.State == session.Ready, Title: s.State.Label(), Lines: []string{s.Status},
		Offline: Refusal{Item: s.Cluster + " · " + i18n.Text("tab.offline-item"), Banner: newBanner("offline", Bad, i18n.Text("tab.offline"), i18n.Text("tab.offline-hint"))},
	}
	v.Waiting, v.Offline.Banner.Unsaved = s.Words().Text("page.wait"), s.Words().Text("tab.unsaved")
	v.Item, v.Tone = statusItem(s)
	for _, verb := range offeredVerbs(o) {
		v.Buttons = append(v.Buttons, Button{Verb: verb, Label: i18n.Text(i18n.ID("tab.verb." + verb)), Busy: asked.busy(s.ID, verb)})
	}
	add := func(banner Banner, verbs ...Verb) {
		banner.Buttons = slices.DeleteFunc(slices.Clone(v.Buttons), func(b Button) bool { return !slices.Contains(verbs, b.Verb) })
		v.Banners = append(v.Banners, banner)
	}
	failure := asked.failureOf(s)
	switch p := s.Problem; {
	case s.State == session.Ended:
		banner := newBanner(string(s.ID), Bad, s.Status, i18n.Text("tab.ended-hint"))
		if banner.Unsaved = s.Words().Text("tab.unsaved"); p != nil {
			banner.Hint = p.Hint
		}
		// The last lines of a Jupyter that has served are only noise.
		if p != nil && !o.Current().WasReady {
			banner.Detail = p.Detail
		}
		add(banner, StartAgain)
	case s.State == session.NeedsSignIn:
		banner := newBanner("sign-in", Bad, s.Status, s.Words().Text("tab.sign-in-hint"))
		if banner.Unsaved = s.Words().Text("tab.unsaved"); asked.busy(s.ID, SignIn) {
			banner.Hint = i18n.Text("tab.signing-in")
		}
		add(banner, SignIn)
	case p != nil && p.Message != s.Status:
		v.Lines = append(v.Lines, p.Message)
	}
	if s.Renewal != nil {
		v.Lines = append(v.Lines, i18n.With("tab.renewal", i18n.Args{"Subject": s.Renewal.Status}))
	}
	for _, alert := range s.Alerts {
		switch kind := alert.Kind; {
		case kind == session.AlertSignIn || kind == session.AlertUnresponsive || kind == session.AlertPortChanged:
			// The state says the first two, and a tab that hears of the last is at the new port.
		case kind == session.AlertRenewalFailed && failure != nil, kind == session.AlertTimeLow && s.Renewal != nil:
		case slices.Contains(quietAlerts, kind):
			v.Lines = append(v.Lines, alert.Message)
		default:
			banner := newBanner(strings.Join([]string{string(s.ID), s.JobID, string(kind), alert.Message}, " "), Warning, alert.Message, "")
			banner.Note = kind.IsNote()
			add(banner, remedies[kind]...)
			if v.Tone == Good && !banner.Note {
				v.Tone = Warning
			}
		}
	}
	if failure != nil {
		banner := newBanner("failure "+strconv.Itoa(asked.failures), Bad, failure.Message, failure.Hint)
		banner.Detail = failure.Detail
		add(banner, MoreTime)
	}
	return v
}

// statusItem names the state only where that is not Ready.
func statusItem(s *session.Session) (string, Tone) {
	parts, tone := []string{s.Cluster}, Waiting
	switch s.State {
	case session.Ready:
		tone = Good
	case session.Reconnecting, session.Unresponsive, session.Suspended:
		tone = Warning
	case session.NeedsSignIn, session.Ended:
		tone = Bad
	default:
	}
	left := s.TimeLeft(time.Now())
	if s.State != session.Ready || left == "" {
		parts = append(parts, s.State.Label())
	}
	if left != "" && s.State != session.Stopping {
		parts = append(parts, left)
	}
	return strings.Join(parts, " · "), tone
}

func newBanner(id string, tone Tone, text, hint string) Banner {
	return Banner{ID: id, Tone: tone, Text: text, Hint: hint, Close: i18n.Text("tab.close")}
}

// refusal goes to anyone who asks, so it says nothing of the session.
func refusal() Refusal {
	banner := newBanner("refused", Bad, i18n.Text("tab.refused"), i18n.Text("tab.refused-hint"))
	banner.Unsaved = i18n.Text("tab.unsaved")
	return Refusal{Item: i18n.Text("tab.refused-item"), Banner: banner}
}
