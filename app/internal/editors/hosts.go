package editors

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook/disk"
)

const hostsName = "nbferry.conf"

const hostsHeader = "# nbferry writes this file again whenever it opens an editor.\n\n"

// HostsFile is nbferry's own, which the line includes.
func (c *Computer) HostsFile() string { return filepath.Join(c.Home, ".ssh", hostsName) }

// UserConfig is the file that ssh reads unless it is told another.
func (c *Computer) UserConfig() string { return filepath.Join(c.AccountHome, ".ssh", "config") }

// IsAlias tells the hosts of that file, which are jobs, from the user's own.
func IsAlias(host string) bool { return strings.HasPrefix(host, string(session.ProfileAlias(""))) }

// ownsHosts is false where the user has a file of that name, which must be neither replaced nor deleted.
func (c *Computer) ownsHosts() bool {
	text, _ := disk.ReadFile(c.HostsFile())
	return len(text) == 0 || strings.HasPrefix(settings.Decode(text), strings.TrimSpace(hostsHeader))
}

func (c *Computer) writeHosts(target Target) error {
	aliases := slices.Compact(slices.Sorted(slices.Values(append(slices.Clone(target.Others), target.Alias))))
	blocks, err := c.HostBlocks(slices.DeleteFunc(aliases, func(alias session.SSHAlias) bool { return alias == "" })...)
	if err != nil {
		return err
	}
	path, text := c.HostsFile(), []byte(hostsHeader+blocks)
	if old, _ := disk.ReadFile(path); bytes.Equal(old, text) {
		return nil
	}
	if !c.ownsHosts() {
		return HostsNotOwn.About(path, "")
	}
	if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
		err = disk.Replace(path, text)
	}
	if err == nil {
		err = makePrivate(path)
	}
	if err != nil {
		return ConfigFailed.OrInUse(path, err)
	}
	return nil
}

// Access is how any other program reaches a job.
type Access struct {
	Alias session.SSHAlias
	// Command works whether or not the user's config has the line.
	Command string
	Block   string
}

// Access also brings nbferry's own file up to date.
func (c *Computer) Access(ctx context.Context, target Target) (Access, error) {
	access := Access{Alias: target.Alias, Command: "ssh " + string(target.Alias)}
	block, err := c.HostBlocks(target.Alias)
	if access.Block = block; err == nil {
		err = c.writeHosts(target)
	}
	if reached, _ := c.reaches(ctx, c.UserConfig(), target.Alias); !reached {
		file := shellescape.Quote(c.HostsFile())
		if c.GOOS == "windows" {
			file = `"` + c.HostsFile() + `"`
		}
		access.Command = "ssh -F " + file + " " + string(target.Alias)
	}
	return access, err
}

// reaches reports whether a config leads to an alias. Where there is an ssh it has the last word,
// as the user may have put the line into another file, or pasted the block.
func (c *Computer) reaches(ctx context.Context, config string, alias session.SSHAlias) (bool, error) {
	text, err := readConfig(config)
	if err != nil || text == nil {
		return false, err
	}
	dump, err := c.askSSH(ctx, config, cmp.Or(alias, "nbferry"))
	if exit, exited := errors.AsType[*exec.ExitError](err); exited && exit.ExitCode() == sshFailed {
		return false, ConfigRefused.About(config, session.CleanDetail(string(exit.Stderr)))
	}
	switch {
	case err != nil || alias == "":
		return hasLine(text), nil
	case regexp.MustCompile(`(?m)^proxycommand .* ` + string(alias) + `\r?$`).Match(dump):
		return true, nil
	case hasLine(text):
		return false, ConfigRefused.About(config, i18n.With("editors.no-effect", i18n.Args{"Line": Line}))
	}
	return false, nil
}

const (
	sshFailed = 255
	// sshTimeout is for a config whose `Match exec` hangs.
	sshTimeout = 10 * time.Second
)

// askSSH has ssh print its settings for the alias, which connects to nothing.
func (c *Computer) askSSH(ctx context.Context, config string, alias session.SSHAlias) ([]byte, error) {
	programs := append(c.onPath("ssh"), c.onPath("ssh.exe")...)
	if len(programs) == 0 {
		return nil, fs.ErrNotExist
	}
	args := []string{"-G", "-T", "-o", "CanonicalizeHostname=no"}
	// With -F, ssh would leave out the system's file and its check of who may write to this one.
	if account, err := user.Current(); err != nil || config != filepath.Join(account.HomeDir, ".ssh", "config") {
		args = append(args, "-F", config)
	}
	ctx, cancel := context.WithTimeout(ctx, sshTimeout)
	defer cancel()
	cmd := c.Command(ctx, programs[0], append(args, string(alias))...)
	cmd.Env, cmd.WaitDelay = append(cmd.Environ(), "HOME="+c.Home), time.Second
	return cmd.Output()
}
