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
)

// Env is the user's environment, which need not be this process's.
type Env struct{ Home, AuthSock, Path string }

const windows = runtime.GOOS == "windows"

// Environ is the environment for a program that runs on the user's behalf.
func (e Env) Environ() []string {
	return append(os.Environ(), "HOME="+e.Home, "PATH="+e.Path, "SSH_AUTH_SOCK="+e.AuthSock)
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

// localUser leaves out a Windows domain.
func localUser() string {
	name := account().Username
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

func (x expander) home(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") || windows && strings.HasPrefix(path, `~\`) {
		return filepath.Join(x.env.Home, path[1:])
	}
	return path
}

var variable = regexp.MustCompile(`\$\{\w+\}`)

func (x expander) path(path string) string {
	path = strings.Replace(path, "__PROGRAMDATA__", os.Getenv("ProgramData"), 1)
	path = variable.ReplaceAllStringFunc(path, func(v string) string { return x.env.getenv(v[2 : len(v)-1]) })
	return x.home(x.tokens(path))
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

func (x expander) agent(value string) string {
	switch {
	case value == "none":
		return ""
	case strings.HasPrefix(value, "$") && !strings.HasPrefix(value, "${"):
		return x.env.getenv(value[1:])
	case value != "" && value != "SSH_AUTH_SOCK":
		return x.path(value)
	case windows:
		return cmp.Or(x.env.AuthSock, `\\.\pipe\openssh-ssh-agent`)
	}
	return x.env.AuthSock
}
