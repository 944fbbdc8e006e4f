//go:build linux

package bench

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"nbferry/testdata/testbed"
)

// A laptop is one student's, with nbferry and OpenSSH, at the far end of a link.
type laptop struct {
	*testing.B
	site *testbed.Site
	user *testbed.User
	wire *testbed.Wire
	home string
	env  []string
}

func newLaptop(b *testing.B, over testbed.Link) *laptop {
	site := testbed.Cluster(b)
	l := &laptop{B: b, site: site, user: site.NewUser(b, testbed.UserOptions{}), wire: over.Lay(b, &site.Endpoint), home: b.TempDir()}
	l.env = []string{"HOME=" + l.home, "NBFERRY_HOME=" + l.home, "PATH=" + os.Getenv("PATH"), "DBUS_SESSION_BUS_ADDRESS=unix:path=" + l.home + "/no-bus"}
	l.nbferry("cluster", "add", "uni", l.user.Name+"@"+l.wire.Address, "--host-key", site.Fingerprint, "--identity", l.user.KeyFile)
	b.Cleanup(func() { l.nbferry("quit") })
	return l
}

func (l *laptop) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(testbed.Binary(l, program), args...)
	cmd.Env = l.env
	return cmd
}

func (l *laptop) nbferry(args ...string) []byte {
	l.Helper()
	var stderr bytes.Buffer
	cmd := l.command("nbferry", args...)
	cmd.Stderr = &stderr
	defer time.AfterFunc(testbed.Patience, func() { _ = cmd.Process.Kill() }).Stop()
	out, err := cmd.Output()
	if err != nil {
		l.Fatalf("nbferry %q: %v\n%s", args, err, &stderr)
	}
	return out
}

// background starts a program that lasts until the benchmark ends.
func (l *laptop) background(cmd *exec.Cmd) process {
	must(l, cmd.Start())
	l.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return process(cmd.Process.Pid)
}

type session struct {
	ID    string `json:"id"`
	State string `json:"state"`
	URL   string `json:"url"`
}

func (l *laptop) session(args ...string) (s session) {
	l.Helper()
	must(l, json.Unmarshal(l.nbferry(append(args, "--json", "--no-browser")...), &s))
	return s
}

// resources are what every job asks for, in words that nbferry and salloc share.
var resources = []string{"--cpus-per-task=1", "--mem=2G", "--time=1:00:00"}

const labModule = "jupyterlab/4"

func (l *laptop) start(flags ...string) session {
	l.Helper()
	return l.session(slices.Concat([]string{"start"}, resources, flags)...)
}

func (l *laptop) stop(s session) {
	l.nbferry("stop", s.ID)
	l.awaitEmptyQueue()
}

func (l *laptop) awaitEmptyQueue() {
	testbed.Eventually(l, "the job to go", func() bool { return len(l.user.Jobs(l)) == 0 })
}

var tokenURL = regexp.MustCompile(`http://\S+:(\d+)/\w*\?token=(\w+)`)

// A bare is a Jupyter that was started by hand on C1.
type bare struct {
	port, token string
	// took is the seconds from the salloc to Jupyter's first answer.
	took float64
	stop func()
}

// bare types salloc and srun into a shell on the login node that has the module loaded.
func (l *laptop) bare(module, command string) bare {
	l.Helper()
	const port = "18888"
	probe := l.user.Forward(l, testbed.Login, "c1:"+port)
	argv := l.user.Command(testbed.Login, fmt.Sprintf("module load %s; echo; exec salloc %s srun %s --ip=0.0.0.0 --port=%s --no-browser 2>&1",
		module, strings.Join(resources, " "), command, port))
	cmd := exec.Command(argv[0], argv[1:]...)
	output, err := cmd.StdoutPipe()
	must(l, err)
	l.background(cmd)
	lines := bufio.NewReader(output)
	_, err = lines.ReadString('\n')
	must(l, err)
	j := bare{stop: func() {
		l.user.Run(l, "scancel --name=interactive --user=$USER")
		l.awaitEmptyQueue()
	}}
	j.took = timed(func() {
		for printed := ""; j.token == ""; {
			line, err := lines.ReadString('\n')
			if printed += line; err != nil {
				l.Fatalf("Jupyter did not start:\n%s", printed)
			}
			if m := tokenURL.FindStringSubmatch(line); m != nil {
				j.port, j.token = m[1], m[2]
			}
		}
		go func() { _, _ = io.Copy(io.Discard, lines) }()
		server := testbed.Jupyter(l, j.url(probe))
		testbed.Eventually(l, "Jupyter to answer", func() bool {
			status, _, _ := server.Request(l.Context(), http.MethodGet, "api/status", "")
			return status == http.StatusOK
		})
	})
	return j
}

func (j bare) url(address string) string { return "http://" + address + "/?token=" + j.token }

// sshL runs OpenSSH with its default settings, and returns the local address that leads to a port of C1.
func (l *laptop) sshL(port string) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(l, err)
	local, known := free.Addr().String(), filepath.Join(l.home, "known_hosts")
	must(l, free.Close())
	must(l, os.WriteFile(known, []byte(l.site.KnownHosts()), 0o600))
	l.background(exec.Command("ssh", "-F", "none", "-N", "-i", l.user.KeyFile, "-o", "BatchMode=yes", "-o", "UserKnownHostsFile="+known,
		"-o", "HostKeyAlias="+testbed.LoginName, "-L", local+":c1:"+port, "ssh://"+l.user.Name+"@"+l.wire.Address))
	testbed.Eventually(l, "ssh to listen", func() bool {
		conn, err := net.Dial("tcp", local)
		return err == nil && conn.Close() == nil
	})
	return local
}

// twoLabs starts JupyterLab with nbferry, and by hand behind ssh -L. It returns their token URLs.
func (l *laptop) twoLabs() (ours session, theirs string) {
	j := l.bare(labModule, "jupyter lab")
	return l.start("--module", labModule), j.url(l.sshL(j.port))
}

// get asks for a path of the server behind a token URL, as a browser does on a new connection.
func get(ctx context.Context, t testing.TB, server, path string) *http.Response {
	t.Helper()
	address, err := url.Parse(server)
	must(t, err)
	address.Path = path
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	must(t, err)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	must(t, err)
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s", path, response.Status)
	}
	return response
}

// drain reads to the end, and returns the megabytes.
func drain(t testing.TB, from io.ReadCloser) float64 {
	t.Helper()
	defer from.Close()
	n, err := io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{from}, make([]byte, 1<<20))
	must(t, err)
	return float64(n) / 1e6
}

type process int

var brokerStarted = regexp.MustCompile(`(?s).*msg="broker started" pid=(\d+)`)

func (l *laptop) broker() process {
	return process(number(l, brokerStarted, filepath.Join(l.home, "state", "nbferry.log")))
}

var residentSize = regexp.MustCompile(`VmRSS:\s*(\d+)`)

// resident is in megabytes.
func (p process) resident(t testing.TB) float64 {
	return float64(number(t, residentSize, fmt.Sprintf("/proc/%d/status", p))) * 1024 / 1e6
}

// cpu is the seconds that all its threads have run for.
func (p process) cpu(t testing.TB) float64 {
	// This is how Linux numbers the clock of clock_getcpuclockid(3).
	var used unix.Timespec
	must(t, unix.ClockGettime(^int32(p)<<3|2, &used))
	return time.Duration(used.Nano()).Seconds()
}

// watch samples processes once a round: their memory, and their per cent of a core. It calls meanwhile ten times a second.
func watch(t testing.TB, each time.Duration, meanwhile func(), processes ...process) (memory, load [][]float64) {
	memory, load = make([][]float64, len(processes)), make([][]float64, len(processes))
	for range *rounds {
		var before []float64
		for _, p := range processes {
			before = append(before, p.cpu(t))
		}
		passed := timed(func() {
			for end := time.Now().Add(each); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
				meanwhile()
			}
		})
		for i, p := range processes {
			memory[i], load[i] = append(memory[i], p.resident(t)), append(load[i], 100*(p.cpu(t)-before[i])/passed)
		}
	}
	return memory, load
}

func number(t testing.TB, pattern *regexp.Regexp, path string) int {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	m := pattern.FindSubmatch(text)
	if m == nil {
		t.Fatalf("%s has no %v", path, pattern)
	}
	n, err := strconv.Atoi(string(m[1]))
	must(t, err)
	return n
}
