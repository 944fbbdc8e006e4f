//go:build linux

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
)

// An sshUser runs OpenSSH's own programs with a Host block, and with nothing of nbferry's in their environment.
type sshUser struct {
	*laptop
	alias, config string
}

func (l *laptop) sshTo(name string) sshUser {
	host := decode[struct{ Alias, Config string }](l.ok("ssh-config", name, "--json"))
	equal(l.t, "the block", l.ok("ssh-config", name).stdout.String(), host.Config)
	config := filepath.Join(l.t.TempDir(), "config")
	must(l.t, os.WriteFile(config, []byte(host.Config), 0o600))
	return sshUser{l, host.Alias, config}
}

// as is the laptop, with another program in nbferry's place.
func (u sshUser) as(program string) *laptop {
	other := *u.laptop
	other.program, other.env = program, []string{"PATH=" + os.Getenv("PATH"), "TERM=xterm", "HOME=/nonexistent"}
	return &other
}

func (u sshUser) prepare(program string, args ...string) *command {
	return u.as(program).prepare(append([]string{"-F", u.config}, args...)...)
}

// ok also fails the test if the program says anything on stderr, as it would of a host key.
func (u sshUser) ok(program string, args ...string) string {
	u.t.Helper()
	c := u.prepare(program, args...).begin().exits(0)
	equal(u.t, "stderr", c.stderr.String(), "")
	return c.stdout.String()
}

func (u sshUser) isRefused(sentence string) {
	u.t.Helper()
	holds(u.t, u.prepare("ssh", u.alias, "true").begin().exits(255).stderr.String(), sentence)
}

var lastPort atomic.Int32

// freeAddress is for ssh to listen on. Each test user has a loopback address of its own, so nothing takes the port first.
func (u sshUser) freeAddress() string {
	return fmt.Sprintf("127.22.%d.%d:%d", u.user.UID>>8&255, u.user.UID&255, 2000+lastPort.Add(1))
}

// fetch goes through a SOCKS proxy at that address, unless it is empty.
func fetch(socks, address string) (string, error) {
	transport := &http.Transport{DisableKeepAlives: true}
	if socks != "" {
		transport.Proxy = http.ProxyURL(&url.URL{Scheme: "socks5h", Host: socks})
	}
	reply, err := (&http.Client{Transport: transport, Timeout: testbed.Patience}).Get(address)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	return string(text), err
}

func serves(t *testing.T, socks, address, want string) {
	t.Helper()
	testbed.Eventually(t, address, func() bool {
		got, _ := fetch(socks, address)
		return got == want
	})
}

// installer is what Remote-SSH pipes to the shell, in outline. It waits for the server's files, starts that without
// nohup, and keeps the connection. A server that is running is used again.
const installer = `mkdir -p ~/.editor-server && cd ~/.editor-server
if ! kill -0 "$(cat pid)"; then
	echo trigger_server_download
	until [ -e scp-done.flag ]; do sleep 0.05; done
	python3 -u -m http.server --bind 127.0.0.1 0 &>log </dev/null &
	echo $! >pid
fi 2>/dev/null
until grep -qs port log; do sleep 0.05; done
echo "listeningOn== $(cat pid) $(grep -om1 'port [0-9]*' log)"
while true; do sleep 0.2; printf ' '; done
`

type editor struct {
	ssh              *command
	socks, pid, page string
}

// connectEditor goes through Remote-SSH's steps.
func (u sshUser) connectEditor() editor {
	e := editor{socks: u.freeAddress()}
	e.ssh = u.prepare("ssh", "-T", "-D", e.socks, "-o", "ConnectTimeout=15", u.alias)
	script, typed, err := os.Pipe()
	must(u.t, err)
	defer script.Close()
	u.t.Cleanup(func() { _ = typed.Close() })
	e.ssh.cmd.Stdin = script
	e.ssh.begin()
	_, err = typed.WriteString(installer)
	must(u.t, err)
	var copied bool
	var port string
	testbed.Eventually(u.t, "the editor's server", func() bool {
		said := e.ssh.stdout.String()
		if !copied && strings.Contains(said, "trigger_server_download") {
			must(u.t, os.WriteFile(u.home+"/server.txt", []byte("the server"), 0o600))
			must(u.t, os.WriteFile(u.home+"/scp-done.flag", nil, 0o600))
			u.ok("scp", "server.txt", "scp-done.flag", u.alias+":"+u.user.Home+"/.editor-server")
			copied = true
		}
		_, found, _ := strings.Cut(said, "listeningOn==")
		_, err := fmt.Sscanf(found, "%s port %s\n", &e.pid, &port)
		return err == nil
	})
	e.page = "http://127.0.0.1:" + port + "/server.txt"
	serves(u.t, e.socks, e.page, "the server")
	return e
}

func TestOpenSSHGetsIntoAJobAfterOneSecondFactor(t *testing.T) {
	site := testbed.Cluster(t)
	t.Parallel()
	// With a password and no key, nothing can sign in to a node.
	sshd := site.NewSSHD(t, testbed.SSHDOptions{PAM: testbed.AskPassword + testbed.AskCode, Config: []string{"MaxSessions 1"}})
	l := newLaptop(t, site.NewUser(t, testbed.UserOptions{TOTP: true}))
	l.add("uni", &sshd.Endpoint)
	l.answer("password", l.user.Password)
	l.answer("code", l.user.Code())
	l.user.WriteFile(t, "my thesis/notes", "")
	l.user.WriteFile(t, ".bashrc", "echo Welcome; export COURSE=other")
	l.user.WriteFile(t, ".bash_profile", "export LEFT=over")
	keys := l.user.Run(t, "cat .ssh/authorized_keys")
	l.ok("profile", "save", "Thèse 1", "--module", "notebook/6", "--dir", "my thesis", "--partition", "gpu", "--gpus", "1",
		"--setup", "export COURSE=ml; unset LEFT; ulimit -Sn 777; umask 002")
	l.ok("quit")

	u := l.sshTo("thèse 1")
	u.isRefused("nbferry is not running")
	l.list()
	u.isRefused("No job is running for " + u.alias)
	equal(t, "connections", strings.Count(sshd.Log(), "Connection from"), 0)

	s := decode[session](l.ok("start", "Thèse 1", "--json", "--no-browser"))
	const where = `echo "$HOSTNAME $SLURM_JOB_ID $CUDA_VISIBLE_DEVICES $LOADEDMODULES $COURSE$LEFT$SSH_CONNECTION $(ulimit -n) $(umask) $PWD"`
	equal(t, "where ssh lands", u.ok("ssh", u.alias, where), fmt.Sprintf("g1 %s %s notebook/6 ml 777 0002 %s/my thesis\n", s.JobID, s.GPUs[0], l.user.Home))
	byID := l.sshTo(s.ID)
	equal(t, "the session's own alias", byID.ok("ssh", byID.alias, "echo $SLURM_JOB_ID"), s.JobID+"\n")
	failed := u.prepare("ssh", u.alias, "(sleep 0.3; echo late) & echo aside >&2; exit 7").begin().exits(7)
	equal(t, "the two streams", failed.stdout.String()+failed.stderr.String(), "late\naside\n")
	equal(t, "the runtime folder", u.ok("ssh", u.alias, "stat -c '%a %U' $XDG_RUNTIME_DIR"), "700 "+l.user.Name+"\n")
	equal(t, "a pipeline whose reader leaves", u.as("sh").ok("-c", "ssh -F "+u.config+" "+u.alias+" yes | head -1").stdout.String(), "y\n")

	first := u.connectEditor()
	u.copiesFiles()
	u.hasATerminal(s.ID)
	u.forwards(first)
	l.wasAsked("password", "code")

	// The editor's server outlives a cut link, and its retries dial nothing.
	sshd.Reset()
	holds(t, first.ssh.exits(255).stderr.String(), "The job keeps running")
	l.await("needs-sign-in")
	for range 3 {
		u.isRefused("nbferry is not connected")
	}
	equal(t, "connections", strings.Count(sshd.Log(), "Connection from"), 1)
	l.wasAsked()
	l.answer("code", l.user.Code())
	l.open(s.ID)
	second := u.connectEditor()
	equal(t, "the editor's server", second.pid, first.pid)

	l.ok("stop", s.ID)
	holds(t, second.ssh.exits(255).stderr.String(), "is over")
	u.isRefused("No job is running")
	byID.isRefused("is over")
	l.hasJobs()
	testbed.Eventually(t, "the editor's server to end with its job", func() bool { return l.user.On(t, testbed.G1, "pgrep -u $USER -f [h]ttp.server || true") == "" })

	next := decode[session](l.ok("start", "Thèse 1", "--json", "--no-browser"))
	equal(t, "the next job", u.ok("ssh", u.alias, "echo $SLURM_JOB_ID"), next.JobID+"\n")
	equal(t, "authorized_keys", l.user.Run(t, "cat .ssh/authorized_keys"), keys)
	lacks(t, site.HostLog(t, testbed.G1), "for "+l.user.Name+" from")
}

// copiesFiles sends more than every buffer on the way holds, with each program, and fetches it again.
func (u sshUser) copiesFiles() {
	data := make([]byte, 5<<20+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	must(u.t, os.MkdirAll(u.home+"/sent/é b", 0o700))
	must(u.t, os.WriteFile(u.home+"/sent/é b/data", data, 0o600))
	rsync := func(from, to string) { u.as("rsync").ok("-a", "-e", "ssh -F "+u.config, from+"/", to) }
	for name, copyFolder := range map[string]func(from, to string){
		"scp":     func(from, to string) { u.ok("scp", "-r", from, to) },
		"old-scp": func(from, to string) { u.ok("scp", "-O", "-r", from, to) },
		"rsync":   rsync,
	} {
		copyFolder("sent", u.alias+":"+name)
		copyFolder(u.alias+":"+name, name)
		for _, folder := range []string{u.user.Path("my thesis"), u.home} {
			got, err := os.ReadFile(filepath.Join(folder, name, "é b/data"))
			require.True(u.t, bytes.Equal(got, data), "%s, in %s: %v", name, folder, err)
		}
	}
	must(u.t, os.WriteFile(u.home+"/batch", []byte("pwd\nmkdir shared\nls -l\n"), 0o600))
	require.Regexp(u.t, `(?s)/my thesis\n.*drwxrwxr-x [^\n]* shared\n`, u.ok("sftp", "-b", "batch", u.alias))
}

func (u sshUser) hasATerminal(id string) {
	term := u.as("ssh").onTerminal("-F", u.config, "-tt", u.alias)
	// Only its stderr is on the screen.
	shows := func(text string) {
		u.t.Helper()
		testbed.Eventually(u.t, "the terminal to show "+text, func() bool { return strings.Contains(term.stdout.String(), text) })
	}
	shows("[" + id + "] ")
	term.press(`echo "$TERM $COURSE $(stty size)."; bash -c 'trap "stty size" WINCH; echo began$((6*7)); while :; do sleep 0.05; done'` + enter)
	shows("xterm ml 40 200.")
	shows("began42")
	must(u.t, pty.Setsize(term.keys, &pty.Winsize{Rows: 33, Cols: 99}))
	term.signal(syscall.SIGWINCH)
	shows("33 99")
	term.press(ctrlC)
	testbed.Eventually(u.t, "Ctrl-C to end the loop", func() bool { return u.user.On(u.t, testbed.G1, "pgrep -u $USER -f [W]INCH || true") == "" })
	term.press("exit $?" + enter).exits(130)
}

// forwards checks -L and -D, which lead from the node: to the user's own port and socket there, and to another machine.
func (u sshUser) forwards(e editor) {
	page, err := url.Parse(e.page)
	must(u.t, err)
	u.ok("ssh", u.alias, `python3 -c 'import socket, sys; s = socket.socket(socket.AF_UNIX); s.bind(sys.argv[1]); s.listen()
while True: s.accept()[0].sendall(b"a socket\n")' /tmp/$USER.sock &>/dev/null & until [ -S /tmp/$USER.sock ]; do sleep 0.05; done`)
	own, socket, other, stranger := u.freeAddress(), u.freeAddress(), u.freeAddress(), u.freeAddress()
	c := u.prepare("ssh", "-N", "-L", own+":localhost:"+page.Port(), "-L", socket+":/tmp/"+u.user.Name+".sock", "-L", other+":c1:22", "-L", stranger+":g1:22", u.alias).begin()
	serves(u.t, "", "http://"+own+page.Path, "the server")
	for address, want := range map[string]string{socket: "a socket", other: "SSH-2.0-OpenSSH", stranger: ""} {
		var conn net.Conn
		testbed.Eventually(u.t, "ssh to listen", func() bool {
			conn, err = net.Dial("tcp", address)
			return err == nil
		})
		line, _ := bufio.NewReader(conn).ReadString('\n')
		require.True(u.t, strings.HasPrefix(line, want) && (want != "" || line == ""), "got %q, want %q", line, want)
		must(u.t, conn.Close())
	}
	testbed.Eventually(u.t, "ssh to say why", func() bool { return strings.Contains(c.stderr.String(), "another user's") })
	c.signal(syscall.SIGTERM)
}

func TestASiteThatForbidsEditorsGetsNoHostBlock(t *testing.T) {
	testbed.Cluster(t)
	t.Parallel()
	l := newLaptop(t, nil)
	l.ok("cluster", "add", "dgx", "zoe@127.0.0.1:1", "--site", "edge-nd1")
	l.ok("profile", "save", "train")
	refused := decode[session](l.begin("ssh-config", "train", "--json").exits(1)).Problem
	equal(t, "the problem", refused.Code+": "+refused.Detail, "editors-forbidden: Notebooks and other interactive services are forbidden.")
	equal(t, "the problem", decode[session](l.begin("ssh-config", "nothing", "--json").exits(1)).Problem.Code, "no-such-profile-or-session")
}
