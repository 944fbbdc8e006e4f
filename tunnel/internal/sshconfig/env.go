package sshconfig

import (
	"cmp"
	"crypto/sha1"
	"encoding/hex"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"nbferry/tunnel/internal/link"
)

// Env is the user's environment, which need not be this process's.
type Env struct{ Home, AuthSock, Path string }

const windows = runtime.GOOS == "windows"

// Environ is the environment for a program that runs on the user's behalf.
func (e Env) Environ() []string {
	environ := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "SSH_AUTH_SOCK=") })
	// An empty one would keep Windows's ssh from its agent.
	if socket := link.AuthSock(e.AuthSock); socket != "" {
		environ = append(environ, "SSH_AUTH_SOCK="+socket)
	}
	return append(environ, "HOME="+e.Home, "PATH="+e.Path)
}

func (e Env) getenv(name string) string {
	switch name {
	case "HOME":
		return e.Home
	case "SSH_AUTH_SOCK":
		return e.AuthSock
	}
	return os.Getenv(name)
}

func (e Env) lookPath(name string) string {
	for _, dir := range filepath.SplitList(e.Path) {
		if !filepath.IsAbs(dir) || emulatesUnix(dir) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return ""
}

// emulatesUnix knows the programs of Git for Windows and Cygwin. Their ssh names files
// as /c/Users/…, which no other program can open, and Git Bash puts it first in PATH.
func emulatesUnix(dir string) bool {
	return slices.ContainsFunc([]string{"msys-2.0.dll", "cygwin1.dll"}, func(library string) bool {
		_, err := os.Stat(filepath.Join(dir, library))
		return err == nil
	})
}

func (e Env) configFile() string { return filepath.Join(e.Home, ".ssh", "config") }

func systemFolder() string {
	if windows {
		return filepath.Join(os.Getenv("ProgramData"), "ssh")
	}
	return "/etc/ssh"
}

func account() user.User {
	if u, err := user.Current(); err == nil {
		return *u
	}
	return user.User{Username: os.Getenv("USER")}
}

// localUser leaves out a Windows domain. That system's ssh also lowers the case.
func localUser() string {
	name := account().Username
	if windows {
		name = strings.ToLower(name)
	}
	return name[strings.LastIndexByte(name, '\\')+1:]
}

// An expander fills in the TOKENS of ssh_config(5).
type expander struct {
	env    Env
	tokens func(string) string
}

func newExpander(env Env, alias string, h Host) expander {
	local, _ := os.Hostname() // %l is then empty, and matches no socket
	short, _, _ := strings.Cut(local, ".")
	port := strconv.Itoa(h.Port)
	sum := sha1.Sum([]byte(local + h.Name + port + h.User))
	return expander{env, strings.NewReplacer(
		"%%", "%", "%C", hex.EncodeToString(sum[:]), "%d", env.Home, "%h", h.Name, "%i", account().Uid,
		"%j", h.jump, "%k", cmp.Or(h.HostKeyAlias, alias), "%L", short, "%l", local, "%n", alias,
		"%p", port, "%r", h.User, "%u", localUser(),
	).Replace}
}

// rootedDrive is C: as Git Bash spells it, /c/, or as Windows's OpenSSH may, /C:/.
var rootedDrive = regexp.MustCompile(`^/([A-Za-z]):?/`)

// native gives the path that this system's other programs know.
func (e Env) native(path string) string {
	switch {
	case path == "~" || strings.HasPrefix(path, "~/") || windows && strings.HasPrefix(path, `~\`):
		return filepath.Join(e.Home, path[1:])
	case !windows:
		return path
	case path == "/dev/null":
		return os.DevNull
	}
	path = strings.Replace(path, "__PROGRAMDATA__", os.Getenv("ProgramData"), 1)
	return filepath.FromSlash(rootedDrive.ReplaceAllString(path, "$1:/"))
}

var variable = regexp.MustCompile(`\$\{\w+\}`)

func (x expander) path(path string) string {
	path = variable.ReplaceAllStringFunc(path, func(v string) string { return x.env.getenv(v[2 : len(v)-1]) })
	return x.env.native(x.tokens(path))
}

func (x expander) paths(values []string, defaults ...string) []string {
	if len(values) == 0 {
		values = defaults
	}
	var paths []string
	for _, value := range values {
		if !strings.EqualFold(value, "none") {
			paths = append(paths, x.path(value))
		}
	}
	return paths
}

// agents reads IdentityAgent.
func (x expander) agents(value string) []string {
	var named string
	switch {
	case value == "none":
	case slices.Contains([]string{"", "SSH_AUTH_SOCK", "$SSH_AUTH_SOCK"}, value):
		if named = link.AuthSock(x.env.AuthSock); named == "" {
			return link.SystemAgents()
		}
	case strings.HasPrefix(value, "$") && !strings.HasPrefix(value, "${"):
		named = x.env.getenv(value[1:])
	default:
		named = x.path(value)
	}
	if named == "" {
		return nil
	}
	return []string{named}
}
