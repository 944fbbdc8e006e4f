package move

import (
	"context"
	"sync"
	"time"

	"nbferry/notebook/tree"
)

const (
	// leastInFlight is more than SSH's window and a block. A download that pauses between blocks cannot be paced by the tunnel.
	leastInFlight = 4 * tree.BlockSize
	// mostInFlight keeps a link of 80 ms busy at 200 MB/s.
	mostInFlight = 16 * tree.BlockSize
)

// A window limits the bytes that are on their way to the least and as many as arrived in the last second. So a fast link is filled within
// a few round trips, and on a slow one little is queued ahead of other requests, or lost when it is cut.
type window struct {
	mu       sync.Mutex
	inFlight int64
	arrivals []arrival
	// freed closes at the next arrival.
	freed chan struct{}
}

type arrival struct {
	at    time.Time
	bytes int64
}

// within waits for room, and then has send carry that many bytes.
func (w *window) within(ctx context.Context, bytes int64, send func() error) error {
	for freed := w.enter(bytes); freed != nil; freed = w.enter(bytes) {
		select {
		case <-freed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	defer w.leave(bytes)
	return send()
}

// enter returns nil if there is room, and otherwise what to wait for.
func (w *window) enter(bytes int64) <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.arrivals) > 0 && time.Since(w.arrivals[0].at) > time.Second {
		w.arrivals = w.arrivals[1:]
	}
	room := int64(leastInFlight)
	for _, one := range w.arrivals {
		room += one.bytes
	}
	if w.inFlight+bytes <= min(room, mostInFlight) {
		w.inFlight += bytes
		return nil
	}
	if w.freed == nil {
		w.freed = make(chan struct{})
	}
	return w.freed
}

func (w *window) leave(bytes int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.inFlight, w.arrivals = w.inFlight-bytes, append(w.arrivals, arrival{time.Now(), bytes})
	if w.freed != nil {
		close(w.freed)
		w.freed = nil
	}
}
