package app

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	trimInterval = 3 * time.Second
	// A process is busy while it allocates busyBytes in a trimInterval, and wasteBytes are worth a collection.
	busyBytes, wasteBytes = 2 << 20, 6 << 20
)

// A trimmer decides when to give memory back. Left alone, Go keeps as much again as is in use. That
// makes transfers fast, so it is given back only in a lull, which is most of this program's life.
type trimmer struct{ seen, trimmedAt uint64 }

// due takes the count of all bytes that were ever allocated.
func (t *trimmer) due(allocated uint64) bool {
	due := allocated-t.seen < busyBytes && allocated-t.trimmedAt >= wasteBytes
	if t.seen = allocated; due {
		t.trimmedAt = allocated
	}
	return due
}

// startTrimming gives memory back until stop is called.
func startTrimming() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		var t trimmer
		allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(trimInterval):
			}
			if metrics.Read(allocated); t.due(allocated[0].Value.Uint64()) {
				debug.FreeOSMemory()
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}
