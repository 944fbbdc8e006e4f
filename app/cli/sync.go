package cli

import (
	"context"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/session"
)

func (in *invocation) sync() *cobra.Command {
	var dryRun bool
	answers := map[string]session.ProjectAnswer{"yes": session.AnswerCopyAll, "leave-out": session.AnswerLeaveOut, "restore": session.AnswerRestore, "trash": session.AnswerTrash}
	var cmd *cobra.Command
	cmd = in.command("sync", "sync (ID | PROFILE)", 1, 1, func(ctx context.Context, args []string) error {
		service, request, err := in.syncRequest(ctx, args[0])
		if err != nil {
			return err
		}
		request.DryRun = dryRun
		for flag, answer := range answers {
			if set, _ := cmd.Flags().GetBool(flag); set {
				request.Answer = answer
			}
		}
		return in.syncAndReport(ctx, service, request)
	})
	cmd.Flags().BoolVarP(&dryRun, "dry-run", "n", false, format.Message("flag.sync-dry-run"))
	cmd.Flags().BoolP("yes", "y", false, format.Message("flag.sync-yes"))
	for _, flag := range []string{"leave-out", "restore", "trash"} {
		cmd.Flags().Bool(flag, false, format.Message("flag."+flag))
	}
	cmd.MarkFlagsMutuallyExclusive("yes", "leave-out", "restore", "trash")
	cmd.ValidArgsFunction = firstOnly(in.completeProfiles)
	return cmd
}

func (in *invocation) syncRequest(ctx context.Context, name string) (service *session.Service, r session.SyncRequest, err error) {
	s, err := in.local.Settings().Load()
	if err != nil {
		return nil, r, err
	}
	profile, found := s.Profile(name)
	if !found {
		service, named, err := in.sessionNamed(ctx, name)
		if err != nil && service != nil {
			err = problem("no-such-profile-or-session", "Name", name)
		}
		return service, session.SyncRequest{ID: named.ID}, err
	}
	if r.Request = profile.Request; r.Request.Project == "" {
		return nil, r, session.NoProject.About(profile.Name, "")
	}
	service, r.Cluster, err = in.serviceFor(ctx, profile.Cluster)
	return service, r, err
}

// syncAndReport fails unless the folders are left in step, or only a dry run was asked for.
func (in *invocation) syncAndReport(ctx context.Context, service *session.Service, request session.SyncRequest) error {
	report, err := in.syncOnce(ctx, service, request)
	for err == nil && report.Question != nil && !request.DryRun {
		if request.Answer = in.answer(ctx, report.Question); request.Answer == session.AnswerNotNow {
			break
		}
		// What the round before has copied is not in the next one's report.
		before := report
		report, err = in.syncOnce(ctx, service, request)
		report.Sent, report.Fetched, report.Trashed = before.Sent.And(report.Sent), before.Fetched.And(report.Fetched), before.Trashed.And(report.Trashed)
	}
	if err != nil {
		return err
	}
	if report.Problem == nil && report.Question != nil {
		report.Problem = report.Question.Problem()
	}
	err = terminal.Result(in.out, report, format.Changes(report))
	in.out.Note(format.Skipped(report.Skipped)...)
	if in.out.Warn(report.Problem); report.Problem == nil {
		in.out.Note(format.Synced(report))
	}
	if len(report.Conflicts) > 0 && !request.DryRun {
		request.Answer = session.AnswerSeen
		_, _ = service.Sync(ctx, in.caller(nil), request) // Otherwise they are only listed once more.
	}
	if report.Problem != nil && !request.DryRun {
		return errReported
	}
	return err
}

// syncOnce shows the round's progress meanwhile.
func (in *invocation) syncOnce(ctx context.Context, service *session.Service, request session.SyncRequest) (session.SyncReport, error) {
	defer in.out.Status("")
	return service.Sync(ctx, in.caller(func(s session.Session) { in.showProject(s.Project) }), request)
}

func (in *invocation) showProject(p *session.Project) {
	if p != nil && p.State.Busy() {
		in.out.Status(p.Status)
	} else {
		in.out.Status("")
	}
}

// answer is AnswerNotNow where nobody can be asked.
func (in *invocation) answer(ctx context.Context, q *session.ProjectQuestion) session.ProjectAnswer {
	if !in.terminal.Interactive() {
		return session.AnswerNotNow
	}
	lines := []string{q.Message, q.SpellLarge(), q.Hint}
	for i, choice := range q.Choices {
		lines = append(lines, "  "+strconv.Itoa(i+1)+". "+choice.Label)
	}
	reply, _ := in.terminal.Ask(ctx, format.Lines(append(lines, format.Message("sync.choose"))...))
	if number, _ := strconv.Atoi(strings.TrimSpace(reply)); number >= 1 && number <= len(q.Choices) {
		return q.Choices[number-1].Answer
	}
	return session.AnswerNotNow
}

// answering returns a part of a start's Progress, which answers each question that holds the job back.
func (in *invocation) answering(ctx context.Context, service *session.Service) func(session.Session) {
	var answered *session.ProjectQuestion
	return func(s session.Session) {
		var q *session.ProjectQuestion
		if s.Project != nil && s.State == session.Connecting {
			q = s.Project.Question
		}
		if q.HoldsStart() && !reflect.DeepEqual(q, answered) {
			// If the broker has gone, the start says so.
			_, _ = service.Sync(ctx, in.caller(nil), session.SyncRequest{ID: s.ID, Answer: in.answer(ctx, q)})
		}
		answered = q
	}
}

// awaitResults waits for the round that brings an ended session's files back.
func (in *invocation) awaitResults(ctx context.Context, service *session.Service, id session.ID) (session.Snapshot, error) {
	defer in.out.Status("")
	return awaitSnapshot(ctx, service, resultsTimeout, func(s session.Session) bool {
		if s.ID != id || s.State != session.Ended || s.Project == nil {
			return false
		}
		in.showProject(s.Project)
		return s.Project.State.Busy()
	})
}

// resultsTimeout is long, as the user has agreed to whatever takes long.
const resultsTimeout = 24 * time.Hour
