package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

func (in *invocation) clusterAdd() *cobra.Command {
	var flags settings.Cluster
	var options []string
	cmd := in.command("cluster-add", "add NAME ([USER@]HOST[:PORT] | --site PRESET --user USER)", 1, 2, func(_ context.Context, args []string) error {
		if len(args) == 2 && strings.Contains(args[0], "@") && !strings.Contains(args[1], "@") {
			return misuse("name-first")
		}
		flags.SchedulerOptions = strings.ToLower(strings.Join(options, " "))
		cluster, err := newCluster(args[0], args[1:], flags)
		if err != nil {
			return usageError{err}
		}
		if retired := session.Retired(cluster); retired != nil {
			return retired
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
		if successor, retired := settings.Successor(cluster.Host); retired {
			in.out.note(say("doubt.retired", "Host", cluster.Host, "Title", successor.Title, "Name", successor.Name))
		}
		added := say("cluster.added", "Name", cluster.Name, "Word", shellescape.Quote(cluster.Name))
		if cluster.Preset().NoNotebooks {
			added = say("cluster.added-only", "Name", cluster.Name)
		}
		in.out.note(lines(added, spellSite(cluster.Preset())))
		in.remind(cluster)
		return result(in.out, cluster, "")
	})
	f := cmd.Flags()
	f.StringVarP(&flags.Identity, "identity", "i", "", say("flag.identity"))
	f.StringVarP(&flags.Jump, "jump", "J", "", say("flag.jump"))
	f.StringVar(&flags.HostKey, "host-key", "", say("flag.host-key"))
	f.StringVar((*string)(&flags.Scheduler), "scheduler", "", say("flag.scheduler", "Names", strings.Join(settings.SchedulerNames(), ", ")))
	f.StringArrayVar(&options, "scheduler-option", nil, say("flag.scheduler-option"))
	f.StringVar((*string)(&flags.Route), "route", "", say("flag.route"))
	f.StringVar(&flags.Site, "site", "", say("flag.site", "Names", strings.Join(settings.SiteNames(), ", ")))
	f.StringVar(&flags.User, "user", "", say("flag.user"))
	f.StringVar(&flags.StateDir, "state-dir", "", say("flag.state-dir"))
	f.StringVar(&flags.SubmitDir, "submit-dir", "", say("flag.submit-dir"))
	f.StringVar((*string)(&flags.Expires), "expires", "", say("flag.expires"))
	_ = cmd.RegisterFlagCompletionFunc("scheduler", cobra.FixedCompletions(settings.SchedulerNames(), cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("site", cobra.FixedCompletions(settings.SiteNames(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// newCluster takes an address, or none for a preset's own.
func newCluster(name string, address []string, c settings.Cluster) (_ settings.Cluster, err error) {
	site, known := settings.SiteNamed(c.Site)
	a := settings.Address{Host: site.Host}
	switch {
	case c.Site != "" && !known:
		return c, settings.CheckSite(c.Site)
	case len(address) > 0:
		a, err = settings.ParseAddress(address[0])
	case !known:
		err = errors.New(say("usage.host-or-site"))
	case c.User == "":
		err = errors.New(say("usage.site-needs-user"))
	}
	if err != nil {
		return c, err
	}
	if a.User != "" && c.User != "" && a.User != c.User {
		return c, errors.New(say("usage.two-users"))
	}
	c.Name, c.User, c.Host, c.Port, c.Site = strings.TrimSpace(name), cmp.Or(a.User, c.User), a.Host, a.Port, site.Name
	if c.Expires, err = settings.ParseDate(string(c.Expires)); err != nil {
		return c, err
	}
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
