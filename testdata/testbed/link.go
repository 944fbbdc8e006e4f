package testbed

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A Link is the network between the laptop and the login node. A zero Rate, in bytes a second, is no limit.
type Link struct {
	RoundTrip time.Duration
	Rate      float64
}

// A Wire is a Link that leads to an sshd.
type Wire struct {
	Address string
	// Received and Sent count the laptop's bytes. The zero Link counts none.
	Received, Sent atomic.Int64
	stall          atomic.Pointer[stall]
}

type stall struct {
	at            int64
	reach         func()
	reached, over chan struct{}
}

// StallAfter has the wire carry nothing once that many more bytes have crossed, until goOn. So a fault can strike at a known point of a transfer.
func (w *Wire) StallAfter(bytes int64) (reached <-chan struct{}, goOn func()) {
	s := &stall{at: w.Received.Load() + w.Sent.Load() + bytes, reached: make(chan struct{}), over: make(chan struct{})}
	s.reach = sync.OnceFunc(func() { close(s.reached) })
	w.stall.Store(s)
	return s.reached, sync.OnceFunc(func() { close(s.over) })
}

func (w *Wire) awaitStall() {
	if s := w.stall.Load(); s != nil && w.Received.Load()+w.Sent.Load() >= s.at {
		s.reach()
		<-s.over
	}
}

// Lay makes the link of a TCP relay, as not every kernel has netem. So it loses no packet and has no slow start.
func (l Link) Lay(t testing.TB, to *Endpoint) *Wire {
	if l == (Link{}) {
		return &Wire{Address: to.Addr()}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	w := &Wire{Address: listener.Addr().String()}
	var relays sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		relays.Wait()
	})
	relays.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", to.Addr())
			if err != nil {
				t.Error(err, near.Close())
				continue
			}
			relays.Go(func() { l.carry(far, near, w, &w.Sent) })
			relays.Go(func() { l.carry(near, far, w, &w.Received) })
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
func (l Link) carry(to, from net.Conn, w *Wire, count *atomic.Int64) {
	// A router's buffer holds this much time's worth. Beyond it the sender has to wait.
	const buffered = 50 * time.Millisecond
	underWay := make(chan *parcel, 4096)
	go func() {
		defer close(underWay)
		var free time.Time
		for {
			p := parcels.Get().(*parcel)
			room := p.data[:]
			if l.Rate > 0 {
				room = room[:4<<10]
			}
			var err error
			if p.size, err = from.Read(room); err != nil {
				return
			}
			if now := time.Now(); free.Before(now) {
				free = now
			}
			if l.Rate > 0 {
				free = free.Add(time.Duration(float64(p.size) / l.Rate * float64(time.Second)))
			}
			p.due = free.Add(l.RoundTrip / 2)
			underWay <- p
			time.Sleep(time.Until(free) - buffered)
		}
	}()
	for p := range underWay {
		time.Sleep(time.Until(p.due))
		w.awaitStall()
		if _, err := to.Write(p.data[:p.size]); err != nil {
			_ = from.Close()
		}
		count.Add(int64(p.size))
		parcels.Put(p)
	}
	_ = to.Close()
}
