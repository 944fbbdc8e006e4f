//go:build linux

package bench

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	"nbferry/testdata/testbed"
)

const (
	manySessions    = 20
	manyConnections = 500
	// settling is the time after a change in which the scheduler is asked more often.
	settling = 10 * time.Second
)

// A crowd is a laptop whose sessions all wait, or all sit idle.
type crowd struct {
	*laptop
	what     string
	sessions []session
	calls    func(command string) []string
	asked    []time.Time
}

func newCrowd(b *testing.B, size int, state string) *crowd {
	c := &crowd{laptop: newLaptop(b, localLink), what: fmt.Sprintf("%d %s", size, state)}
	if state == "queued" {
		c.user.HoldJobs(b)
	}
	for range size {
		if state == "ready" {
			c.sessions = append(c.sessions, c.start("--module", labModule))
			continue
		}
		c.background(c.command("nbferry", slices.Concat([]string{"start", "--no-browser", "--module", labModule}, resources)...))
	}
	testbed.Eventually(b, c.what, func() bool {
		var all []session
		must(b, json.Unmarshal(c.nbferry("list", "--json"), &all))
		return len(all) == size && !slices.ContainsFunc(all, func(s session) bool { return s.State != state })
	})
	return c
}

// connect opens connections that have each fetched one of Lab's scripts, and leaves them open.
func (c *crowd) connect(count int) {
	for i := range count {
		address, err := url.Parse(c.sessions[i%len(c.sessions)].URL)
		must(c, err)
		conn, err := net.Dial("tcp", address.Host)
		must(c, err)
		c.Cleanup(func() { _ = conn.Close() })
		_, err = fmt.Fprintf(conn, "GET /files/page.js?%s HTTP/1.1\r\nHost: %s\r\n\r\n", address.RawQuery, address.Host)
		must(c, err)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // drain does
		must(c, err)
		if drain(c, response.Body) < 0.1 {
			c.Fatalf("page.js: %s", response.Status)
		}
	}
}

// note takes the time of each query that is new.
func (c *crowd) note() {
	var total int
	for _, command := range []string{"squeue", "sacct", "sstat", "scontrol", "sinfo"} {
		total += len(c.calls(command))
	}
	for len(c.asked) < total {
		c.asked = append(c.asked, time.Now())
	}
}

func (c *crowd) busiestMinute() (most int) {
	for i, from := range c.asked {
		within, _ := slices.BinarySearchFunc(c.asked[i:], from.Add(time.Minute), time.Time.Compare)
		most = max(most, within)
	}
	return most
}

// BenchmarkIdle watches four users at once, as a minute cannot be hurried.
func BenchmarkIdle(b *testing.B) {
	const watched = 100 * time.Second
	crowds := []*crowd{newCrowd(b, 1, "queued"), newCrowd(b, manySessions, "queued"), newCrowd(b, 1, "ready"), newCrowd(b, manySessions, "ready")}
	full := crowds[len(crowds)-1]
	full.user.Run(b, "seq 20000 >page.js")
	full.connect(manyConnections)
	time.Sleep(settling)

	for _, c := range crowds {
		c.calls = c.user.RecordCalls(b)
	}
	memory, load := watch(b, watched/time.Duration(*rounds), func() {
		for _, c := range crowds {
			c.note()
		}
	}, full.broker())
	for _, c := range crowds {
		if len(c.asked) == 0 {
			b.Fatalf("no query was seen with %s", c.what)
		}
		report(b, row{measure: "Job queries in the busiest minute, " + c.what, unit: perMinute, ours: []float64{float64(c.busiestMinute())}, target: atMost(2, perMinute)})
	}
	report(b, row{measure: "The broker's memory, 20 sessions and 500 connections", unit: megabytes, ours: memory[0], target: under(60, megabytes)})
	report(b, row{measure: "Its share of a core when idle", unit: ofACore, ours: load[0], target: under(0.5, ofACore)})
}

func BenchmarkDesktop(b *testing.B) {
	l, screen := newLaptop(b, localLink), testbed.Desktop(b, testbed.DesktopOptions{})
	l.env = append(l.env, screen.Env...)
	empty, desktop := l.background(l.command("empty")), l.background(l.command("nbferry-desktop"))
	windows := []testbed.Window{screen.Window("empty"), screen.Window("nbferry")}
	l.start("--module", labModule)
	for _, window := range windows {
		window.Close()
	}
	testbed.Eventually(b, "the windows to hide", func() bool { return len(screen.Windows()) == 0 })
	time.Sleep(settling)
	memory, load := watch(b, 4*time.Second, func() {}, desktop, empty)
	report(b, row{"The hidden desktop app's memory, one session", megabytes, memory[0], memory[1], "an empty Fyne app", atMostTimes(1.2)})
	report(b, row{"Its share of a core when idle", ofACore, load[0], load[1], "an empty Fyne app", atMostTimes(1.2)})
}
