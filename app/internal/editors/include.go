package editors

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook/disk"
)

func aboutConfig(code session.Code, config string) *session.Problem {
	return code.About(config, Line)
}

// readConfig returns nil for a file that does not exist.
func readConfig(path string) ([]byte, error) {
	text, err := disk.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, ConfigFailed.OrInUse(path, err)
	// PowerShell's > writes such files, and no ssh reads them.
	case isUTF16(text):
		return text, ConfigUTF16.About(path, "")
	}
	return append([]byte{}, text...), nil
}

// isUTF16 goes by the zero in the first character, which follows any byte order mark.
func isUTF16(text []byte) bool { return bytes.IndexByte(text[:min(len(text), 4)], 0) >= 0 }

// AddLine puts the line at the top of a config, which it makes if there is none. It takes back an earlier no.
func (c *Computer) AddLine(config string) error {
	return asProblem(config, c.remember(func(m *memory) error {
		m.Declined = false
		old, err := readConfig(config)
		switch {
		case err != nil || hasLine(old):
			return err
		case old == nil:
			if err = create(config, withLine(nil)); err == nil {
				m.Created = append(m.Created, config)
			}
		default:
			err = c.rewrite(config, old, withLine(old))
		}
		if err == nil && !slices.Contains(m.Added, config) {
			m.Added = append(m.Added, config)
		}
		return err
	}))
}

// ConfigFor is the file that the named editor reads, or else the usual one. With no editor it is ssh's own.
func (c *Computer) ConfigFor(name string) string {
	if e, err := c.choose(name); err == nil {
		return c.configOf(e)
	}
	return c.UserConfig()
}

// AddLineFor is AddLine for a user who asks for it with no job in mind. It returns the file.
func (c *Computer) AddLineFor(ctx context.Context, name string, target Target) (string, error) {
	config := c.ConfigFor(name)
	err := c.writeHosts(target)
	if err == nil {
		_, err = c.reaches(ctx, config, "")
	}
	if err != nil {
		return config, err
	}
	return config, c.AddLine(config)
}

// Decline records the user's no, so that they are not asked again.
func (c *Computer) Decline() error {
	return asProblem(c.memoryFile(), c.remember(func(m *memory) error {
		m.Declined = true
		return nil
	}))
}

// WithLine lists the configs that have the line, wherever it is in them.
func (c *Computer) WithLine() []string {
	configs := append(c.recall().Added, c.UserConfig())
	for _, e := range All() {
		configs = append(configs, c.configOf(e))
	}
	slices.Sort(configs)
	return slices.DeleteFunc(slices.Compact(configs), func(config string) bool {
		text, _ := disk.ReadFile(config)
		return !ownLine.MatchString(settings.Decode(text))
	})
}

// RemoveLine undoes AddLine in every file, and returns those. nbferry's own file goes too.
func (c *Computer) RemoveLine() (changed []string, err error) {
	// After an uninstall, nbferry's folder must not come back for nothing.
	if len(c.WithLine()) == 0 && !exists(c.HostsFile()) {
		return nil, nil
	}
	err = c.remember(func(m *memory) (failure error) {
		for _, config := range c.WithLine() {
			if err := c.removeFrom(config, slices.Contains(m.Created, config)); err != nil {
				failure = cmp.Or(failure, asProblem(config, err))
			} else {
				changed = append(changed, config)
			}
		}
		if failure != nil {
			return failure
		}
		if m.Added, m.Created = nil, nil; !c.ownsHosts() {
			return nil
		}
		if err := disk.Remove(c.HostsFile()); !errors.Is(err, fs.ErrNotExist) {
			return asProblem(c.HostsFile(), err)
		}
		return nil
	})
	return changed, asProblem(c.memoryFile(), err)
}

// RemoveLineOf is RemoveLine, unless the hosts are reached through another copy of nbferry than that program.
func (c *Computer) RemoveLineOf(program string) error {
	text, _ := disk.ReadFile(c.HostsFile())
	hosts, spelt := strings.ToLower(string(text)), strings.ToLower(strings.ReplaceAll(filepath.ToSlash(program), "%", "%%"))
	if strings.Contains(hosts, "proxycommand") && !strings.Contains(hosts, spelt) {
		return nil
	}
	_, err := c.RemoveLine()
	return err
}

func (c *Computer) removeFrom(config string, created bool) error {
	old, err := readConfig(config)
	if err != nil {
		return err
	}
	if info, err := os.Lstat(config); err == nil && created && disk.IsFile(info) && len(withoutLine(old)) == 0 {
		return disk.Remove(config)
	}
	return c.rewrite(config, old, withoutLine(old))
}

func asProblem(path string, err error) error {
	switch _, isProblem := errors.AsType[*session.Problem](err); {
	case err == nil || isProblem:
		return err
	// A link that leads nowhere exists, and is not followed.
	case errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrExist):
		return aboutConfig(ConfigLocked, path)
	}
	return ConfigFailed.OrInUse(path, err)
}

func create(path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := disk.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err = cmp.Or(err, file.Close(), makePrivate(path)); err != nil {
		_ = disk.Remove(path) // The first failure is the one to tell.
	}
	return err
}

// rewrite changes a file in place, so that its links, owner, mode and access list all stay. That is
// not one step, so the old text is kept in nbferry's folder until the new one is on the disk.
func (c *Computer) rewrite(path string, old, text []byte) error {
	// root could write to it all the same.
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o200 == 0 {
		return fs.ErrPermission
	}
	file, err := disk.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	backup := filepath.Join(c.State, "ssh-config.backup")
	if err := disk.Replace(backup, old); err != nil {
		return ConfigFailed.OrInUse(backup, err)
	}
	write := func(text []byte) error {
		if _, err := file.WriteAt(text, 0); err != nil {
			return err
		}
		return cmp.Or(file.Truncate(int64(len(text))), file.Sync())
	}
	if err = write(text); err != nil && write(old) != nil {
		return ConfigFailed.About(path, err.Error()+"\n"+i18n.With("editors.backup", i18n.Args{"File": backup}))
	}
	_ = disk.Remove(backup) // The next change replaces it.
	return err
}
