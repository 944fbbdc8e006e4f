package cli

import (
	"context"
	"maps"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/requestflags"
	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

func (in *invocation) run() *cobra.Command {
	var cmd *cobra.Command
	var clusterName, script string
	var follow bool
	var flags requestflags.Given
	var sweep func() (*notebook.Sweep, error)
	cmd = in.command("run", "run [PROFILE] (--script FILE | -- COMMAND…)", 0, unlimited, func(ctx context.Context, args []string) error {
		var command []string
		if at := cmd.ArgsLenAtDash(); at >= 0 {
			args, command = args[:at], args[at:]
		}
		request, err := in.runRequest(args, clusterName, flags, script, command)
		if err != nil {
			return err
		}
		if request.Work.Sweep, err = sweep(); err != nil {
			return err
		}
		service, err := in.service(ctx)
		if err != nil {
			return err
		}
		in.warnOfRequest(flags, request.StartRequest)
		if request.Request.Project != "" {
			in.out.Say("sync.sending", "Folder", request.Request.Project)
		} else if request.Source != "" {
			in.out.Say("run.sending", "File", request.Source)
		} else if file, found := profileio.LeftBehind(command); found {
			in.out.Say("run.not-sent", "File", file)
		}
		in.noteUnusedValues(request.Work)
		in.out.Say("run.asking", "Cluster", request.Cluster.Name)
		s, err := in.submit(ctx, service, request)
		if err != nil || !follow {
			return err
		}
		return in.followToEnd(ctx, service, s)
	})
	cmd.Flags().StringVar(&script, "script", "", format.Message("flag.script"))
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, format.Message("flag.run-follow"))
	in.addClusterFlag(cmd, &clusterName, format.Message("flag.cluster"))
	sweep, flags = addSweepFlags(cmd), requestflags.Add(cmd)
	cmd.ValidArgsFunction = firstOnly(in.completeProfiles)
	return cmd
}

func (in *invocation) runRequest(args []string, clusterName string, flags requestflags.Given, script string, command []string) (r session.RunRequest, err error) {
	switch {
	case len(args) > 1:
		return r, misuse("command-after-dashes")
	case (strings.TrimSpace(script) == "") == (strings.TrimSpace(strings.Join(command, "")) == ""):
		return r, misuse("script-or-command")
	}
	if r.StartRequest, err = in.startRequest(args, clusterName, flags); err != nil {
		return r, err
	}
	r.Given = settings.Change(maps.Clone(flags))
	// A file on this computer has taken the place of these.
	delete(r.Given, "requirements")
	delete(r.Given, "requirements-text")
	delete(r.Given, "environment")
	if strings.TrimSpace(script) == "" {
		return r.WithCommand(profileio.FromProject(command, r.Request.Project)), nil
	}
	return r.WithFile(script)
}

// submit prints the session, whatever comes of it.
func (in *invocation) submit(ctx context.Context, service *session.Service, r session.RunRequest) (session.Session, error) {
	var last session.Session
	// Only once the job has an id is the request sure to hold what a script asks for.
	tell := sync.OnceFunc(func() {
		asked := last.Request
		// It is the same for every batch job, and means nothing without Slurm.
		asked.Submit = ""
		if flags := format.RequestFlags(asked); flags != "" {
			in.out.Say("run.asked", "Request", flags)
		}
		in.out.Note(last.Work.Notes...)
	})
	s, err := in.beginSession(ctx, service, func(call context.Context, c session.Caller) (session.Session, error) {
		return service.Run(call, c, r)
	}, func(s session.Session) {
		if last = s; s.JobID != "" {
			tell()
		}
	})
	if err != nil {
		return s, err
	}
	if s.Sweep() != nil {
		in.out.Say("sweep.submitted", "ID", string(s.ID))
	} else {
		in.out.Say("run.submitted", "ID", string(s.ID))
	}
	return s, terminal.Result(in.out, s, string(s.ID))
}

// followToEnd fails unless the work ended with exit code 0. Leaving it does nothing to the job.
func (in *invocation) followToEnd(ctx context.Context, service *session.Service, s session.Session) error {
	if s.Sweep() != nil {
		return in.followSweep(ctx, service, s)
	}
	if err := in.printLogs(ctx, service, s, true); err != nil {
		in.out.Say("run.left", "ID", string(s.ID))
		return err
	}
	s, err := in.noteEnding(ctx, service, s)
	if err == nil && in.out.JSON {
		err = terminal.Result(in.out, s, "")
	}
	if err == nil && s.Ending != session.Finished {
		return errReported
	}
	return err
}

// noteEnding says how a batch job has ended, if it has, and where its files are.
func (in *invocation) noteEnding(ctx context.Context, service *session.Service, s session.Session) (session.Session, error) {
	snapshot, err := in.awaitResults(ctx, service, s.ID)
	if now, unlisted := findSession(snapshot, string(s.ID)); unlisted == nil {
		s = now
	}
	if s.State == session.Ended {
		in.out.Note(format.Lines(format.Ending(s), format.Results(s)))
	}
	return s, err
}
