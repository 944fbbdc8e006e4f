package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

func (in *invocation) cancel() *cobra.Command {
	var all, yes bool
	cmd := in.command("cancel", "cancel NAME (JOB… | --all)", 1, unlimited, func(ctx context.Context, args []string) error {
		if all == (len(args) > 1) {
			return misuse("jobs-or-all")
		}
		service, cluster, err := in.serviceFor(ctx, args[0])
		if err != nil {
			return err
		}
		list, err := service.Jobs(ctx, in.caller(nil), cluster, session.JobQuery{Fresh: true})
		if err != nil {
			return err
		}
		chosen, unknown := list.Jobs, []string(nil)
		if !all {
			chosen, unknown = list.Pick(withSessionsJobs(list, args[1:]))
		}
		switch {
		case unknown != nil:
			return problem("no-such-job", "Jobs", strings.Join(unknown, ", "), "Cluster", cluster.Name)
		case len(chosen) == 0:
			in.out.note(say("jobs.none"))
			return result(in.out, []session.Cancellation{}, "")
		}
		in.showChosen(ctx, service, chosen)
		if !yes && in.attended() {
			if reply, _ := in.terminal.ask(ctx, i18n.Count("cli.cancel.ask", len(chosen))+" ", true); !isOneOf(reply, "prompt.yes") {
				in.out.note(say("cancel.declined"))
				return errReported
			}
		}
		return in.cancelJobs(ctx, service, cluster, chosen)
	})
	cmd.Flags().BoolVar(&all, "all", false, say("flag.all-jobs"))
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, say("flag.cancel-yes"))
	cmd.ValidArgsFunction = firstOnly(in.completeClusters())
	return cmd
}

// withSessionsJobs puts a session's jobs in the place of its id.
func withSessionsJobs(list session.JobList, names []string) (ids []string) {
	own := map[string][]string{}
	for _, j := range list.Jobs {
		if j.Session != "" {
			own[string(j.Session)] = append(own[string(j.Session)], j.ID)
		}
	}
	for _, name := range names {
		if jobs := own[strings.ToLower(strings.TrimSpace(name))]; jobs != nil {
			ids = append(ids, jobs...)
		} else {
			ids = append(ids, name)
		}
	}
	return ids
}

func (in *invocation) showChosen(ctx context.Context, service *session.Service, chosen []session.Job) {
	rows := [][]string{strings.Split(say("jobs.header"), "|")}
	for _, j := range chosen {
		rows = append(rows, jobRow(j))
	}
	in.out.note(lines(say("cancel.these"), table(rows)))
	snapshot, _ := current(ctx, service) // Without it there is only one warning less.
	in.warnOfBusyKernels(slices.DeleteFunc(snapshot.Sessions, func(s session.Session) bool {
		return !slices.ContainsFunc(chosen, func(j session.Job) bool { return j.Session == s.ID && j.ID == s.JobID })
	}), "stop.busy")
}

func (in *invocation) cancelJobs(ctx context.Context, service *session.Service, cluster settings.Cluster, chosen []session.Job) error {
	ids := make([]string, len(chosen))
	for i, j := range chosen {
		ids[i] = j.ID
	}
	results, err := service.CancelJobs(ctx, in.caller(nil), cluster, ids)
	if err != nil {
		in.out.note(say("cancel.cut-short", "Cluster", cluster.Name))
		return err
	}
	var text, warned []string
	for _, r := range results {
		text = append(text, say("cancel."+string(r.Outcome), "Job", r.JobID))
		if r.Problem != nil && !slices.Contains(warned, explain(r.Problem)) {
			warned, err = append(warned, explain(r.Problem)), errReported
			in.out.warn(r.Problem)
		}
	}
	if failed := result(in.out, results, lines(text...)); failed != nil {
		return failed
	}
	return err
}
