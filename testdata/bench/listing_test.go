//go:build linux

package bench

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// listing is what sinfo prints of a cluster with that many nodes, each in two or three partitions.
// Every rack has a feature of its own and no two nodes need have the same memory, so few are alike.
func listing(nodes int) string {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for n := range nodes {
		partitions, gres, used := []string{"main", "short", "wide"}, "(null)", "gpu:0"
		if n%5 == 0 {
			model := []string{"a100", "h100", "l40s"}[n/5%3]
			partitions, gres, used = []string{"gpu", "spot"}, "gpu:"+model+":4(S:0-1)", fmt.Sprintf("gpu:%s:%d(IDX:0-1)", model, random.IntN(5))
		}
		state, memory := []string{"idle", "mixed", "allocated", "drained"}[random.IntN(4)], 257000+random.IntN(64)
		for _, partition := range partitions {
			fmt.Fprintf(&text, "n%05d|%s|%s|64|%d|%s|%s|zen4,ib,rack%d|\n", n, partition, state, memory, gres, used, n/40)
		}
	}
	return text.String()
}

var nanoseconds = regexp.MustCompile(`(\d+) ns/op`)

// A survey is a user to whom a script shows a listing in sinfo's place.
type survey struct {
	*laptop
	answer string
}

func newSurvey(b *testing.B, nodes int) survey {
	l := newLaptop(b, localLink)
	l.user.WriteFile(b, "listing", listing(nodes))
	l.user.WriteFile(b, "bin/sinfo", "#!/bin/sh\nexec cat ~/listing\n")
	l.user.WriteFile(b, ".bash_profile", "PATH=~/bin:$PATH\n")
	text := l.nbferry("cluster", "info", "--json")
	var found struct{ GPUs []struct{ Total int } }
	must(b, json.Unmarshal(text, &found))
	var cards int
	for _, model := range found.GPUs {
		cards += model.Total
	}
	if cards != nodes/5*4 {
		b.Fatalf("%d nodes have %d cards", nodes, cards)
	}
	s := survey{l, filepath.Join(l.home, "offerings.json")}
	must(b, os.WriteFile(s.answer, text, 0o600))
	return s
}

func (s survey) info() float64 { return timed(func() { s.nbferry("cluster", "info") }) }

// form runs BenchmarkForm of app/gui on the cluster's answer.
func (s survey) form() float64 {
	return s.goBenchmark("gui.test", "Form", "1x", "NBFERRY_BENCH_OFFERINGS="+s.answer)
}

func BenchmarkListing(b *testing.B) {
	large, small := newSurvey(b, 10000), newSurvey(b, 1000)
	quick := target{"< 1.00 s, ≤ 10 ×", func(large, small float64) bool { return large < 1 && large <= 10*small }}
	ours, theirs := inTurn(large.info, small.info)
	report(b, row{"`cluster info` on 10,000 nodes", seconds, ours, theirs, "1,000 nodes", quick})
	ours, theirs = inTurn(large.form, small.form)
	report(b, row{"The form with their choices", seconds, ours, theirs, "1,000 nodes", quick})
}
