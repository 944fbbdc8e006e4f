package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// PAM is the auth part of a PAM stack, which sshd runs for a password or keyboard-interactive sign-in.
type PAM string

// Stacks for SSHDOptions. They can be joined with +, in the order of their prompts.
const (
	// AskPassword prompts "Password: ".
	AskPassword PAM = "auth requisite pam_unix.so nodelay\n"
	// AskCode prompts "One-time password (OATH) for `USER': ". See User.Code.
	AskCode PAM = "auth requisite pam_oath.so usersfile=/run/cluster/oath/${USER} window=100 digits=6\n"
)

// SSHDOptions are the ways in which a private sshd can differ from the main one.
type SSHDOptions struct {
	// Config holds sshd_config lines, which win over the defaults. Match blocks may come last.
	Config []string
	// PAM, if set, turns keyboard-interactive on with this stack and turns the password method off.
	PAM PAM
	// HostKeyTypes, such as "ed25519", "ecdsa" or "rsa", give it new keys in place of the main sshd's.
	HostKeyTypes []string
	// Files are written to its own folder, which "{dir}" stands for in Config and PAM.
	Files map[string]string
}

// SSHD is a real sshd on a port of its own on the login node, so its log and faults are one test's.
// Its methods fail the test that made it.
type SSHD struct {
	Endpoint
	// Dir is its folder as the test sees it. Host keys are Dir/host_TYPE and Dir/host_TYPE.pub.
	Dir string

	t                 testing.TB
	site              *Site
	remote            string
	running, dropping bool
}

// NewSSHD starts a private sshd. MaxStartups has OpenSSH's default there.
func (c *Site) NewSSHD(t testing.TB, opts SSHDOptions) *SSHD {
	t.Helper()
	port := 10000 + c.next(t)
	name := strconv.Itoa(port)
	s := &SSHD{
		Endpoint: Endpoint{Port: port}, Dir: filepath.Join(c.live, "sshd", name),
		t: t, site: c, remote: "/run/cluster/sshd/" + name,
	}
	must(t, os.Mkdir(s.Dir, 0o755))
	s.makePushLog()
	s.Configure(opts)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("log of the sshd on port %d:\n%s", port, s.Log())
		}
		s.Restore()
		s.Stop()
	})
	s.Start()
	return s
}

// Configure replaces the options, and the host keys with them. It takes effect at Restart.
func (s *SSHD) Configure(opts SSHDOptions) {
	t := s.t
	t.Helper()
	write := func(name, content string) {
		t.Helper()
		must(t, os.WriteFile(filepath.Join(s.Dir, name), []byte(content), 0o755))
	}
	for name, content := range opts.Files {
		write(name, content)
	}

	s.keys = nil
	for _, kind := range opts.HostKeyTypes {
		path := filepath.Join(s.Dir, "host_"+kind)
		must(t, os.RemoveAll(path))
		keygen := []string{"ssh-keygen", "-q", "-N", "", "-t", kind, "-f", path}
		if kind == "rsa" {
			keygen = append(keygen, "-b", "2048") // The default size takes seconds.
		}
		_, err := output(nil, keygen...)
		must(t, err)
		s.keys = append(s.keys, path)
	}
	if s.keys == nil {
		s.keys = s.site.keys
	}
	must(t, s.readKeys())

	// sshd keeps the first value of a setting, and a Match block runs to the end of its file.
	config := fmt.Sprintf("Include {dir}/options\nPort %d\nPidFile {dir}/pid\nLogLevel VERBOSE\n", s.Port) +
		"UsePAM yes\nPermitRootLogin no\nPrintMotd no\nPrintLastLog no\n"
	for _, key := range s.keys {
		config += "HostKey /run/cluster" + strings.TrimPrefix(key, s.site.live) + "\n"
	}
	if opts.PAM == "" {
		opts.PAM = AskPassword
		config += "KbdInteractiveAuthentication no\n"
	} else {
		config += "KbdInteractiveAuthentication yes\nPasswordAuthentication no\n"
	}
	pam := string(opts.PAM) + "auth required pam_permit.so\naccount required pam_unix.so\n" +
		"password required pam_unix.so sha512\nsession required pam_permit.so\n"
	expand := strings.NewReplacer("{dir}", s.remote).Replace
	write("config", expand(config))
	write("options", expand(strings.Join(opts.Config, "\n")+"\n"))
	must(t, os.MkdirAll(filepath.Join(s.Dir, "pam.d"), 0o755))
	write("pam.d/other", expand(pam))
}

// Start starts the server after Stop, and returns once it listens.
func (s *SSHD) Start() {
	s.t.Helper()
	if s.running {
		return
	}
	s.site.Root(s.t, Login, `cd `+s.remote+`; rm -f pid; : >>log
		unshare --mount --propagation slave sh -ec 'mount --no-mtab --bind pam.d /etc/pam.d
			exec /usr/sbin/sshd -f "$PWD/config" -E "$PWD/log"' || { cat log; exit 1; }
		for _ in {1..3000}; do [ -s pid ] && exit; sleep 0.02; done
		cat log; exit 1`)
	s.running = true
}

// Stop ends the server and, as a reboot would, its connections. New ones are refused.
func (s *SSHD) Stop() {
	s.t.Helper()
	if !s.running {
		return
	}
	s.running = false
	// Its processes are those that hold a socket on its port.
	s.site.Root(s.t, Login, fmt.Sprintf(`while pids=$(ss -Htanp 'sport = :%d' | grep -o 'pid=[0-9]*'); do
			kill -KILL ${pids//pid=/} 2>/dev/null || true; sleep 0.02
		done`, s.Port))
}

// Restart is Stop and then Start.
func (s *SSHD) Restart() {
	s.t.Helper()
	s.Stop()
	s.Start()
}

// Log returns all that the server has logged, at LogLevel VERBOSE unless Config says otherwise.
func (s *SSHD) Log() string {
	s.t.Helper()
	return readLog(s.t, filepath.Join(s.Dir, "log"))
}

// Drop silently loses every packet to and from the server, until Restore.
func (s *SSHD) Drop() {
	s.t.Helper()
	s.site.filter(s.t, fmt.Sprint("in_", s.Port), "input", fmt.Sprintf("tcp dport %d drop", s.Port))
	s.site.filter(s.t, fmt.Sprint("out_", s.Port), "postrouting", fmt.Sprintf("tcp sport %d drop", s.Port))
	s.dropping = true
}

// Restore ends Drop.
func (s *SSHD) Restore() {
	s.t.Helper()
	if s.dropping {
		s.site.filter(s.t, fmt.Sprint("in_", s.Port), "")
		s.site.filter(s.t, fmt.Sprint("out_", s.Port), "")
		s.dropping = false
	}
}

// Reset aborts the established connections, so that clients get a TCP reset. The server stays up.
func (s *SSHD) Reset() {
	s.t.Helper()
	s.site.Root(s.t, Login, fmt.Sprintf("ss -HtK state established 'sport = :%d'", s.Port))
}
