package tab

import (
	"context"
	"slices"
	"time"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/tunnel"
)

// tasks are what the tabs at a port have asked for. They all see it, so two cannot ask for the same.
type tasks struct {
	running []task
	// failure is that of the last task, which left its session as failedIn has it. failures counts them.
	failure  *session.Problem
	failedIn session.Session
	failures int
}

type task struct {
	id   session.ID
	verb Verb
}

func (w tasks) busy(id session.ID, verb Verb) bool {
	return slices.Contains(w.running, task{id, verb})
}

// failureOf is nil once the session has moved on from where the task failed.
func (w tasks) failureOf(s *session.Session) *session.Problem {
	was := &w.failedIn
	if was.ID != s.ID || was.State != s.State || was.JobID != s.JobID || was.Renewal == nil && s.Renewal != nil {
		return nil
	}
	return w.failure
}

// handle begins what a tab asks for, or returns the dialog that has to come first. A button
// that the session no longer offers does nothing: the tab is about to be told why.
func (t *Server) handle(shown *machine.Snapshot, request Request) *Dialog {
	s := shown.Session
	if request.Session != string(s.ID) || !slices.Contains(offeredVerbs(shown), request.Verb) {
		return nil
	}
	ask := func(lines ...i18n.ID) *Dialog {
		if s.Busy {
			lines = append(lines, "tab.busy")
		}
		return newDialog(s, request.Verb, true, lines...)
	}
	var next notebook.Request
	var dialog *Dialog
	switch {
	case request.Verb == MoreTime:
		// Settings that cannot be read are reported by the task.
		config, _ := t.hub.loadSettings()
		next, dialog = askMoreTime(s, shown.Cluster, &config, request)
	case request.Confirmed:
	case request.Verb == Stop && !shown.Current().WasReady:
		// Until the job has had a Jupyter there is nothing to lose but a place in the queue.
		dialog = newDialog(s, Stop, true, "tab.stop.waiting")
	case request.Verb == Stop:
		dialog = ask("tab.stop.explain")
	case request.Verb == Switch:
		dialog = ask("tab.switch.explain", "tab.variables")
	}
	if dialog == nil {
		t.begin(shown, request.Verb, next)
	}
	return dialog
}

// perform carries a verb out. next is what MoreTime asks for.
func (t *Server) perform(ctx context.Context, shown *machine.Snapshot, verb Verb, next notebook.Request) (session.Session, error) {
	h, s := t.hub, shown.Session
	// A stop must not depend on the settings, so only what needs today's profile fails with them.
	config, err := h.loadSettings()
	if err != nil && (verb == MoreTime || verb == StartAgain) {
		return s, err
	}
	caller := session.Caller{Env: h.LastEnv(shown.Cluster)}
	if windows := h.windows.Get(); len(windows) > 0 {
		caller = *windows[len(windows)-1]
	}
	caller.Clusters = config.Clusters
	switch verb {
	case SignIn:
		return h.Reconnect(ctx, caller, s.ID)
	case StartAgain:
		return t.startAgain(ctx, caller, shown, &config)
	case CancelRenewal:
		return h.Service.CancelRenewal(ctx, caller, s.ID)
	case Stop:
		return h.Service.Stop(ctx, caller, s.ID)
	case Switch:
		return h.Service.Renew(ctx, caller, s.ID, session.RenewRequest{Switch: true})
	default:
		if next, err = session.WithLocalFiles(next); err != nil {
			return s, err
		}
		return h.Service.Renew(ctx, caller, s.ID, session.RenewRequest{Request: &next})
	}
}

func newDialog(s session.Session, verb Verb, danger bool, lines ...i18n.ID) *Dialog {
	say := func(key i18n.ID) string { return s.Words().Text("tab." + i18n.ID(verb) + "." + key) }
	d := &Dialog{Session: string(s.ID), Title: say("title"), Confirm: Button{Verb: verb, Label: say("confirm")}, Cancel: say("cancel"), Danger: danger}
	for _, line := range lines {
		d.Lines = append(d.Lines, s.Words().Text(line))
	}
	return d
}

// askMoreTime returns the RenewalRequest with the time and memory that the user has typed, or else the dialog that asks for them.
func askMoreTime(s session.Session, cluster settings.Cluster, config *settings.Settings, request Request) (notebook.Request, *Dialog) {
	next := session.RenewalRequest(s, s.ProfileIn(config))
	prefilled := map[string]string{"time": i18n.Duration(time.Duration(next.Time)), "mem": session.SpellMemory(next.Memory), "mem-per-cpu": session.SpellMemory(next.MemoryPerCPU)}
	dialog, change := newDialog(s, MoreTime, false, "tab.more-time.explain", "tab.variables"), settings.Change{}
	dialog.Lines = append(dialog.Lines, session.SpellRenewalRest(s, next, config))
	valid := request.Confirmed
	for _, field := range session.RenewalFields(next, cluster) {
		name := field.Name
		asked := Field{Name: name, Label: i18n.Text(i18n.ID("tab.field." + name)), Value: prefilled[name], Help: i18n.Text(i18n.ID("tab.help." + name))}
		// What was left as it was is not read back: "all of the node's memory" is no amount.
		if typed, sent := request.Values[name]; sent && typed != asked.Value {
			asked.Value, change[name] = typed, typed
			if err := field.SetFromForm(new(notebook.Request), typed); err != nil {
				asked.Error, valid = err.Error(), false
			}
		}
		dialog.Fields = append(dialog.Fields, asked)
	}
	if !valid {
		return next, dialog
	}
	next, err := change.Apply(next)
	if err != nil {
		dialog.Fields[len(dialog.Fields)-1].Error = err.Error()
		return next, dialog
	}
	return next, nil
}

// begin performs a verb as the broker's own work, which outlasts the tab, unless the same is under way.
func (t *Server) begin(shown *machine.Snapshot, verb Verb, next notebook.Request) {
	asked, twice := task{shown.ID, verb}, false
	t.tasks.Update(func(w *tasks) {
		if twice = w.busy(shown.ID, verb); !twice {
			w.running, w.failure = append(slices.Clone(w.running), asked), nil
		}
	})
	if twice {
		return
	}
	t.hub.Go(func(ctx context.Context) {
		s, err := t.perform(ctx, shown, verb, next)
		t.tasks.Update(func(w *tasks) {
			w.running = slices.DeleteFunc(slices.Clone(w.running), func(other task) bool { return other == asked })
			if failure := taskFailure(err, s); failure != nil {
				w.failure, w.failedIn, w.failures = failure, s, w.failures+1
			}
		})
	})
}

// taskFailure is nil where the user has called the task off, or the session's own ending tells what came of it.
func taskFailure(err error, s session.Session) *session.Problem {
	p := session.Explain(err)
	switch {
	case p == nil || p.Code == session.SignInCancelled || p.Code == session.RenewalCancelled || p.Code == s.Ending || p.Code == session.StopUndelivered:
		return nil
	case p.Code == session.Code(tunnel.NeedsPerson):
		return &session.Problem{Code: p.Code, Message: i18n.Text("tab.no-window"), Hint: i18n.Text("tab.no-window-hint")}
	}
	return p
}

func (h *Hub) loadSettings() (settings.Settings, error) {
	if h.Settings == nil {
		return settings.Settings{}, nil
	}
	config, err := h.Settings.Load()
	if err != nil {
		return config, &session.Problem{Code: session.BadRequest, Message: i18n.Text("tab.settings"), Hint: i18n.Text("tab.settings-hint"), Detail: err.Error()}
	}
	return config, nil
}

// startAgain starts an ended session's profile as it is today, but with what the open tab relies on.
// It returns the ended session unless a new one was begun.
func (t *Server) startAgain(ctx context.Context, caller session.Caller, ended *machine.Snapshot, config *settings.Settings) (_ session.Session, err error) {
	h, s := t.hub, ended.Session
	request := session.StartRequest{Cluster: ended.Cluster, Profile: s.Profile, Request: s.Request, LocalPort: s.LocalPort}
	if cluster, found := config.Cluster(s.Cluster); found {
		request.Cluster = cluster
	}
	if profile := s.ProfileIn(config); profile != nil {
		request.Request = session.RenewalRequest(s, profile)
		request.Overridden = settings.Between(request.Request, *profile)
	}
	if request.Request, err = session.WithLocalFiles(request.Request); err != nil {
		return s, err
	}
	// A sign-in that fails or is called off leaves the tab with the ending that it had.
	err = h.Connect(ctx, caller, request.Cluster)
	// The window or a command may have started it meanwhile.
	if err != nil || t.Shown.Get().ID != s.ID {
		return s, err
	}
	// The new session takes the old one's place on the list, unless that still tells where some of the user's work is.
	if len(s.Alerts) == 0 {
		caller.Progress = func(session.Session) { _ = h.Service.Dismiss(ctx, s.ID) }
	}
	opened, err := h.Service.Start(ctx, caller, request)
	if opened.Session.ID == "" {
		return s, err
	}
	return opened.Session, nil
}
