//go:build linux

package bench

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"nbferry/testdata/testbed"
)

func BenchmarkSSH(b *testing.B) {
	l := newLaptop(b, homeLink)
	s := l.start("--module", labModule)
	config, known := filepath.Join(l.home, "ssh-config"), filepath.Join(l.home, "known_hosts")
	host, port, err := net.SplitHostPort(l.wire.Address)
	must(b, err)
	must(b, os.WriteFile(known, []byte(l.site.KnownHosts()+l.site.KnownHostsWith(b, testbed.C1)), 0o600))
	must(b, os.WriteFile(config, fmt.Appendf(l.nbferry("ssh-config", s.ID),
		"Host login\nHostName %s\nPort %s\nHostKeyAlias %s\nHost login c1\nUser %s\nIdentityFile %s\nUserKnownHostsFile %s\nBatchMode yes\n",
		host, port, testbed.LoginName, l.user.Name, l.user.KeyFile, known), 0o600))
	ssh := func(to ...string) func() float64 {
		return func() float64 {
			cmd := exec.Command("ssh", append(append([]string{"-F", config}, to...), "true")...)
			cmd.Env, cmd.Stderr = l.env, os.Stderr
			return 1000 * timed(func() { must(b, cmd.Run()) })
		}
	}
	ours, theirs := inTurn(ssh("nbferry-job-"+s.ID), ssh("-J", "login", "c1"))
	report(b, row{"A new `ssh ALIAS true`, home link", milliseconds, ours, theirs, "`ssh -J login node true`", atMostTimes(0.5)})
}
