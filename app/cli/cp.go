package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/terminal"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

func (in *invocation) cp() *cobra.Command {
	var keep bool
	cmd := in.command("cp", "cp SOURCE… DEST", 2, unlimited, func(ctx context.Context, args []string) error {
		s, err := in.local.Settings().Load()
		if err != nil {
			return err
		}
		request, err := copyRequest(&s, args)
		if err != nil {
			return err
		}
		if request.Existing = session.Replace; keep {
			request.Existing = session.KeepExisting
		}
		service, err := in.service(ctx)
		if err != nil {
			return err
		}
		t, err := service.Copy(ctx, in.caller(nil), request)
		if err != nil {
			return err
		}
		return in.followTransfer(ctx, service, t)
	})
	cmd.Flags().BoolVarP(&keep, "no-clobber", "n", false, format.Message("flag.no-clobber"))
	// People type it from habit.
	cmd.Flags().BoolP("recursive", "r", false, format.Message("flag.recursive"))
	cmd.ValidArgsFunction = nil
	return cmd
}

func copyRequest(s *settings.Settings, args []string) (r session.CopyRequest, _ error) {
	var clusters []string
	for _, arg := range args {
		cluster, path, err := placeOf(s, arg)
		if err != nil {
			return r, err
		}
		if clusters, r.Sources = append(clusters, cluster.Name), append(r.Sources, notebook.Path(path)); cluster.Name != "" {
			r.Cluster = cluster
		}
	}
	last := len(args) - 1
	if r.Sources, r.Destination, r.Direction = r.Sources[:last], r.Sources[last], session.Upload; clusters[last] == "" {
		r.Direction = session.Download
	}
	if from := slices.Compact(clusters[:last]); len(from) > 1 || (from[0] == "") == (clusters[last] == "") {
		return r, misuse("one-side", "Cluster", cmp.Or(r.Cluster.Name, append(s.ClusterNames(), "CLUSTER")[0]))
	}
	return r, nil
}

// placeOf reads CLUSTER:PATH, or else a path on this computer, for which the cluster has no name.
func placeOf(s *settings.Settings, arg string) (cluster settings.Cluster, path string, err error) {
	if name, rest, named := strings.Cut(arg, ":"); named {
		// On Windows, C:\x and C:/x are on a drive even if a cluster has that letter for its name.
		if cluster, found := s.Cluster(name); found && !filepath.IsAbs(arg) {
			return cluster, cmp.Or(rest, "~"), nil
		}
		if _, err := os.Lstat(arg); err != nil && filepath.VolumeName(arg) == "" && !strings.ContainsAny(name, `/\`) {
			// With no name, that is the only cluster.
			cluster, err = chooseCluster(s, name)
			return cluster, cmp.Or(rest, "~"), err
		}
	}
	if arg == "" {
		return cluster, "", misuse("empty-file")
	}
	// cmd.exe and PowerShell leave ~ as it is.
	if path = arg; strings.HasPrefix(arg, "~") {
		path = profileio.WholeFolder(arg)
	}
	path, err = filepath.Abs(path)
	// A slash at the end asks for a folder, and a dot after it for what is in one.
	switch typed := "/" + filepath.ToSlash(arg); {
	case strings.HasSuffix(typed, "/."):
		path += "/."
	case strings.HasSuffix(typed, "/"):
		path += "/"
	}
	return cluster, path, err
}

// followTransfer returns when the transfer is over. Ctrl-C cancels it, and any other end of the command leaves it to go on.
func (in *invocation) followTransfer(ctx context.Context, service *session.Service, t session.Transfer) error {
	err := in.awaitTransfer(ctx, service, &t)
	in.out.Status("")
	if err == nil || errors.Is(context.Cause(ctx), errInterrupted) {
		ctx, release := in.untilSignal(context.WithoutCancel(ctx))
		defer release()
		if last, unlisted := service.CancelTransfer(ctx, t.ID); unlisted == nil {
			t = last
		}
	} else {
		in.out.Say("cp.left")
	}
	in.out.Note(format.Skipped(t.Skipped)...)
	if err != nil && ctx.Err() == nil {
		t.Problem = problemOf(err)
	}
	if in.out.Warn(t.Problem); t.Problem == nil && t.State.Over() {
		in.out.Note(t.Status)
	}
	if err = terminal.Result(in.out, t, ""); t.State != session.TransferDone {
		return errReported
	}
	return err
}

// awaitTransfer keeps t up to date.
func (in *invocation) awaitTransfer(ctx context.Context, service *session.Service, t *session.Transfer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	snapshots, err := service.Watch(ctx)
	if err != nil {
		return err
	}
	for snapshot := range snapshots {
		i := slices.IndexFunc(snapshot.Transfers, func(other session.Transfer) bool { return other.ID == t.ID })
		if i < 0 {
			t.State, t.Status = session.TransferCancelled, format.Message("cp.cancelled-elsewhere")
			return nil
		}
		before := t.State
		switch *t = snapshot.Transfers[i]; {
		case t.State.Over():
			return nil
		case t.State == session.TransferPreparing || t.State == session.TransferCopying:
			in.out.Status(t.Status)
		case t.State == before:
		case t.State == session.TransferNeedsSignIn:
			in.out.Note(t.Status)
			if _, err := service.ResumeTransfer(ctx, in.caller(nil), t.ID, session.AskFirst); err != nil {
				return err
			}
		default:
			in.out.Note(t.Status)
		}
	}
	return cmp.Or[error](ctx.Err(), problem("broker-gone"))
}
