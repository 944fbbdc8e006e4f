package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/editors"
	"nbferry/app/internal/session"
)

// An editRequest is what the flags of edit ask for.
type editRequest struct {
	// editor is empty for the usual one.
	editor string
	// addLine is the user's yes to the Include line.
	addLine bool
}

// An editResult is a session with the way to its job.
type editResult struct {
	session.Session
	Alias   session.SSHAlias `json:"ssh_alias"`
	Command string           `json:"ssh_command"`
	// Editor is the one that was started, if one was.
	Editor string `json:"editor,omitempty"`
}

func (in *invocation) edit() *cobra.Command {
	var r editRequest
	var removeLine bool
	var cmd *cobra.Command
	cmd = in.command("edit", "edit (ID | PROFILE)", 0, 1, func(ctx context.Context, args []string) error {
		switch _, known := editors.Named(r.editor); {
		case cmd.Flags().Changed("editor") && !known:
			return misuse("no-such-editor", "Names", strings.Join(editorNames(editors.All()), ", "))
		case removeLine && len(args) > 0:
			return misuse("remove-include-alone")
		case removeLine:
			return in.removeLine()
		case len(args) > 0:
			return in.editNamed(ctx, args[0], r)
		case r.addLine:
			return in.addLine(ctx, r.editor)
		}
		return misuse("too-few", "Use", cmd.UseLine())
	})
	cmd.Flags().StringVar(&r.editor, "editor", "", format.Message("edit.flag-editor", "Names", strings.Join(editorNames(editors.All()), ", ")))
	cmd.Flags().BoolVar(&r.addLine, "add-include", false, format.Message("edit.flag-add"))
	cmd.Flags().BoolVar(&removeLine, "remove-include", false, format.Message("edit.flag-remove"))
	cmd.MarkFlagsMutuallyExclusive("add-include", "remove-include")
	_ = cmd.RegisterFlagCompletionFunc("editor", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return editorNames(in.local.Editors().Installed()), cobra.ShellCompDirectiveNoFileComp
	})
	cmd.ValidArgsFunction = firstOnly(in.completeEnterable)
	return cmd
}

// completeEnterable offers the profiles, and the live sessions that ssh can get into.
func (in *invocation) completeEnterable(cmd *cobra.Command, given []string, typed string) ([]string, cobra.ShellCompDirective) {
	profiles, directive := in.completeProfiles(cmd, given, typed)
	ids, _ := offerSessions(slices.DeleteFunc(live(in.knownSessions(cmd.Context())), func(s session.Session) bool { return !editors.Takes(s) }), given)
	return append(profiles, ids...), directive
}

func editorNames(all []editors.Editor) (names []string) {
	for _, e := range all {
		names = append(names, e.Name)
	}
	return names
}

// editNamed starts a profile that has no session. Whatever would keep the editor from opening is said before that, and before any sign-in.
func (in *invocation) editNamed(ctx context.Context, name string, r editRequest) error {
	all, err := in.local.Settings().Load()
	if err != nil {
		return err
	}
	service, snapshot, err := in.sessions(ctx)
	if err != nil {
		return err
	}
	var s session.Session
	profile, isProfile := all.Profile(name)
	alias, isLive := session.ProfileAlias(profile.Name), true
	if isProfile {
		s, isLive = snapshot.SessionAt(alias)
	} else if s, err = findSession(snapshot, name); err != nil {
		return problem("no-such-profile-or-session", "Name", name)
	} else {
		alias = snapshot.AliasOf(s)
	}
	cluster, _ := all.Cluster(s.Cluster)
	if !isLive {
		if cluster, err = chooseCluster(&all, profile.Cluster); err != nil {
			return err
		}
	}
	if p := session.EditorsForbidden(cluster); p != nil {
		return p
	}
	if isLive && (s.State == session.Ended || !editors.Takes(s)) {
		// The broker has the words for each of these, and there is nothing to ask the user.
		if _, err := service.Enter(ctx, in.caller(nil), s.ID); err != nil {
			return err
		}
	}
	editor, err := in.readyEditor(ctx, editors.TargetOf(alias, &all, snapshot), r)
	if err != nil {
		return err
	}
	for {
		if !isLive {
			if s, err = in.startForEditor(ctx, service, profile.Name, snapshot); err != nil {
				return err
			}
		}
		result, err := in.enter(ctx, service, s, &editor)
		// Only the sign-in could show that last night's job is over.
		wasOffline := s.State == session.NeedsSignIn || s.State == session.Reconnecting
		switch {
		case err == nil:
			return terminal.Result(in.out, result, result.Command)
		case !isProfile || !wasOffline || result.StopWanted || problemOf(err).Code != session.ShellTooLate:
			return in.reportFailure(ctx, result.Session, err)
		}
		in.out.Say("edit.ended", "ID", string(s.ID))
		snapshot.Sessions = slices.DeleteFunc(snapshot.Sessions, func(other session.Session) bool { return other.ID == s.ID })
		s, isLive = snapshot.SessionAt(alias)
	}
}

func (in *invocation) startForEditor(ctx context.Context, service *session.Service, profile string, snapshot session.Snapshot) (session.Session, error) {
	start, err := in.startRequest([]string{profile}, "", nil)
	if err != nil {
		return session.Session{}, err
	}
	in.out.Say("edit.starting", "Profile", profile)
	for _, other := range live(snapshot.Sessions) {
		if other.Work != nil && editors.Takes(other) && strings.EqualFold(other.Profile, profile) {
			in.out.Say("edit.batch-job", "ID", string(other.ID))
		}
	}
	opened, err := in.startAndWait(ctx, service, start, nil)
	if err == nil {
		in.noteRunning(opened.Session)
	}
	return opened.Session, err
}

// readyEditor chooses an editor, and sees to it that its ssh will know the target.
func (in *invocation) readyEditor(ctx context.Context, target editors.Target, r editRequest) (editors.Editor, error) {
	computer := in.local.Editors()
	plan, err := computer.Plan(ctx, r.editor, target)
	if err != nil && plan.Editor.Name == "" && target.Alias != "" {
		if access, unwritten := computer.Access(ctx, target); unwritten == nil {
			p := problemOf(err)
			p.CommandHint = format.Message("edit.other-programs", "Command", access.Command)
			return plan.Editor, p
		}
	}
	if err == nil && plan.NeedsLine {
		err = in.consentToLine(ctx, plan, r)
	}
	if err == nil {
		in.out.Note(plan.Notes...)
	}
	return plan.Editor, err
}

func (in *invocation) consentToLine(ctx context.Context, plan editors.Plan, r editRequest) error {
	computer := in.local.Editors()
	switch {
	case r.addLine:
	case plan.Declined:
		return plan.Refusal(editors.LineDeclined)
	case !in.terminal.Interactive():
		return plan.Refusal(editors.LineUnasked)
	default:
		yes, err := in.terminal.Choose(ctx, format.Message("edit.ask", "Editor", plan.Editor.Title, "File", plan.Config, "Line", editors.Line))
		if err != nil {
			return plan.Refusal(editors.LineUnasked)
		}
		if !yes {
			if err := computer.Decline(); err != nil {
				return err
			}
			return plan.Refusal(editors.LineDeclined)
		}
	}
	if err := computer.AddLine(plan.Config); err != nil {
		return err
	}
	in.out.Say("edit.added", "File", plan.Config)
	return nil
}

// enter waits until ssh would get into a session's job, and starts the editor unless that is nil.
func (in *invocation) enter(ctx context.Context, service *session.Service, s session.Session, editor *editors.Editor) (editResult, error) {
	result := editResult{Session: s}
	entered, err := service.Enter(ctx, in.caller(in.progress(format.Progress(s)...)), s.ID)
	if entered.ID != "" {
		result.Session = entered
	}
	if err != nil {
		return result, err
	}
	snapshot, err := currentSnapshot(ctx, service)
	if err != nil {
		return result, err
	}
	target, computer := in.target(snapshot.AliasOf(entered), snapshot), in.local.Editors()
	access, err := computer.Access(ctx, target)
	if result.Alias, result.Command = access.Alias, access.Command; err != nil || editor == nil {
		return result, err
	}
	if err := computer.Open(*editor, target, entered.Dir); err != nil {
		return result, err
	}
	result.Editor = editor.Name
	in.out.Say("edit.opened", "Editor", editor.Title, "Dir", entered.Dir, "ID", string(entered.ID))
	return result, nil
}

func (in *invocation) target(alias session.SSHAlias, snapshot session.Snapshot) editors.Target {
	all, _ := in.local.Settings().Load() // Then the profiles that are not running are left out.
	return editors.TargetOf(alias, &all, snapshot)
}

// editorInPlaceOfBrowser is for a session that has no page. One that is about to be started has no ID, and perhaps a profile.
// It gives nil where no editor will open, which is no failure: ssh still gets in.
func (in *invocation) editorInPlaceOfBrowser(ctx context.Context, service *session.Service, s session.Session) *editors.Editor {
	snapshot, _ := currentSnapshot(ctx, service)
	var alias session.SSHAlias
	if s.ID != "" {
		alias = snapshot.AliasOf(s)
	} else if s.Profile != "" {
		alias = session.ProfileAlias(s.Profile)
	}
	editor, err := in.readyEditor(ctx, in.target(alias, snapshot), editRequest{})
	if err == nil {
		return &editor
	}
	if ctx.Err() == nil {
		in.out.Warn(problemOf(err))
	}
	return nil
}

// A lineResult is that of --add-include and --remove-include.
type lineResult struct {
	Files []string `json:"files"`
}

// addLine needs no editor, as plain ssh has the use of the line too. It starts no broker.
func (in *invocation) addLine(ctx context.Context, editor string) error {
	config, err := in.local.Editors().AddLineFor(ctx, editor, in.target("", session.Snapshot{Sessions: in.knownSessions(ctx)}))
	if err != nil {
		return err
	}
	in.out.Say("edit.added", "File", config)
	return terminal.Result(in.out, lineResult{[]string{config}}, "")
}

func (in *invocation) removeLine() error {
	changed, err := in.local.Editors().RemoveLine()
	for _, config := range changed {
		in.out.Say("edit.removed", "File", config)
	}
	if err != nil {
		return err
	}
	if len(changed) == 0 {
		in.out.Say("edit.not-there")
	}
	return terminal.Result(in.out, lineResult{append([]string{}, changed...)}, "")
}
