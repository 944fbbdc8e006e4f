//go:build linux

package bench

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"nbferry/testdata/testbed"
)

// A link is the network between the laptop and the login node. A zero rate, in bytes a second, is no limit.
type link struct {
	roundTrip time.Duration
	rate      float64
}

var (
	localLink = link{}
	homeLink  = link{40 * time.Millisecond, 20e6 / 8}
	farLink   = link{roundTrip: 40 * time.Millisecond}
)

// A wire is a link that leads to the login node's sshd.
type wire struct {
	address string
	// received counts the bytes that have come to the laptop. The local link counts none.
	received atomic.Int64
}

// lay makes the link of a TCP relay, as not every kernel has netem. So it loses no packet and has no slow start.
func (l link) lay(b *testing.B, site *testbed.Site) *wire {
	if l == localLink {
		return &wire{address: site.Addr()}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(b, err)
	w := &wire{address: listener.Addr().String()}
	var relays sync.WaitGroup
	b.Cleanup(func() {
		_ = listener.Close()
		relays.Wait()
	})
	relays.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", site.Addr())
			if err != nil {
				b.Error(err, near.Close())
				continue
			}
			relays.Go(func() { l.carry(far, near, new(atomic.Int64)) })
			relays.Go(func() { l.carry(near, far, &w.received) })
		}
	})
	return w
}

type parcel struct {
	data [64 << 10]byte
	size int
	due  time.Time
}

var parcels = sync.Pool{New: func() any { return new(parcel) }}

// carry moves one direction, and closes to when that has ended.
func (l link) carry(to, from net.Conn, count *atomic.Int64) {
	// A router's buffer holds this much time's worth. Beyond it the sender has to wait.
	const buffered = 50 * time.Millisecond
	underWay := make(chan *parcel, 4096)
	go func() {
		defer close(underWay)
		var free time.Time
		for {
			p := parcels.Get().(*parcel)
			room := p.data[:]
			if l.rate > 0 {
				room = room[:4<<10]
			}
			var err error
			if p.size, err = from.Read(room); err != nil {
				return
			}
			if now := time.Now(); free.Before(now) {
				free = now
			}
			if l.rate > 0 {
				free = free.Add(time.Duration(float64(p.size) / l.rate * float64(time.Second)))
			}
			p.due = free.Add(l.roundTrip / 2)
			underWay <- p
			time.Sleep(time.Until(free) - buffered)
		}
	}()
	for p := range underWay {
		time.Sleep(time.Until(p.due))
		if _, err := to.Write(p.data[:p.size]); err != nil {
			_ = from.Close()
		}
		count.Add(int64(p.size))
		parcels.Put(p)
	}
	_ = to.Close()
}
