package session

import (
	"context"
	"slices"
	"time"

	"al.essio.dev/pkg/shellescape"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session/tab"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/tunnel"
)

// tabWork is what the tabs at an address have asked for. They all see it, so two cannot ask for the same.
type tabWork struct {
	running []tabTask
	// failure is that of the last task, which left its session as failedIn has it. failures counts them.
	failure  *Problem
	failedIn Session
	failures int
}

type tabTask struct {
	id   ID
	verb tab.Verb
}

func (w tabWork) busy(id ID, verb tab.Verb) bool {
	return slices.Contains(w.running, tabTask{id, verb})
}

// failureOf is nil once the session has moved on from where the task failed.
func (w tabWork) failureOf(s *Session) *Problem {
	was := &w.failedIn
	if was.ID != s.ID || was.State != s.State || was.JobID != s.JobID || was.Renewal == nil && s.Renewal != nil {
		return nil
	}
	return w.failure
}

// Attend implements Service.
func (b *Broker) Attend(ctx context.Context, caller Caller) error {
	c, leave := b.enter(ctx, caller)
	defer leave()
	window := &Caller{Env: caller.Env}
	if caller.Prompter != nil {
		loan := c.lendPrompter()
		defer loan.recall()
		window.Prompter = loan
	}
	b.windows.update(func(all *[]*Caller) { *all = append(slices.Clone(*all), window) })
	defer b.windows.update(func(all *[]*Caller) {
		*all = slices.DeleteFunc(slices.Clone(*all), func(other *Caller) bool { return other == window })
	})
	<-c.ctx.Done()
	return context.Cause(c.ctx)
}

// obey begins what a tab asks for, or returns the dialog that has to come first. A button
// that the session no longer offers does nothing: the tab is about to be told why.
func (t tabServer) obey(shown shownSession, request tab.Request) *tab.Dialog {
	b, s := t.broker, shown.session
	if request.Session != string(s.ID) || !slices.Contains(shown.tabVerbs(), request.Verb) {
		return nil
	}
	ask := func(lines ...i18n.ID) *tab.Dialog {
		if s.Busy {
			lines = append(lines, "tab.busy")
		}
		return tabDialog(s, request.Verb, true, lines...)
	}
	var do func(context.Context, Caller) (Session, error)
	switch request.Verb {
	case tab.SignIn:
		do = func(ctx context.Context, c Caller) (Session, error) { return b.signInFor(ctx, c, shown.runner) }
	case tab.StartAgain:
		do = func(ctx context.Context, c Caller) (Session, error) { return b.startAgain(ctx, c, &shown.outcome) }
	case tab.CancelRenewal:
		do = func(ctx context.Context, c Caller) (Session, error) { return b.CancelRenewal(ctx, c, s.ID) }
	case tab.Stop:
		// Until the job has had a Jupyter there is nothing to lose but a place in the queue.
		if !request.Confirmed && !shown.current().WasReady {
			return tabDialog(s, tab.Stop, true, "tab.stop.waiting")
		} else if !request.Confirmed {
			return ask("tab.stop.explain")
		}
		do = func(ctx context.Context, c Caller) (Session, error) { return b.Stop(ctx, c, s.ID) }
	case tab.Switch:
		if !request.Confirmed {
			return ask("tab.switch.explain", "tab.variables")
		}
		do = func(ctx context.Context, c Caller) (Session, error) {
			return b.Renew(ctx, c, s.ID, RenewRequest{Switch: true})
		}
	case tab.MoreTime:
		// Settings that cannot be read are reported by the task.
		config, _ := b.loadSettings()
		next, dialog := askMoreTime(s, shown.Cluster, &config, request)
		if dialog != nil {
			return dialog
		}
		do = func(ctx context.Context, c Caller) (Session, error) {
			if err := readLocalFiles(&next); err != nil {
				return s, err
			}
			return b.Renew(ctx, c, s.ID, RenewRequest{Request: &next})
		}
	}
	t.begin(shown.runner, request.Verb, do)
	return nil
}

func tabDialog(s Session, verb tab.Verb, danger bool, lines ...i18n.ID) *tab.Dialog {
	say := func(key i18n.ID) string { return i18n.Text("tab." + i18n.ID(verb) + "." + key) }
	d := &tab.Dialog{Session: string(s.ID), Title: say("title"), Confirm: tab.Button{Verb: verb, Label: say("confirm")}, Cancel: say("cancel"), Danger: danger}
	for _, line := range lines {
		d.Lines = append(d.Lines, i18n.Text(line))
	}
	return d
}

// askMoreTime returns the RenewalRequest with the time and memory that the user has typed, or else the dialog that asks for them.
func askMoreTime(s Session, cluster settings.Cluster, config *settings.Settings, request tab.Request) (notebook.Request, *tab.Dialog) {
	next := RenewalRequest(s, s.ProfileIn(config))
	prefilled := map[string]string{"time": i18n.Duration(time.Duration(next.Time)), "mem": SpellMemory(next.Memory), "mem-per-cpu": SpellMemory(next.MemoryPerCPU)}
	dialog, change := tabDialog(s, tab.MoreTime, false, "tab.more-time.explain", "tab.variables"), settings.Change{}
	dialog.Lines = append(dialog.Lines, SpellRenewalRest(s, next, config))
	valid := request.Confirmed
	for _, field := range RenewalFields(next, cluster) {
		name := field.Name
		asked := tab.Field{Name: name, Label: i18n.Text(i18n.ID("tab.field." + name)), Value: prefilled[name], Help: i18n.Text(i18n.ID("tab.help." + name))}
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

// begin carries a verb out as the broker's own work, which outlasts the tab, unless the same is under way.
func (t tabServer) begin(r *runner, verb tab.Verb, do func(context.Context, Caller) (Session, error)) {
	b, task, twice := t.broker, tabTask{r.id, verb}, false
	t.address.work.update(func(w *tabWork) {
		if twice = w.busy(r.id, verb); !twice {
			w.running, w.failure = append(slices.Clone(w.running), task), nil
		}
	})
	if twice {
		return
	}
	b.spawn(func() {
		// A stop must not depend on the settings. What needs today's profile reads them itself.
		config, unreadable := b.loadSettings()
		caller := Caller{Env: r.link().lastEnv()}
		if windows := b.windows.get(); len(windows) > 0 {
			caller = *windows[len(windows)-1]
		}
		caller.Clusters = config.Clusters
		s, err := r.latest.get().session, unreadable
		if err == nil || verb != tab.MoreTime {
			s, err = do(b.life, caller)
		}
		t.address.work.update(func(w *tabWork) {
			w.running = slices.DeleteFunc(slices.Clone(w.running), func(other tabTask) bool { return other == task })
			if failure := tabFailure(err, s); failure != nil {
				w.failure, w.failedIn, w.failures = failure, s, w.failures+1
			}
		})
	})
}

// tabFailure is nil where the user has called the task off, or the session's own ending tells what came of it.
func tabFailure(err error, s Session) *Problem {
	p := explain(err)
	switch {
	case p == nil || p.Code == SignInCancelled || p.Code == RenewalCancelled || p.Code == s.Ending || p.Code == stopUndelivered:
		return nil
	case p.Code == Code(tunnel.NeedsPerson):
		return &Problem{Code: p.Code, Message: i18n.Text("tab.no-window"), Hint: i18n.With("tab.no-window-hint", i18n.Args{"Subject": shellescape.Quote(s.Cluster)})}
	}
	return p
}

func (b *Broker) loadSettings() (settings.Settings, error) {
	if b.settings == nil {
		return settings.Settings{}, nil
	}
	config, err := b.settings.Load()
	if err != nil {
		return config, &Problem{Code: badRequest, Message: i18n.Text("tab.settings"), Hint: i18n.Text("tab.settings-hint"), Detail: err.Error()}
	}
	return config, nil
}

// readLocalFiles reads a requirements file on this computer into the request, as a front end does.
func readLocalFiles(r *notebook.Request) error {
	read, err := profileio.WithLocalFiles(*r)
	if err != nil {
		return UnreadRequirements(r.Requirements, err)
	}
	*r = read
	return nil
}

func (b *Broker) signInFor(ctx context.Context, caller Caller, r *runner) (Session, error) {
	c, leave := b.enter(ctx, caller)
	defer leave()
	err := c.resume(r)
	return r.latest.get().session, err
}

// startAgain starts an ended session's profile as it is today, but with what the open tab relies on.
// It returns the ended session unless a new one was begun.
func (b *Broker) startAgain(ctx context.Context, caller Caller, ended *outcome) (Session, error) {
	s := ended.session
	config, err := b.loadSettings()
	if err != nil {
		return s, err
	}
	request := StartRequest{Cluster: ended.Cluster, Profile: s.Profile, Request: s.Request, LocalPort: s.LocalPort}
	if cluster, found := config.Cluster(s.Cluster); found {
		request.Cluster = cluster
	}
	if profile := s.ProfileIn(&config); profile != nil {
		request.Request = RenewalRequest(s, profile)
		request.Overridden = settings.Between(request.Request, *profile)
	}
	if err := readLocalFiles(&request.Request); err != nil {
		return s, err
	}
	// A sign-in that fails or is called off leaves the tab with the ending that it had.
	err = b.onCluster(ctx, caller, request.Cluster, func(ctx context.Context, _ *link, conn *connection) error { return conn.checkShell(ctx) })
	// The window or a command may have started it meanwhile.
	if a := b.addressAt(s.LocalPort); err != nil || a == nil || a.shown.get().ID != s.ID {
		return s, err
	}
	// The new session takes the old one's place on the list, unless that still tells where some of the user's work is.
	if len(s.Alerts) == 0 {
		caller.Progress = func(Session) { _ = b.Dismiss(ctx, s.ID) }
	}
	opened, err := b.Start(ctx, caller, request)
	if opened.Session.ID == "" {
		return s, err
	}
	return opened.Session, nil
}
