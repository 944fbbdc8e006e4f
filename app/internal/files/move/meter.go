package move

import (
	"sync"
	"time"
)

const (
	// The rate is that of the last rateSpan, and is told once leastSpan has been measured.
	rateSpan, leastSpan = 10 * time.Second, time.Second
	// fileCost is how many bytes take as long as one more file.
	fileCost = 16 << 10
)

// Progress is how far copying has got.
type Progress struct {
	Files, TotalFiles int
	Bytes, TotalBytes int64
	// Rate is in bytes a second. It and Left are 0 until they are known.
	Rate int64
	Left time.Duration
}

// A Meter measures the Movers that share it. Any goroutine may read it.
type Meter struct {
	mu  sync.Mutex
	now Progress
	// samples count only what has crossed the link.
	samples []sample
	crossed sample
}

type sample struct {
	at          time.Time
	bytes, work int64
}

// Reset begins again, with that much done and no more expected.
func (m *Meter) Reset(files int, bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.now, m.samples = Progress{Files: files, TotalFiles: files, Bytes: bytes, TotalBytes: bytes}, nil
}

// Expect adds items to the totals, just before they are moved.
func (m *Meter) Expect(items []Item) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.now.TotalFiles += len(items)
	for i := range items {
		m.now.TotalBytes += items[i].From.Size
	}
	m.crossed.at = time.Now()
	m.samples = []sample{m.crossed}
}

func (m *Meter) add(files int, bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.now.Files, m.now.Bytes = m.now.Files+files, m.now.Bytes+bytes
	m.crossed = sample{time.Now(), m.crossed.bytes + bytes, m.crossed.work + bytes + int64(files)*fileCost}
	if len(m.samples) == 0 || m.crossed.at.Sub(m.samples[len(m.samples)-1].at) >= leastSpan {
		m.samples = append(m.samples, m.crossed)
	}
	for len(m.samples) > 1 && m.crossed.at.Sub(m.samples[1].at) > rateSpan {
		m.samples = m.samples[1:]
	}
}

// skip counts bytes that did not have to cross.
func (m *Meter) skip(bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.now.Bytes += bytes
}

// Progress is how things stand now.
func (m *Meter) Progress() Progress {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.now
	if len(m.samples) == 0 {
		return p
	}
	first := m.samples[0]
	if span := m.crossed.at.Sub(first.at); span >= leastSpan && m.crossed.work > first.work {
		left := p.TotalBytes - p.Bytes + int64(p.TotalFiles-p.Files)*fileCost
		p.Rate = int64(float64(m.crossed.bytes-first.bytes) / span.Seconds())
		p.Left = time.Duration(float64(span) * float64(left) / float64(m.crossed.work-first.work))
	}
	return p
}
