package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A Phone stands in for Duo, whose own programs need its service. Its Files go into SSHDOptions,
// with Push in the PAM stack or ForcePush in the config.
type Phone struct {
	// Says is what a push prints, and Wait how long its answer takes.
	Says   string
	Wait   time.Duration
	Denies bool
}

const (
	// Push sends a push with no question, as pam_duo does with autopush.
	Push PAM = "auth requisite pam_exec.so stdout quiet {dir}/push\n"
	// ForcePush sends one for each session, as login_duo does.
	ForcePush = "ForceCommand {dir}/login_duo"
	// Autopush is what pam_duo says of a push that is approved.
	Autopush = "Autopushing login request to phone...\nSuccess. Logging you in...\n"
)

// Files returns the programs that send its pushes.
func (p Phone) Files() map[string]string {
	return map[string]string{
		"push": fmt.Sprintf("#!/bin/sh\necho push >>\"${0%%/*}/pushes\"\nprintf %%s %s\n/bin/sleep %g\n%t\n",
			Quote(p.Says), p.Wait.Seconds(), !p.Denies),
		"login_duo": "#!/bin/sh\n\"${0%/*}/push\" && exec \"$SHELL\" -c \"$SSH_ORIGINAL_COMMAND\"\n",
	}
}

// makePushLog lets a forced command, which runs as the user, write there too.
func (s *SSHD) makePushLog() {
	path := filepath.Join(s.Dir, "pushes")
	must(s.t, os.WriteFile(path, nil, 0o600))
	must(s.t, os.Chmod(path, 0o666))
}

// Pushes counts those that the server has sent to a Phone.
func (s *SSHD) Pushes() int {
	s.t.Helper()
	return strings.Count(readLog(s.t, filepath.Join(s.Dir, "pushes")), "\n")
}
