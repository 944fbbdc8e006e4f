package broker

import (
	"strconv"
	"testing"

	"nbferry/app/internal/session"
	"nbferry/testdata/testbed"
)

func TestWithHomeFullTheExitCodeComesFromTheScheduler(t *testing.T) {
	t.Parallel()
	for code, ending := range map[int]session.Code{0: session.Finished, 3: session.WorkFailed} {
		t.Run(string(ending), func(t *testing.T) {
			t.Parallel()
			r := newRigWith(t, testbed.UserOptions{Accounting: code == 0}, testbed.SSHDOptions{})
			s := r.runs(smallRequest(), "until [ -e ~/go ]; do sleep 0.1; done; exit "+strconv.Itoa(code))
			if code == 0 {
				// As when the controller has forgotten the job, and only accounting has it.
				r.user.WriteFile(t, "bin/scontrol", "#!/bin/sh\nexit 1\n")
				r.user.WriteFile(t, ".bash_profile", "PATH=~/bin:$PATH\n")
				r.restart()
			}
			r.user.FillHome(t)
			r.user.Run(t, ": >go")
			r.awaitExit(s.ID, ending, code)
		})
	}
}
