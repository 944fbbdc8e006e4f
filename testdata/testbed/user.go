package testbed

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// Shell is a login shell.
type Shell string

// The cluster's login shells.
const (
	Bash Shell = "bash"
	Zsh  Shell = "zsh"
	Tcsh Shell = "tcsh"
	Fish Shell = "fish"
)

// UserOptions are the ways in which a user can differ. The zero value is a bash user.
type UserOptions struct {
	Shell Shell
	// TOTP enrols the user for one-time codes, which servers with a code in their PAM stack ask for.
	TOTP bool
	// NodeKey lets the login node's own ssh reach the compute nodes with no prompt.
	NodeKey bool
	// Accounting has the user's commands go to the Slurm with slurmdbd, where they have the accounts
	// def-pi (the default) and def-class, and the QOS normal and brief (2 hours, 4 cores a job,
	// 1 GPU a user). It has no node s1.
	Accounting bool
}

// User is a cluster account that belongs to one test. Its password and key work on every host.
type User struct {
	Name     string
	UID      int
	Password string
	// KeyFile is an unencrypted private key on the laptop, with its public half in KeyFile+".pub".
	KeyFile string
	// Home is the home folder's path on the cluster.
	Home string

	site *Site
	// slurm is the shell code that has root's commands go to the user's Slurm.
	slurm  string
	secret []byte
	codes  int64
}

// The account tools give up on a busy lock, so they queue on this one.
const lockAccounts = "exec 9>/run/cluster/accounts.lock; flock 9\n"

// NewUser makes a user. When the test ends, so do the user's jobs, processes and home.
func (c *Site) NewUser(t testing.TB, opts UserOptions) *User {
	t.Helper()
	n := c.next(t)
	// One width, so that no name is a prefix of another in a log.
	name := fmt.Sprintf("u%05d", n)
	u := &User{
		Name: name, UID: 40000 + n, Password: "pw-" + rand.Text(), Home: "/home/" + name,
		KeyFile: filepath.Join(t.TempDir(), "id_ed25519"), site: c,
	}
	must(t, os.Mkdir(u.Path(""), 0o700))
	mount(t, u.Path(""), fmt.Sprintf("uid=%d,gid=100,mode=755", u.UID))
	t.Cleanup(func() { u.remove(t) })

	// useradd and chpasswd would take a dozen processes. The default number of rounds takes longer than a sign-in.
	script := fmt.Sprintf(`echo "%[1]s:$(openssl passwd -6 -salt 'rounds=1000$salt' %[4]s):20000::::::" >>/etc/shadow
		echo %[1]s:x:%[2]d:100::/home/%[1]s:/usr/bin/%[3]s >>/etc/passwd`+"\n", name, u.UID, cmp.Or(opts.Shell, Bash), u.Password)
	if opts.TOTP {
		u.secret = []byte(rand.Text()[:20])
		script += fmt.Sprintf("echo 'HOTP/T30/6 %s - %s' >/run/cluster/oath/%[1]s\n", name, hex.EncodeToString(u.secret))
	}
	c.Root(t, Login, lockAccounts+script)
	if opts.Accounting {
		u.enrol(t)
	}

	authorized := newKey(t, u.KeyFile) + "\n"
	u.WriteFile(t, ".ssh/authorized_keys", authorized)
	if opts.NodeKey {
		u.Run(t, `ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519 && cat .ssh/id_ed25519.pub >>.ssh/authorized_keys &&
			for node in c1 g1 s1; do sed "s/^/$node,$node.cluster.test /" /run/cluster/hosts/$node/*.pub; done >.ssh/known_hosts`)
	}
	return u
}

func (u *User) remove(t testing.TB) {
	t.Helper()
	// The laptop's process namespace holds this cluster's hosts and nothing else of the machine, and -1 is all of the user's in it.
	// Processes go first, so that none submits a job after the cancel, and last, as a job may have begun meanwhile.
	kill := func() {
		_, err := output(nil, "setpriv", "--reuid", strconv.Itoa(u.UID), "sh", "-c", "kill -KILL -1 2>/dev/null || true")
		must(t, err)
	}
	kill()
	u.site.Root(t, Login, u.slurm+"exec /usr/bin/scancel --quiet --user "+u.Name)
	kill()
}

// Run runs a script as the user in "bash -l" on the login node, whatever the login shell, and
// returns its trimmed stdout. It does not go through sshd. A non-zero exit fails the test.
// Anything left in the background must have its output redirected.
func (u *User) Run(t testing.TB, script string) string {
	t.Helper()
	out, err := u.Try(Login, script)
	must(t, err)
	return out
}

// Try is Run on any host, with a failure returned. The error holds all that the script printed.
func (u *User) Try(host Host, script string) (string, error) {
	return output(nil, u.Command(host, script)...)
}

// Command returns the arguments of a local command that does what Try does.
func (u *User) Command(host Host, script string) []string {
	uid := strconv.Itoa(u.UID)
	return append(u.site.enter(host), "--setuid", uid, "--setgid", "100", "/usr/bin/env", "-i", "--chdir", u.Home, "LANG=C.UTF-8", "TERM=dumb",
		"HOME="+u.Home, "USER="+u.Name, "LOGNAME="+u.Name, "SHELL=/bin/bash", "/bin/bash", "-lc", script)
}

// Path returns where the test itself can read a file that is named relative to the user's home.
func (u *User) Path(name string) string { return filepath.Join(u.site.live, "home", u.Name, name) }

// WriteFile writes a file under the user's home, with its folders, all owner-only and executable.
func (u *User) WriteFile(t testing.TB, name, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(u.Path(name)), 0o700))
	must(t, os.WriteFile(u.Path(name), []byte(content), 0o700))
	for ; name != "." && name != "/"; name = filepath.Dir(name) {
		must(t, os.Chown(u.Path(name), u.UID, 100))
	}
}

// SetPassword changes the password on the cluster, and u.Password with it.
func (u *User) SetPassword(t testing.TB, password string) {
	t.Helper()
	u.site.Root(t, Login, lockAccounts+"chpasswd -c SHA512 <<<"+Quote(u.Name+":"+password))
	u.Password = password
}

// ExpirePassword makes the cluster demand a new password at the next sign-in.
func (u *User) ExpirePassword(t testing.TB) {
	t.Helper()
	u.site.Root(t, Login, lockAccounts+"chage --lastday 0 "+u.Name)
}

// FillHome leaves no room in the user's home until free is called.
func (u *User) FillHome(t testing.TB) (free func()) {
	t.Helper()
	return (&Disk{Dir: u.Path("")}).Fill(t)
}

// Job is a line of squeue.
type Job struct{ ID, State, Node, Name string }

// Jobs returns the user's jobs that squeue lists by default, completing ones included.
func (u *User) Jobs(t testing.TB) []Job {
	t.Helper()
	var jobs []Job
	for line := range strings.Lines(u.site.Root(t, Login, u.slurm+"squeue -h -S i -o '%i|%T|%N|%j' -u "+u.Name)) {
		f := strings.SplitN(strings.TrimSpace(line), "|", 4)
		if len(f) != 4 {
			t.Fatalf("squeue printed %q", line)
		}
		jobs = append(jobs, Job{ID: f[0], State: f[1], Node: f[2], Name: f[3]})
	}
	return jobs
}
