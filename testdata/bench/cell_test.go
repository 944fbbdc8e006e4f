//go:build linux

package bench

import (
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"nbferry/testdata/testbed"
)

const dataSize = 30e6

// A load moves bytes over the link until ctx ends.
type load func(ctx context.Context)

// cellDuring times a cell once 3 MB of a load have crossed the link, as crossed counts them. By then every queue on the way is full.
func cellDuring(b *testing.B, kernel testbed.Kernel, crossed *atomic.Int64, move load) func() float64 {
	return func() float64 {
		// Nothing would answer Jupyter's pings between rounds.
		run := kernel.Connect()
		run("0")
		ctx, cancel := context.WithCancel(b.Context())
		before := crossed.Load()
		var moving sync.WaitGroup
		moving.Go(func() { move(ctx) })
		timed(func() {
			for crossed.Load()-before < 3e6 {
				time.Sleep(time.Millisecond)
			}
		})
		took := timed(func() { run("1 + 1") })
		cancel()
		moving.Wait()
		// What was on its way must not count for the next.
		for last := int64(-1); crossed.Load()-last > 10e3; time.Sleep(300 * time.Millisecond) {
			last = crossed.Load()
		}
		return 1000 * took
	}
}

// exchange is one request to the server behind a token URL, which is meant to be cancelled. One that ends by itself fails the benchmark.
func exchange(b *testing.B, server, method, path string, size int64) load {
	address, err := url.Parse(server)
	must(b, err)
	address.Path = path
	return func(ctx context.Context) {
		request, err := http.NewRequestWithContext(ctx, method, address.String(), nil)
		must(b, err)
		if size > 0 {
			request.Body, request.ContentLength = io.NopCloser(io.LimitReader(rand.Reader, size)), size
		}
		response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
		if err == nil {
			defer response.Body.Close()
			_, err = io.Copy(io.Discard, response.Body)
		}
		if ctx.Err() == nil {
			b.Errorf("%s %s ended before the cell: %v", method, path, err)
		}
	}
}

// copying is an nbferry cp to a new name that begins with place, which is meant to be interrupted.
func (l *laptop) copying(source, place string) load {
	return func(ctx context.Context) {
		cmd := l.command("nbferry", "cp", source, place+rand.Text())
		must(l, cmd.Start())
		defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(os.Interrupt) })()
		if err := cmd.Wait(); ctx.Err() == nil {
			l.Errorf("the copy of %s ended before the cell: %v", source, err)
		}
	}
}

func BenchmarkCell(b *testing.B) {
	l := newLaptop(b, homeLink)
	l.user.Run(b, "head -c 30000000 /dev/urandom >data.bin")
	s, viaSSH := l.twoLabs()
	ourKernel, theirKernel := testbed.Jupyter(b, s.URL).NewKernel(), testbed.Jupyter(b, viaSSH).NewKernel()
	during := func(what string, crossed *atomic.Int64, ourLoad, theirLoad load) {
		ours, theirs := inTurn(cellDuring(b, ourKernel, crossed, ourLoad), cellDuring(b, theirKernel, crossed, theirLoad))
		report(b, row{"A cell's round trip during " + what + ", home link", milliseconds, ours, theirs, "`ssh -L`", atMostTimes(0.3)})
	}
	fetch := func(server string) load { return exchange(b, server, http.MethodGet, "/files/data.bin", 0) }
	send := func(server string) load {
		return exchange(b, server, http.MethodPut, "/api/contents/sent.bin", dataSize)
	}
	during("a download", &l.wire.Received, fetch(s.URL), fetch(viaSSH))
	during("an upload", &l.wire.Sent, send(s.URL), send(viaSSH))
	during("`nbferry cp` down", &l.wire.Received, l.copying("uni:data.bin", l.home+"/fetched"), fetch(viaSSH))
	during("`nbferry cp` up", &l.wire.Sent, l.copying(l.user.Path("data.bin"), "uni:sent"), send(viaSSH))
}
