package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/requestflags"
	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// addSweepFlags returns what reads them, which gives nil where none was given.
func addSweepFlags(cmd *cobra.Command) func() (*notebook.Sweep, error) {
	each := cmd.Flags().StringArray("each", nil, format.Message("flag.each"))
	tasks := cmd.Flags().String("array", "", format.Message("flag.array"))
	return func() (*notebook.Sweep, error) {
		// A script's variable that is not set must not turn a sweep into a smaller one.
		isBlank := func(text string) bool { return strings.TrimSpace(text) == "" }
		if slices.ContainsFunc(*each, isBlank) || cmd.Flags().Changed("array") && isBlank(*tasks) {
			return nil, misuse("empty-sweep")
		}
		sweep, err := session.ParseSweep(*each, *tasks)
		if err != nil {
			return nil, usageError{err}
		}
		return sweep, nil
	}
}

// noteUnusedValues tells how a command gets at a value that it does not mention, as the user's own shell may have taken a $NAME out.
func (in *invocation) noteUnusedValues(w notebook.Work) {
	if w.Sweep == nil || w.Command == "" && len(w.Arguments) == 0 {
		return
	}
	for _, v := range w.Sweep.Each {
		text := w.Command + strings.Join(w.Arguments, " ")
		if !strings.Contains(text, "{"+v.Name+"}") && !strings.Contains(w.Command, "$"+v.Name) {
			in.out.Say("sweep.unused", "Name", v.Name, "Word", "{"+v.Name+"}")
		}
	}
}

func (in *invocation) tasks() *cobra.Command {
	var follow bool
	cmd := in.sessionCommand("tasks", func(ctx context.Context, service *session.Service, s session.Session) error {
		return in.showTasks(ctx, service, s, follow)
	})
	cmd.ValidArgsFunction = firstOnly(in.completePastSessions)
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, format.Message("flag.tasks-follow"))
	return cmd
}

// reachSweep signs in for a sweep that is out of reach, as it may have got further or ended since.
func (in *invocation) reachSweep(ctx context.Context, s session.Session) (session.Session, error) {
	if s.Sweep() == nil {
		return s, session.NotASweep.About(string(s.ID), "")
	}
	if s.State != session.NeedsSignIn && s.State != session.Reconnecting {
		return s, nil
	}
	snapshot, err := in.sessionsOn(ctx, s.Cluster)
	if err != nil {
		return s, err
	}
	return findSession(snapshot, string(s.ID))
}

// showTasks with follow waits for the end, and fails unless all tasks finished.
func (in *invocation) showTasks(ctx context.Context, service *session.Service, s session.Session, follow bool) (err error) {
	if s, err = in.reachSweep(ctx, s); err != nil {
		return err
	}
	if s, err = in.watchSweep(ctx, service, s, follow); err != nil {
		return err
	}
	if err := in.printTasks(ctx, service, s); err != nil || !follow || s.Ending == session.Finished {
		return err
	}
	return errReported
}

// watchSweep returns how it stands now, or else prints each change until it has ended and its project's files are back.
func (in *invocation) watchSweep(ctx context.Context, service *session.Service, s session.Session, toEnd bool) (session.Session, error) {
	watching, cancel := context.WithCancel(ctx)
	defer cancel()
	snapshots, err := service.Watch(watching)
	if err != nil {
		return s, err
	}
	show := in.progress(format.Progress(s)...)
	for snapshot := range snapshots {
		switch s, err = findSession(snapshot, string(s.ID)); {
		case err != nil || !toEnd:
			return s, err
		case s.State == session.Ended:
			if snapshot, err = in.awaitResults(ctx, service, s.ID); err != nil {
				return s, err
			}
			return findSession(snapshot, string(s.ID))
		case s.State == session.NeedsSignIn:
			return s, session.SignInNeeded.About(string(s.ID), "")
		}
		show(s)
	}
	if ctx.Err() != nil {
		return s, ctx.Err()
	}
	return s, session.BrokerQuit.Problem()
}

func (in *invocation) printTasks(ctx context.Context, service *session.Service, s session.Session) error {
	tasks, err := service.Tasks(ctx, s.ID)
	if err != nil {
		return err
	}
	if err := terminal.Listing(in.out, "tasks", tasks, format.TaskRow); err != nil {
		return err
	}
	in.out.Note(format.Lines(format.SweepSummary(s, tasks), format.Results(s)))
	return nil
}

// followSweep is followToEnd for a sweep.
func (in *invocation) followSweep(ctx context.Context, service *session.Service, s session.Session) error {
	id := s.ID
	s, err := in.watchSweep(ctx, service, s, true)
	switch {
	case err != nil:
		in.out.Say("run.left", "ID", string(id))
	case in.out.JSON:
		err = terminal.Result(in.out, s, "")
	default:
		err = in.printTasks(ctx, service, s)
	}
	if err == nil && s.Ending != session.Finished {
		return errReported
	}
	return err
}

// printTaskLogs prints one task's output, and then how it has ended.
func (in *invocation) printTaskLogs(ctx context.Context, service *session.Service, s session.Session, number int, follow bool) error {
	task := s
	task.ID = s.ID.TaskID(number)
	if err := in.printLogs(ctx, service, task, follow); err != nil {
		return err
	}
	tasks, err := service.Tasks(ctx, s.ID)
	if i := slices.IndexFunc(tasks, func(t session.Task) bool { return t.Number == number }); i >= 0 && tasks[i].Over() {
		in.out.Note(format.Ending(s.OfTask(tasks[i])))
	}
	return err
}

func (in *invocation) retry() *cobra.Command {
	var follow bool
	var flags requestflags.Given
	cmd := in.sessionCommand("retry", func(ctx context.Context, service *session.Service, s session.Session) error {
		if _, err := flags.Apply(s.Request); err != nil {
			return usageError{err}
		}
		s, err := in.reachSweep(ctx, s)
		if err != nil {
			return err
		}
		cluster, err := in.loadCluster(s.Cluster)
		if err != nil {
			return err
		}
		request, err := s.Retry(cluster, settings.Change(flags))
		if err != nil {
			return err
		}
		if counts := s.Sweep().Counts; s.State == session.Ended && counts.Finished < counts.Total {
			in.out.Say("sweep.retrying", "Some", strconv.Itoa(counts.Total-counts.Finished), "Total", strconv.Itoa(counts.Total), "ID", string(s.ID))
		}
		if s, err = in.submit(ctx, service, request); err != nil || !follow {
			return err
		}
		return in.followSweep(ctx, service, s)
	})
	cmd.ValidArgsFunction = firstOnly(in.completePastSessions)
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, format.Message("flag.tasks-follow"))
	flags = requestflags.Add(cmd)
	return cmd
}
