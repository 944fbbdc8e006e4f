package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"nbferry/app/internal/settings"
)

func (in *invocation) clusterAdd() *cobra.Command {
	var flags settings.Cluster
	cmd := in.command("cluster-add", "add NAME [USER@]HOST[:PORT]", 2, 2, func(_ context.Context, args []string) error {
		if strings.Contains(args[0], "@") && !strings.Contains(args[1], "@") {
			return misuse("name-first")
		}
		cluster, err := newCluster(args[0], args[1], flags)
		if err != nil {
			return usageError{err}
		}
		if cluster.Identity, err = keyFile(cluster.Identity, in.local.Env().Home); err != nil {
			return err
		}
		err = in.local.Settings().Update(func(s *settings.Settings) error {
			if old, taken := s.Cluster(cluster.Name); taken {
				return problem("cluster-exists", "Name", old.Name, "File", in.local.Settings().Path())
			}
			return s.AddCluster(cluster)
		})
		if err != nil {
			return err
		}
		if private, isPublic := strings.CutSuffix(cluster.Identity, ".pub"); isPublic {
			in.out.note(say("doubt.public-key", "File", private))
		}
		in.out.note(say("cluster.added", "Name", cluster.Name, "Word", shellescape.Quote(cluster.Name)))
		return result(in.out, cluster, "")
	})
	f := cmd.Flags()
	f.StringVarP(&flags.Identity, "identity", "i", "", say("flag.identity"))
	f.StringVarP(&flags.Jump, "jump", "J", "", say("flag.jump"))
	f.StringVar(&flags.HostKey, "host-key", "", say("flag.host-key"))
	f.StringVar((*string)(&flags.Scheduler), "scheduler", "", say("flag.scheduler"))
	f.StringVar((*string)(&flags.Route), "route", "", say("flag.route"))
	return cmd
}

func newCluster(name, address string, c settings.Cluster) (settings.Cluster, error) {
	a, err := settings.ParseAddress(address)
	if err != nil {
		return c, err
	}
	c.Name, c.User, c.Host, c.Port = strings.TrimSpace(name), a.User, a.Host, a.Port
	c.Scheduler = settings.Scheduler(strings.ToLower(string(c.Scheduler)))
	c.Route = settings.Route(strings.ToLower(string(c.Route)))
	if c.HostKey != "" {
		if c.HostKey, err = settings.ParseFingerprint(c.HostKey); err != nil {
			return c, err
		}
	}
	return c, c.Check()
}

// keyFile makes a path mean the same to the broker, which runs in another folder.
func keyFile(path, home string) (string, error) {
	if path == "" {
		return "", nil
	}
	file := path
	rest, inHome := strings.CutPrefix(filepath.ToSlash(path), "~/")
	if inHome {
		file = filepath.Join(home, rest)
	}
	if info, err := os.Stat(file); err != nil || info.IsDir() {
		return "", problem("no-such-key-file", "File", path)
	}
	if inHome {
		return "~/" + rest, nil
	}
	return filepath.Abs(path)
}

func (in *invocation) clusterList() *cobra.Command {
	return in.command("cluster-list", "list", 0, 0, func(context.Context, []string) error {
		s, err := in.local.Settings().Load()
		if err != nil {
			return err
		}
		return listing(in.out, "cluster", s.Clusters, func(c settings.Cluster) []string {
			return []string{c.Name, c.Address().String(), string(cmp.Or(c.Route, settings.RouteAuto)), c.Jump, c.Identity}
		})
	})
}

func (in *invocation) clusterRemove() *cobra.Command {
	cmd := in.command("cluster-remove", "remove NAME", 1, 1, func(ctx context.Context, args []string) error {
		s, err := in.local.Settings().Load()
		if err != nil {
			return err
		}
		cluster, found := s.Cluster(args[0])
		if !found {
			return problem("no-such-cluster", "Name", args[0], "Names", cmp.Or(strings.Join(clusterNames(&s), ", "), "-"))
		}
		service, err := in.local.Attach(ctx)
		if err != nil {
			return err
		}
		s.RemoveCluster(cluster.Name)
		if err := service.ForgetCluster(ctx, in.caller(nil), cluster, s.Clusters); err != nil {
			return err
		}
		err = in.local.Settings().Update(func(s *settings.Settings) error { s.RemoveCluster(cluster.Name); return nil })
		if err != nil {
			return err
		}
		in.out.note(say("cluster.removed", "Name", cluster.Name))
		if left := profileNames(&settings.Settings{Profiles: s.ProfilesOn(cluster.Name)}); len(left) > 0 {
			in.out.note(say("cluster.profiles-left", "Names", strings.Join(left, ", ")))
		}
		return result(in.out, cluster, "")
	})
	cmd.ValidArgsFunction = firstOnly(in.completeFrom(clusterNames))
	return cmd
}
