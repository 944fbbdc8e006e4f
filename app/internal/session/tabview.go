package session

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session/tab"
	"nbferry/notebook"
)

// quietAlerts need no answer from someone who is at the notebook, so they wait behind the status item.
var quietAlerts = []AlertKind{
	AlertIdle, AlertGPUUnused, AlertLoginNode, AlertKind(notebook.NoteAddedWins), AlertKind(notebook.NoteOutOfReach),
	AlertKind(notebook.NotePlainJupyter), AlertKind(notebook.NoteOwnLast),
}

// remedies are the buttons of an alert's banner, as far as the session offers them.
var remedies = map[AlertKind][]tab.Verb{
	AlertTimeLow:       {tab.MoreTime},
	AlertTimeCritical:  {tab.MoreTime, tab.Switch},
	AlertMemoryLow:     {tab.MoreTime},
	AlertRenewalFailed: {tab.MoreTime},
	AlertRenewalReady:  {tab.Switch, tab.CancelRenewal},
	AlertIdleStopSoon:  {tab.Stop},
}

// tabVerbs are all that a tab may ask of the session as it stands, with the main one first.
func (o *outcome) tabVerbs() (verbs []tab.Verb) {
	s := &o.session
	offer := func(verb tab.Verb, offered bool) {
		if offered {
			verbs = append(verbs, verb)
		}
	}
	offer(tab.StartAgain, o.ended())
	offer(tab.SignIn, s.State == NeedsSignIn)
	offer(tab.Switch, o.renewable() && s.Renewal != nil && s.Renewal.State == Ready && !o.Switch)
	offer(tab.MoreTime, o.renewable() && s.Renewal == nil && !s.EndsAt.IsZero() && s.State != NeedsSignIn)
	offer(tab.CancelRenewal, o.renewable() && s.Renewal != nil)
	offer(tab.Stop, !o.ended() && !o.Stop)
	return verbs
}

// tabView is the one place that decides what a tab shows of a session.
func tabView(o *outcome, work tabWork) tab.View {
	s := &o.session
	v := tab.View{
		Session: string(s.ID), Language: string(i18n.Current()), Ready: s.State == Ready, Title: s.State.Label(), Lines: []string{s.Status},
		Offline: tab.Refusal{Item: s.Cluster + " · " + i18n.Text("tab.offline-item"), Banner: tabBanner("offline", tab.Bad, i18n.Text("tab.offline"), i18n.Text("tab.offline-hint"))},
	}
	v.Waiting, v.Offline.Banner.Unsaved = i18n.Text("page.wait"), i18n.Text("tab.unsaved")
	v.Item, v.Tone = tabItem(s)
	for _, verb := range o.tabVerbs() {
		v.Buttons = append(v.Buttons, tab.Button{Verb: verb, Label: i18n.Text(i18n.ID("tab.verb." + verb)), Busy: work.busy(s.ID, verb)})
	}
	add := func(banner tab.Banner, verbs ...tab.Verb) {
		banner.Buttons = slices.DeleteFunc(slices.Clone(v.Buttons), func(b tab.Button) bool { return !slices.Contains(verbs, b.Verb) })
		v.Banners = append(v.Banners, banner)
	}
	failure := work.failureOf(s)
	switch p := s.Problem; {
	case s.State == Ended:
		banner := tabBanner(string(s.ID), tab.Bad, s.Status, i18n.Text("tab.ended-hint"))
		if banner.Unsaved = i18n.Text("tab.unsaved"); p != nil {
			banner.Hint = p.Hint
		}
		// The last lines of a Jupyter that has served are only noise.
		if p != nil && !o.current().WasReady {
			banner.Detail = p.Detail
		}
		add(banner, tab.StartAgain)
	case s.State == NeedsSignIn:
		banner := tabBanner("sign-in", tab.Bad, s.Status, i18n.With("tab.sign-in-hint", i18n.Args{"Subject": string(s.ID)}))
		if banner.Unsaved = i18n.Text("tab.unsaved"); work.busy(s.ID, tab.SignIn) {
			banner.Hint = i18n.Text("tab.signing-in")
		}
		add(banner, tab.SignIn)
	case p != nil && p.Message != s.Status:
		v.Lines = append(v.Lines, p.Message)
	}
	if s.Renewal != nil {
		v.Lines = append(v.Lines, i18n.With("tab.renewal", i18n.Args{"Subject": s.Renewal.Status}))
	}
	for _, alert := range s.Alerts {
		switch kind := alert.Kind; {
		case kind == AlertSignIn || kind == AlertUnresponsive || kind == AlertPortChanged:
			// The state says the first two, and a tab that hears of the last is at the new port.
		case kind == AlertRenewalFailed && failure != nil, kind == AlertTimeLow && s.Renewal != nil:
		case slices.Contains(quietAlerts, kind):
			v.Lines = append(v.Lines, alert.Message)
		default:
			banner := tabBanner(strings.Join([]string{string(s.ID), s.JobID, string(kind), alert.Message}, " "), tab.Warning, alert.Message, "")
			banner.Note = kind.IsNote()
			add(banner, remedies[kind]...)
			if v.Tone == tab.Good && !banner.Note {
				v.Tone = tab.Warning
			}
		}
	}
	if failure != nil {
		banner := tabBanner("failure "+strconv.Itoa(work.failures), tab.Bad, failure.Message, failure.Hint)
		banner.Detail = failure.Detail
		add(banner, tab.MoreTime)
	}
	return v
}

// tabItem names the state only where that is not Ready.
func tabItem(s *Session) (string, tab.Tone) {
	parts, tone := []string{s.Cluster}, tab.Waiting
	switch s.State {
	case Ready:
		tone = tab.Good
	case Reconnecting, Unresponsive, Suspended:
		tone = tab.Warning
	case NeedsSignIn, Ended:
		tone = tab.Bad
	default:
	}
	left := s.TimeLeft(time.Now())
	if s.State != Ready || left == "" {
		parts = append(parts, s.State.Label())
	}
	if left != "" && s.State != Stopping {
		parts = append(parts, left)
	}
	return strings.Join(parts, " · "), tone
}

func tabBanner(id string, tone tab.Tone, text, hint string) tab.Banner {
	return tab.Banner{ID: id, Tone: tone, Text: text, Hint: hint, Close: i18n.Text("tab.close")}
}

// tabRefusal goes to anyone who asks, so it says nothing of the session.
func tabRefusal() tab.Refusal {
	banner := tabBanner("refused", tab.Bad, i18n.Text("tab.refused"), i18n.Text("tab.refused-hint"))
	banner.Unsaved = i18n.Text("tab.unsaved")
	return tab.Refusal{Item: i18n.Text("tab.refused-item"), Banner: banner}
}
