package sshconfig

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"nbferry/tunnel/internal/link"
)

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
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("ssh -G %s: %w: %s", q.Host, cmp.Or(ctx.Err(), err), bytes.TrimSpace(stderr.Bytes()))
	}
	s := parseDump(string(out))
	s.moveHome(account().HomeDir, env.Home)
	return s, nil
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
var nextFile = regexp.MustCompile(` (?:[/~%]|[A-Za-z]:[/\\]|__PROGRAMDATA__)`)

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
