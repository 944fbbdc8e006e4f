package editors

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"nbferry/app/internal/session"
)

// Installed lists the editors that can be opened, beginning with the one that was opened last.
func (c *Computer) Installed() []Editor {
	var installed []Editor
	last := c.recall().lastOpened()
	for _, e := range All() {
		switch {
		case c.program(e) == "":
		case e.Name == last:
			installed = slices.Insert(installed, 0, e)
		default:
			installed = append(installed, e)
		}
	}
	return installed
}

// choose takes the first of Installed for an empty name.
func (c *Computer) choose(name string) (Editor, error) {
	wanted, missing := All(), NoEditor.Problem()
	if e, known := Named(name); known {
		wanted, missing = []Editor{e}, NotInstalled.About(e.Title, "")
	}
	for _, e := range c.Installed() {
		if slices.Contains(wanted, e) {
			return e, nil
		}
	}
	var outOfReach *session.Problem
	for _, e := range wanted {
		outOfReach = cmp.Or(outOfReach, c.outOfReach(e))
	}
	return Editor{}, cmp.Or(outOfReach, missing)
}

// outOfReach tells of an editor that is there, but whose ssh could not run this nbferry.
func (c *Computer) outOfReach(e Editor) *session.Problem {
	if c.WSL && slices.ContainsFunc(c.onPath(e.Name), isWindowsLauncher) {
		return OutsideWSL.About(e.Title, "")
	}
	for _, base := range []string{filepath.Join(c.Home, ".local", "share"), filepath.Join(c.Root, "var", "lib")} {
		if e.flatpak != "" && exists(filepath.Join(base, "flatpak", "app", e.flatpak)) {
			return InFlatpak.About(e.Title, "")
		}
	}
	return nil
}

// program is empty for an editor that is not installed.
func (c *Computer) program(e Editor) string {
	if c.GOOS == "windows" {
		return first(c.windowsPrograms(e), exists)
	}
	return first(c.unixPrograms(e), func(path string) bool {
		_, err := exec.LookPath(path)
		return err == nil && !isWindowsLauncher(path) && !leadsElsewhere(e, path)
	})
}

// windowsPrograms leave out code.cmd and its like, whose arguments cmd.exe would expand. The program itself takes the same ones.
func (c *Computer) windowsPrograms(e Editor) (paths []string) {
	exe := e.product + ".exe"
	for _, script := range c.onPath(e.Name + ".cmd") {
		// That is in bin, or in resources\app\bin.
		paths = append(paths, filepath.Join(script, "..", "..", exe), filepath.Join(script, "..", "..", "..", "..", exe))
	}
	for _, folder := range c.Programs {
		paths = append(paths, filepath.Join(folder, e.windowsFolder, exe))
	}
	return paths
}

func (c *Computer) unixPrograms(e Editor) []string {
	paths := c.onPath(e.Name)
	if c.GOOS == "darwin" {
		for _, base := range []string{c.Home, c.Root} {
			bin := filepath.Join(base, "Applications", e.bundle, "Contents", "Resources", "app", "bin")
			// Some keep VS Code's name for their command.
			paths = append(paths, filepath.Join(bin, e.Name), filepath.Join(bin, "code"))
		}
		return paths
	}
	for _, folder := range []string{"usr/local/bin", "usr/bin", "snap/bin", "usr/share/" + e.Name + "/bin"} {
		paths = append(paths, filepath.Join(c.Root, folder, e.Name))
	}
	paths = append(paths, filepath.Join(c.Home, ".local", "bin", e.Name))
	// An AppImage has its version in its name, and stays where the user put it.
	images := filepath.Join(c.Home, "Applications")
	entries, _ := os.ReadDir(images)
	for _, entry := range slices.Backward(entries) {
		if name := strings.ToLower(entry.Name()); strings.HasPrefix(name, strings.ToLower(e.product)+"-") && strings.HasSuffix(name, ".appimage") {
			paths = append(paths, filepath.Join(images, entry.Name()))
		}
	}
	return paths
}

func (c *Computer) onPath(name string) (paths []string) {
	for _, folder := range filepath.SplitList(c.Path) {
		if path := filepath.Join(folder, name); filepath.IsAbs(folder) && exists(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// isWindowsLauncher knows the script by which WSL starts an editor of Windows's, which uses Windows's ssh and its config.
func isWindowsLauncher(path string) bool { return exists(path + ".cmd") }

// leadsElsewhere knows the `code` that Cursor offers to install, and the one in an editor's remote terminal.
func leadsElsewhere(e Editor, path string) bool {
	target, _ := filepath.EvalSymlinks(path)
	folders := strings.Split(filepath.ToSlash(filepath.Dir(target)), "/")
	if slices.Contains(folders, e.bundle) {
		return false
	}
	return slices.Contains(folders, "remote-cli") || slices.ContainsFunc(All(), func(other Editor) bool {
		return other != e && (slices.Contains(folders, other.bundle) || filepath.Base(target) == other.Name)
	})
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func first(paths []string, fits func(string) bool) string {
	if i := slices.IndexFunc(paths, fits); i >= 0 {
		return paths[i]
	}
	return ""
}
