package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
)

// On is Run on any host.
func (u *User) On(t testing.TB, host Host, script string) string {
	t.Helper()
	out, err := u.Try(host, script)
	must(t, err)
	return out
}

// KnownHostsWith returns known_hosts lines for the login node's main sshd and for another host's.
func (c *Site) KnownHostsWith(t testing.TB, host Host) string {
	t.Helper()
	return c.KnownHosts() + string(host) + " " + readLog(t, filepath.Join(c.live, "hosts", string(host), "ssh_host_ed25519_key.pub"))
}

// AddLSF gives the user the stand-in for LSF's commands, which runs jobs on the host that they are called on.
// conf is the text of lsf.conf. The switches for a test are in stand-in.py.
func (u *User) AddLSF(t testing.TB, conf string) {
	t.Helper()
	u.WriteFile(t, "lsf/lsf.conf", conf)
	u.Run(t, `mkdir .lsf; for name in bsub bjobs bkill bstop bresume bhist bqueues; do ln -s /etc/lsf/stand-in.py lsf/$name; done
		echo 'export PATH=~/lsf:$PATH LSF_ENVDIR=~/lsf' >>.bash_profile`)
}

// Image returns the path, on every host, of a container's files: bash, Python, Notebook 6 and /etc/image-name.
func (c *Site) Image(t testing.TB) string {
	t.Helper()
	lock := flock.New(filepath.Join(c.live, "image.lock"))
	must(t, lock.Lock())
	defer func() { must(t, lock.Unlock()) }()
	if _, err := os.Stat(filepath.Join(c.live, "image")); err != nil {
		c.Root(t, W1, "/etc/containers/make-image")
	}
	return "/run/cluster/image"
}

// AddPodman lets the user run Podman without root on W1, with Site.Image as localhost/jupyter.
func (u *User) AddPodman(t testing.TB) {
	t.Helper()
	u.Admin(t, lockAccounts+fmt.Sprintf("echo %s:%d:65536 | tee -a /etc/subuid >>/etc/subgid", u.Name, u.UID%40000*65536+1<<20))
	u.WriteFile(t, ".config/containers/storage.conf", "[storage]\ndriver = 'vfs'\n")
	u.On(t, W1, "tar -C "+u.site.Image(t)+" -c . | podman import --quiet --change 'ENV PATH=/usr/bin' - jupyter")
}
