//go:build linux

package bench

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"nbferry/testdata/testbed"
)

var distantLink = testbed.Link{RoundTrip: 80 * time.Millisecond}

// A copier is a laptop on which both nbferry and OpenSSH are signed in.
type copier struct {
	*laptop
	// options have ssh and scp use that connection.
	options []string
}

func newCopier(b *testing.B) *copier {
	l := newLaptop(b, distantLink)
	known, socket := filepath.Join(l.home, "known_hosts"), filepath.Join(l.site.NewDisk(b).Dir, "master")
	must(l, os.WriteFile(known, []byte(l.site.KnownHosts()), 0o600))
	c := &copier{l, []string{"-F", "none", "-o", "ControlPath=" + socket, "-o", "BatchMode=yes"}}
	l.background(exec.Command("ssh", slices.Concat(c.options, []string{"-M", "-N", "-i", l.user.KeyFile, "-o", "UserKnownHostsFile=" + known,
		"-o", "HostKeyAlias=" + testbed.LoginName, "ssh://" + l.user.Name + "@" + l.wire.Address})...))
	testbed.Eventually(l, "ssh to sign in", func() bool { _, err := os.Stat(socket); return err == nil })
	l.nbferry("jobs", "uni")
	return c
}

func (c *copier) run(program string, args ...string) float64 {
	c.Helper()
	return timed(func() {
		if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
			c.Fatalf("%s %q: %v\n%s", program, args, err, out)
		}
	})
}

func (c *copier) scp(from, to string) float64 { return c.run("scp", append(c.options, from, to)...) }

func (c *copier) rsync(from, to string) float64 {
	return c.run("rsync", "-a", "-e", "ssh "+strings.Join(c.options, " "), from+"/", to)
}

func (c *copier) timed(args ...string) float64 { return timed(func() { c.nbferry(args...) }) }

// cold has the next copy start the agent, as the first after a pause does.
func (c *copier) cold() {
	c.nbferry("quit")
	c.nbferry("jobs", "uni")
}

// fill makes a folder of files of that size, a hundred to each folder in it.
func (c *copier) fill(name string, count, size int) (folder string) {
	folder, data := filepath.Join(c.home, name), make([]byte, size)
	for i := range count {
		file := filepath.Join(folder, fmt.Sprintf("part-%d", i/100), fmt.Sprintf("sample-%d.dat", i))
		_, _ = rand.Read(data)
		must(c, os.MkdirAll(filepath.Dir(file), 0o755))
		must(c, os.WriteFile(file, data, 0o644))
	}
	return folder
}

// checked removes a copy once it has been found to be right.
func (c *copier) checked(took float64, original, copied string) float64 {
	c.run("diff", "-r", original, copied)
	must(c, os.RemoveAll(copied))
	return took
}

func BenchmarkCopy(b *testing.B) {
	c := newCopier(b)
	const size = 300e6
	large, scratch := filepath.Join(c.fill("large", 1, size), "part-0", "sample-0.dat"), c.user.Path("copy")
	both := func(measure string, u unit, baseline string, want target, ours, theirs func() float64) {
		r := row{measure: measure, unit: u, baseline: baseline, target: want}
		r.ours, r.theirs = inTurn(func() float64 { c.cold(); return ours() }, theirs)
		report(b, r)
	}
	both("One 300 MB file up, 80 ms", perSecond, "`scp`", atLeastTimes(3),
		func() float64 { return size / 1e6 / c.checked(c.timed("cp", large, "uni:copy"), large, scratch) },
		func() float64 { return size / 1e6 / c.checked(c.scp(large, "host:copy"), large, scratch) })
	c.nbferry("cp", large, "uni:large")
	here := filepath.Join(c.home, "copy")
	both("One 300 MB file down, 80 ms", perSecond, "`scp`", atLeastTimes(3),
		func() float64 { return size / 1e6 / c.checked(c.timed("cp", "uni:large", here), large, here) },
		func() float64 { return size / 1e6 / c.checked(c.scp("host:large", here), large, here) })
	must(b, os.Remove(c.user.Path("large")))

	small := c.fill("small", 5000, 4096)
	both("5,000 files of 4 KB up, 80 ms", seconds, "`rsync -a`", atMostTimes(1),
		func() float64 { return c.checked(c.timed("cp", small, "uni:copy"), small, scratch) },
		func() float64 { return c.checked(c.rsync(small, "host:copy"), small, scratch) })
	c.nbferry("cp", small, "uni:small")
	both("The same down", seconds, "`rsync -a`", atMostTimes(1),
		func() float64 { return c.checked(c.timed("cp", "uni:small", here), small, here) },
		func() float64 { return c.checked(c.rsync("host:small", here), small, here) })
}

var peakSize = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// oneChanged times a project of that many files, of which one changes before each round.
func (c *copier) oneChanged(count int) (r row, peak float64) {
	name := fmt.Sprint("project", count)
	folder := c.fill(name, count, 256)
	c.nbferry("profile", "save", name, "--project", folder, "--dir", name)
	c.nbferry("sync", name)
	c.rsync(folder, "host:"+name+"-rsync")
	edited := func(copy string, bring func() float64) func() float64 {
		return func() float64 {
			const file = "part-0/sample-0.dat"
			must(c, os.WriteFile(filepath.Join(folder, file), []byte(rand.Text()), 0o644))
			// rsync would pass over a second change within the same second.
			c.run("touch", "-d", fmt.Sprint("@", time.Now().UnixMilli()%1e9), filepath.Join(folder, file))
			took := bring()
			c.run("cmp", filepath.Join(folder, file), c.user.Path(copy+"/"+file))
			return took
		}
	}
	r = row{unit: seconds, baseline: "`rsync -a`"}
	r.ours, r.theirs = inTurn(
		edited(name, func() float64 { return c.timed("sync", name) }),
		edited(name+"-rsync", func() float64 { return c.rsync(folder, "host:"+name+"-rsync") }))
	peak = float64(number(c, peakSize, fmt.Sprintf("/proc/%d/status", c.broker()))) * 1024 / 1e6
	c.user.Run(c, "rm -r "+name+" "+name+"-rsync")
	return r, peak
}

func BenchmarkSync(b *testing.B) {
	c := newCopier(b)
	some, _ := c.oneChanged(10_000)
	some.measure, some.target = "A project of 10,000 files with one changed, 80 ms", atMostTimes(1)
	report(b, some)
	many, peak := c.oneChanged(100_000)
	many.measure = "The same with 100,000 files"
	report(b, many)
	report(b, row{measure: "That against 10,000", unit: seconds, ours: many.ours, theirs: some.ours, baseline: "10,000 files", target: atMostTimes(10)})
	report(b, row{measure: "The broker's peak memory, with the first sending of those 100,000", unit: megabytes, ours: []float64{peak}, target: under(150, megabytes)})
}
