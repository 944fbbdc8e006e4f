// Package sshconfig says what the user's ssh_config makes of a host name. It
// asks OpenSSH where that is installed, and reads the files itself elsewhere.
// It opens no connection.
package sshconfig

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"nbferry/tunnel/internal/link"
)

// A Query is ssh's command line. Empty fields defer to the configuration.
type Query struct {
	Host, User     string
	Port           int
	Identity, Jump string
}

// A Host is the settings for one hop, with tokens and home folders expanded.
type Host struct {
	Name, User   string
	Port         int
	HostKeyAlias string

	// IdentityFiles are OpenSSH's default names if DefaultIdentities is set.
	IdentityFiles, CertificateFiles   []string
	DefaultIdentities, IdentitiesOnly bool
	// Agents are for link.Local. Only Windows has more than one.
	Agents []string
	// Methods are the ways to sign in that may be used, best first.
	Methods []string

	UserKnownHosts, GlobalKnownHosts []string
	HashKnownHosts                   bool
	Unknown                          UnknownHosts

	ProxyCommand, ControlPath string
	jump                      string
}

// UnknownHosts is what StrictHostKeyChecking says about a host never seen before.
type UnknownHosts int

const (
	Ask UnknownHosts = iota
	Accept
	Refuse
)

// The names of the ways to sign in, as the protocol spells them.
const (
	PublicKey   = "publickey"
	Interactive = "keyboard-interactive"
	Password    = "password"
)

// DefaultPort is left out of names.
const DefaultPort = 22

// Addr is the address to dial.
func (h Host) Addr() string { return net.JoinHostPort(h.Name, strconv.Itoa(h.Port)) }

// String is USER@HOST, with the port if it is unusual.
func (h Host) String() string {
	if h.Port == DefaultPort {
		return h.User + "@" + h.Name
	}
	return h.User + "@" + h.Addr()
}

// settings holds the values of each lower-case keyword.
type settings map[string][]string

func (s settings) first(key string) string {
	if len(s[key]) == 0 {
		return ""
	}
	return s[key][0]
}

// optional is a setting that "none" turns off.
func (s settings) optional(key string) string {
	if value := s.first(key); !strings.EqualFold(value, "none") {
		return value
	}
	return ""
}

func (s settings) is(key string, values ...string) bool {
	return slices.Contains(values, strings.ToLower(s.first(key)))
}

func resolve(ctx context.Context, env Env, q Query) (Host, error) {
	var s settings
	var err error
	if ssh := env.lookPath("ssh"); ssh != "" {
		s, err = askOpenSSH(ctx, env, ssh, q)
	} else {
		s, err = readSettings(env, q)
	}
	if err != nil {
		return Host{}, err
	}
	return s.host(env, q)
}

func (s settings) host(env Env, q Query) (Host, error) {
	h := Host{
		Name:           strings.ToLower(cmp.Or(s.first("hostname"), q.Host)),
		User:           cmp.Or(s.first("user"), localUser()),
		HostKeyAlias:   s.first("hostkeyalias"),
		IdentitiesOnly: s.is("identitiesonly", "yes", "true"),
		HashKnownHosts: s.is("hashknownhosts", "yes", "true"),
		Methods:        s.methods(),
		jump:           s.optional("proxyjump"),
	}
	port, err := strconv.ParseUint(cmp.Or(s.first("port"), "22"), 10, 16)
	if err != nil || port == 0 {
		return Host{}, fmt.Errorf("bad port %q for %s", s.first("port"), q.Host)
	}
	h.Port = int(port)
	switch {
	case s.is("stricthostkeychecking", "yes", "true"):
		h.Unknown = Refuse
	case s.is("stricthostkeychecking", "accept-new", "no", "false", "off"):
		h.Unknown = Accept
	}

	x := newExpander(env, q.Host, h)
	h.ProxyCommand = x.tokens(s.optional("proxycommand"))
	h.jump = x.tokens(h.jump)
	h.ControlPath = x.path(s.optional("controlpath"))
	h.Agents = x.agents(s.first("identityagent"))
	h.CertificateFiles = x.paths(s["certificatefile"])
	h.UserKnownHosts = x.paths(s["userknownhostsfile"], "~/.ssh/known_hosts", "~/.ssh/known_hosts2")
	h.GlobalKnownHosts = x.paths(s["globalknownhostsfile"], filepath.Join(systemFolder(), "ssh_known_hosts"))
	h.IdentityFiles = x.paths(s["identityfile"], "~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ed25519")
	// ssh -G lists its defaults like any other value, but nobody configures these two together.
	h.DefaultIdentities = len(s["identityfile"]) == 0 ||
		slices.Contains(s["identityfile"], "~/.ssh/id_ecdsa_sk") && slices.Contains(s["identityfile"], "~/.ssh/id_ed25519_sk")
	if q.Identity != "" {
		if h.DefaultIdentities {
			h.IdentityFiles, h.DefaultIdentities = nil, false
		}
		h.IdentityFiles = slices.Insert(h.IdentityFiles, 0, env.native(q.Identity))
	}
	return h, nil
}

func (s settings) methods() []string {
	switches := map[string]string{
		PublicKey:   "pubkeyauthentication",
		Interactive: "kbdinteractiveauthentication",
		Password:    "passwordauthentication",
	}
	preferred := cmp.Or(s.first("preferredauthentications"), PublicKey+","+Interactive+","+Password)
	return slices.DeleteFunc(strings.Split(preferred, ","), func(method string) bool {
		key, supported := switches[method]
		return !supported || s.is(key, "no", "false")
	})
}

// A "Match exec" line can run anything.
const openSSHLimit = 15 * time.Second

func askOpenSSH(ctx context.Context, env Env, ssh string, q Query) (settings, error) {
	ctx, cancel := context.WithTimeout(ctx, openSSHLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, ssh, arguments(env, q)...)
	cmd.Env = env.Environ()
	cmd.SysProcAttr = link.Detached()
	cmd.WaitDelay = time.Second
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := wholeOutput(ctx, cmd)
	if err != nil {
		return nil, fmt.Errorf("ssh -G %s: %w: %s", q.Host, cmp.Or(ctx.Err(), err), bytes.TrimSpace(stderr.Bytes()))
	}
	s := parseDump(string(out))
	s.moveHome(account().HomeDir, env.Home)
	return s, nil
}

// wholeOutput reads stdout to its end, however busy this computer is. The command's WaitDelay then only bounds
// the wait for stderr, which a program that a "Match exec" line leaves running may hold open.
func wholeOutput(ctx context.Context, cmd *exec.Cmd) ([]byte, error) {
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = stdout.Close() })()
	out, unread := io.ReadAll(stdout)
	if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
		return out, cmp.Or(err, unread)
	}
	return out, unread
}

func arguments(env Env, q Query) []string {
	args := []string{"-G", "-T"}
	// ssh takes its home from the account, not from HOME. -F also hides the
	// system's file, so it is given only where the two homes differ.
	if filepath.Clean(env.Home) != filepath.Clean(account().HomeDir) {
		file := env.configFile()
		if _, err := os.Stat(file); err != nil {
			file = os.DevNull
		}
		args = append(args, "-F", file)
	}
	if q.User != "" {
		args = append(args, "-l", q.User)
	}
	if q.Port != 0 {
		args = append(args, "-p", strconv.Itoa(q.Port))
	}
	if q.Jump != "" {
		args = append(args, "-J", q.Jump)
	}
	return append(args, "--", q.Host)
}

// ssh -G joins file names with spaces and quotes none of them.
var nextFile = regexp.MustCompile(` (?:[/~%]|\\\\|[A-Za-z]:[/\\]|NUL\b|__PROGRAMDATA__)`)

func parseDump(dump string) settings {
	s := settings{}
	for line := range strings.Lines(dump) {
		key, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		for strings.HasSuffix(key, "knownhostsfile") {
			gap := nextFile.FindStringIndex(value)
			if gap == nil {
				break
			}
			s[key] = append(s[key], value[:gap[0]])
			value = value[gap[0]+1:]
		}
		s[key] = append(s[key], value)
	}
	return s
}

// moveHome corrects the paths in which ssh has already put the account's home for "~".
func (s settings) moveHome(from, to string) {
	for _, key := range []string{"userknownhostsfile", "controlpath", "identityagent"} {
		for i, path := range s[key] {
			if rest, ok := strings.CutPrefix(path, strings.TrimSuffix(from, "/")+"/.ssh/"); ok {
				s[key][i] = filepath.Join(to, ".ssh", rest)
			}
		}
	}
}
