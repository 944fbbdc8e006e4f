//go:build linux

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

// withStore is a laptop that remembers that many batch jobs. They are copies of one that has really run.
func withStore(b *testing.B, count int) *laptop {
	l := newLaptop(b, localLink)
	var ran session
	must(b, json.NewDecoder(bytes.NewReader(l.nbferry("run", "--json", "--follow", "--", "sleep", "3"))).Decode(&ran))
	l.nbferry("usage", ran.ID)
	l.nbferry("quit")

	var content struct {
		Version  int                        `json:"version"`
		Sessions map[string]json.RawMessage `json:"sessions"`
		Links    json.RawMessage            `json:"links"`
	}
	path := filepath.Join(l.home, "state", "sessions.json")
	text, err := os.ReadFile(path)
	must(b, err)
	must(b, json.Unmarshal(text, &content))
	for n := range count - 1 {
		id := fmt.Sprintf("s%05d", n)
		content.Sessions[id] = bytes.ReplaceAll(content.Sessions[ran.ID], []byte(ran.ID), []byte(id))
	}
	text, err = json.Marshal(content)
	must(b, err)
	must(b, os.WriteFile(path, text, 0o600))
	return l
}

// lists times `nbferry list` with no broker running.
func (l *laptop) lists(count int) func() float64 {
	return func() float64 {
		var table []byte
		took := timed(func() { table = l.nbferry("list") })
		if rows := bytes.Count(table, []byte("\n")) - 1; rows != count {
			l.Fatalf("%d of %d sessions are listed", rows, count)
		}
		l.nbferry("quit")
		return took
	}
}

// saves runs BenchmarkSave of the store's package on the laptop's store.
func (l *laptop) saves() float64 {
	return l.goBenchmark("store.test", "Save", "500x", "NBFERRY_BENCH_STORE="+filepath.Join(l.home, "state")) * 1e3
}

// goBenchmark returns the seconds that one turn of a package's own benchmark takes.
func (l *laptop) goBenchmark(program, name, turns, variable string) float64 {
	cmd := l.command(program, "-test.run", "^$", "-test.bench", "^Benchmark"+name+"$", "-test.benchtime", turns)
	cmd.Env = append(cmd.Env, variable)
	out, err := cmd.CombinedOutput()
	m := nanoseconds.FindSubmatch(out)
	if err != nil || m == nil {
		l.Fatalf("%v\n%s", err, out)
	}
	took, err := strconv.ParseFloat(string(m[1]), 64)
	must(l, err)
	return took / 1e9
}

func BenchmarkStore(b *testing.B) {
	large, small := withStore(b, 5000), withStore(b, 50)
	ours, theirs := inTurn(large.lists(5000), small.lists(50))
	report(b, row{"`list` of 5,000 stored sessions, with the broker's start", seconds, ours, theirs, "50 sessions", under(1, seconds)})
	ours, theirs = inTurn(large.saves, small.saves)
	report(b, row{"Saving one of them", fewMilliseconds, ours, theirs, "50 sessions", atMostTimes(1.5)})
}
