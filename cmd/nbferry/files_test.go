//go:build linux

package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"nbferry/testdata/testbed"
)

// These are what --json promises, spelled out here so that a renamed field fails a test.
type (
	paths struct {
		Count int      `json:"count"`
		First []string `json:"first"`
	}
	transfer struct {
		State    string `json:"state"`
		Progress struct {
			Bytes int64 `json:"bytes"`
		} `json:"progress"`
		Existing paths `json:"existing"`
	}
	synced struct {
		State     string `json:"state"`
		Dir       string `json:"dir"`
		Sent      paths  `json:"sent"`
		Fetched   paths  `json:"fetched"`
		Trashed   paths  `json:"trashed"`
		Conflicts []struct {
			Path string `json:"path"`
			Copy string `json:"copy"`
		} `json:"conflicts"`
		Problem struct {
			Code string `json:"code"`
		} `json:"problem"`
	}
)

// put writes a file in the laptop's home, which is where its commands run. It is padded with zeros to that size.
func (l *laptop) put(name, text string, size ...int64) {
	name = filepath.Join(l.home, name)
	must(l.t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(l.t, os.WriteFile(name, []byte(text), 0o644))
	for _, size := range size {
		must(l.t, os.Truncate(name, size))
	}
}

func (l *laptop) has(name, want string) {
	l.t.Helper()
	text, _ := os.ReadFile(filepath.Join(l.home, name))
	equal(l.t, name, string(text), want)
}

func TestCopyingNeedsOneSignInOneSessionAndNothingOfTheSites(t *testing.T) {
	site := testbed.Cluster(t)
	t.Parallel()
	for shell, greeting := range map[testbed.Shell]string{testbed.Tcsh: ".cshrc", testbed.Fish: ".config/fish/config.fish"} {
		t.Run(string(shell), func(t *testing.T) {
			t.Parallel()
			sshd := site.NewSSHD(t, testbed.SSHDOptions{PAM: testbed.AskCode, Config: []string{"MaxSessions 1", "AuthenticationMethods publickey,keyboard-interactive"}})
			l := newLaptop(t, site.NewUser(t, testbed.UserOptions{Shell: shell, TOTP: true}))
			l.user.WriteFile(t, greeting, "echo Welcome to the cluster; echo nbferry-agent 1\n")
			l.user.WriteFile(t, ".bash_profile", "echo Your quota is fine; echo nbferry-agent 2 >&2")
			l.addWithKey(&sshd.Endpoint)
			l.answer("code", l.user.Code())
			l.put("thesis/data/big.bin", "big", 3<<20)
			l.put("thesis/a b.txt", "text")

			equal(t, "bytes", decode[transfer](l.ok("cp", "-r", "thesis", "uni:", "--json")).Progress.Bytes, 3<<20+4)
			equal(t, "the copy", l.user.Admin(t, "cat "+l.user.Home+"/thesis/a?b.txt"), "text")
			l.user.WriteFile(t, "thesis/a b.txt", "edited")
			kept := decode[transfer](l.ok("cp", "--no-clobber", "uni:~/thesis", ".", "--json"))
			equal(t, "what was kept", strings.Join(kept.Existing.First, ","), "thesis/a b.txt")
			l.has("thesis/a b.txt", "text")
			holds(t, l.ok("cp", "uni:$HOME/thesis/a b.txt", "thesis/").String(), "Copied 1 file")
			l.has("thesis/a b.txt", "edited")

			l.wasAsked("code")
			equal(t, "sessions", strings.Count(sshd.Log(), "Starting session"), 1)
			lacks(t, sshd.Log(), "subsystem", "rsync")
			l.hasJobs()
		})
	}
}

func TestACopyNamesWhatIsWrongWithIt(t *testing.T) {
	l := newStudent(t)
	l.put("a:b", "a colon in a name")
	l.user.Run(t, "mkdir -p d/locked; echo x >d/open; chmod 0 d/locked")
	holds(t, l.begin("cp", "a:b", "b").exits(2).String(), "uni:PATH")
	holds(t, l.begin("cp", "uni:d", "uni:e").exits(2).String(), "uni:PATH")
	holds(t, l.begin("cp", "a:b", "unni:").exits(1).String(), `no cluster named "unni"`)
	holds(t, l.begin("cp", "uni:typo", ".", "--json").exits(1).stdout.String(), `"copy-source-missing"`)
	holds(t, l.begin("cp", "a:b", "uni:typo/").exits(1).String(), "no folder typo/")
	holds(t, l.begin("cp", "uni:d", ".").exits(1).String(), "Not copied: d/locked. You are not allowed")
	l.has("d/open", "x\n")
	holds(t, l.begin("cp", "a:b", "uni:/etc").exits(1).String(), "not allowed")

	// The agent itself needs no room in the home folder.
	l.ok("quit")
	l.user.FillHome(t)
	holds(t, l.begin("cp", "a:b", "uni:").exits(1).String(), "no room on the cluster for a:b")
	l.ok("cp", "uni:d/open", "rescued")
}

func TestACopyOutlastsAKilledBrokerAndCtrlCLeavesNothing(t *testing.T) {
	site := testbed.Cluster(t)
	t.Parallel()
	wire := testbed.Link{RoundTrip: time.Millisecond}.Lay(t, &site.Endpoint)
	l := newLaptop(t, site.NewUser(t, testbed.UserOptions{}))
	l.ok("cluster", "add", "uni", l.user.Name+"@"+wire.Address, "--host-key", site.Fingerprint, "--identity", l.user.KeyFile)
	l.put("d/big", "big", 12<<20)
	stalled := func(args ...string) (*terminal, func()) {
		reached, goOn := wire.StallAfter(8 << 20)
		t.Cleanup(goOn)
		term := l.onTerminal(args...)
		<-reached
		return term.shows(" MB of 12 MB"), goOn
	}

	term, goOn := stalled("cp", "d", "uni:copy")
	must(t, syscall.Kill(l.brokers()[0], syscall.SIGKILL))
	term.shows("background process has ended").exits(1)
	goOn()
	partial := l.user.Run(t, "stat -c %i copy/.nbferry-part-*; test ! -e copy/big")
	// Any command's broker takes it up.
	l.ok("list")
	testbed.Eventually(t, "the file", func() bool { _, err := os.Stat(l.user.Path("copy/big")); return err == nil })
	equal(t, "the file", l.user.Run(t, "ls -A copy; stat -c '%i %s' copy/big"), "big\n"+partial+" 12582912")

	term, goOn = stalled("cp", "uni:copy/big", "back")
	term.signal(syscall.SIGINT)
	term.shows("Cancelled").exits(130)
	goOn()
	left, _ := filepath.Glob(filepath.Join(l.home, ".nbferry-part-*"))
	equal(t, "partial files", len(left), 0)
	l.has("back", "")
}

func TestABatchJobGetsItsProjectAndItsResultsComeBack(t *testing.T) {
	l := newStudent(t)
	l.put("thesis/jobs/run.sh", "#!/bin/bash\r\n#SBATCH --time=5\r\npython3 -B jobs/count.py\r\n")
	l.put("thesis/jobs/count.py", "import helper\nopen('result.txt', 'w').write(helper.count('data.csv'))\n")
	l.put("thesis/jobs/helper.py", "def count(name): return str(len(open(name).readlines()))\n")
	l.put("thesis/data.csv", "a\nb\n")
	l.ok("profile", "save", "thesis", "--project", "thesis/", "--module", "python/3.11")
	holds(t, l.ok("run", "thesis", "--follow", "--script", "thesis/jobs/run.sh").String(), "The files are in "+l.home+"/thesis.")
	l.has("thesis/result.txt", "2")
	l.put("thesis/data.csv", "a\nb\nc\n")
	l.ok("run", "thesis", "--follow", "--", "thesis/jobs/count.py")
	l.has("thesis/result.txt", "3")
	scripts, _ := os.ReadDir(filepath.Join(l.home, "thesis/jobs"))
	equal(t, "files beside the scripts", len(scripts), 3)

	first := decode[synced](l.ok("sync", "thesis", "--json"))
	there := strings.TrimPrefix(first.Dir, l.user.Home+"/")
	l.user.WriteFile(t, there+"/data.csv", "theirs")
	l.put("thesis/data.csv", "mine")
	must(t, os.Remove(filepath.Join(l.home, "thesis/result.txt")))
	holds(t, l.ok("sync", "thesis", "--dry-run").stdout.String(), "trash     result.txt", "conflict  data.csv")
	second := decode[synced](l.ok("sync", l.list()[0].ID, "--json"))
	equal(t, "trashed", second.Trashed.Count, 1)
	l.has("thesis/"+second.Conflicts[0].Copy, "theirs")
	equal(t, "conflicts that were told already", len(decode[synced](l.ok("sync", "thesis", "--json")).Conflicts), 0)

	// With nobody to ask, a question ends a start before the queue.
	l.user.Run(t, "rm -r "+there)
	holds(t, l.begin("run", "thesis", "--", "true").exits(1).String(), "files are gone from", "--restore")
	l.hasJobs()
	equal(t, "the problem", decode[synced](l.begin("sync", "thesis", "--json").exits(1)).Problem.Code, "project-gone-from-cluster")
	equal(t, "the state", decode[synced](l.ok("sync", "thesis", "--restore", "--json")).State, "in-step")

	l.put("thesis/weights.pt", "", 300<<20)
	term := l.onTerminal("run", "thesis", "--follow", "--", "test ! -e weights.pt")
	term.shows("weights.pt: 300 MB to send").shows("2. Leave them out").shows("Type a number")
	_, err := term.keys.WriteString("2" + enter)
	must(t, err)
	term.exits(0)
}
