package tunnel_test

import (
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"nbferry/tunnel"
)

const window = 2 << 20

type direction string

const down, up direction = "download", "upload"

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { return len(p), nil }

// transfers is a connection to a server that sends, takes or echoes.
type transfers struct {
	t    *testing.T
	conn *tunnel.Conn
	dial func(request string) net.Conn
}

func (l *laptop) simulateTransfers(n network) transfers {
	l.simulateSSH(n, &ssh.ServerConfig{NoClientAuth: true}, func(channel ssh.Channel) {
		var way direction
		var size int64
		switch _, _ = fmt.Fscanln(channel, &way, &size); way {
		case down:
			_, _ = io.CopyN(channel, zeros{}, size)
		case up:
			_, _ = io.CopyN(io.Discard, channel, size)
		default:
			_, _ = io.Copy(channel, channel)
		}
	})
	conn := l.connect()
	return transfers{l.t, conn, func(request string) net.Conn {
		stream := dialed(l.t)(conn.Dial(l.t.Context(), "localhost:80"))
		_, err := io.WriteString(stream, request)
		require.NoError(l.t, err)
		return stream
	}}
}

// start moves size bytes, split over some channels. Its result waits for the end, and gives the time that all of it took.
func (x transfers) start(way direction, channels int, size int64) func() time.Duration {
	var streams []net.Conn
	for range channels {
		streams = append(streams, x.dial(""))
	}
	var moving sync.WaitGroup
	var took, received atomic.Int64
	began, each := time.Now(), size/int64(channels)
	for _, stream := range streams {
		moving.Go(func() {
			fmt.Fprintln(stream, way, each)
			if way == up {
				_, _ = io.CopyN(stream, zeros{}, each)
			}
			n, _ := io.Copy(io.Discard, stream)
			received.Add(n)
			took.Store(int64(time.Since(began)))
		})
	}
	return func() time.Duration {
		moving.Wait()
		require.Equal(x.t, map[direction]int64{down: size}[way], received.Load())
		return time.Duration(took.Load())
	}
}

// echoes times one answer after another for a while, and returns the slowest.
func echoes(t *testing.T, echo net.Conn, during time.Duration) time.Duration {
	var took []time.Duration
	for end := time.Now().Add(during); time.Now().Before(end); {
		began := time.Now()
		_, err := io.WriteString(echo, "?")
		require.NoError(t, err)
		_, err = io.CopyN(io.Discard, echo, 1)
		require.NoError(t, err)
		took = append(took, time.Since(began))
		time.Sleep(17 * time.Millisecond)
	}
	return slices.Max(took)
}

var homeLink = network{latency: 20 * time.Millisecond, perByte: 400 * time.Nanosecond}

// One channel's window is 840 ms of this link. The first windows go out before anything is known of it.
func TestAnAnswerDoesNotWaitBehindTransfers(t *testing.T) {
	t.Parallel()
	for _, ways := range [][]direction{{down}, {up}, {down, up}} {
		for _, channels := range []int{1, 8} {
			t.Run(fmt.Sprint(ways, channels), func(t *testing.T) {
				simulated(t, func(t *testing.T, l *laptop) {
					x := l.simulateTransfers(homeLink)
					echo := x.dial("echo 0\n")
					first := int64(channels) * (window + 1<<20)
					for _, way := range ways {
						defer x.start(way, channels, first+16<<20)()
					}
					time.Sleep(time.Duration(first)*homeLink.perByte + time.Duration(len(ways)*len(ways))*time.Second)
					require.Less(t, echoes(t, echo, 2*time.Second), time.Duration(len(ways))*250*time.Millisecond)
				})
			})
		}
	}
}

func TestALaterUploadIsPacedFromItsStart(t *testing.T) {
	simulated(t, func(t *testing.T, l *laptop) {
		x := l.simulateTransfers(homeLink)
		echo := x.dial("echo 0\n")
		x.start(up, 1, 6<<20)()
		time.Sleep(time.Minute)
		defer x.start(up, 4, 8<<20)()
		require.Less(t, echoes(t, echo, 2*time.Second), 400*time.Millisecond)
	})
}

func TestADownloadIsToTakeOnlyTheChannelsThatItsLinkCanFill(t *testing.T) {
	t.Parallel()
	for want, perByte := range map[int]time.Duration{0: 0, 1: homeLink.perByte, 3: 40 * time.Nanosecond} {
		t.Run(fmt.Sprint(want), func(t *testing.T) {
			simulated(t, func(t *testing.T, l *laptop) {
				x := l.simulateTransfers(network{latency: homeLink.latency, perByte: perByte})
				require.Zero(t, x.conn.DownloadWidth())
				x.start(down, 4, 16<<20)()
				require.Equal(t, want, x.conn.DownloadWidth())
			})
		})
	}
}

func TestPacingCostsATransferLittle(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		network
		channels int
		size     int64
		// percent is how much longer it may take than the link and SSH's windows need.
		percent float64
	}{
		"home":         {homeLink, 1, 24 << 20, 10},
		"home, 8":      {homeLink, 8, 40 << 20, 10},
		"slow":         {network{latency: 50 * time.Millisecond, perByte: 8 * time.Microsecond}, 1, 8 << 20, 15},
		"far and fast": {network{latency: 100 * time.Millisecond, perByte: 8 * time.Nanosecond}, 1, 24 << 20, 15},
		"far and slow": {network{latency: 300 * time.Millisecond, perByte: 800 * time.Nanosecond}, 1, 24 << 20, 15},
		"gigabit, 8":   {network{latency: 40 * time.Millisecond, perByte: 8 * time.Nanosecond}, 8, 64 << 20, 15},
		"no limit, 8":  {network{latency: 40 * time.Millisecond}, 8, 60 << 20, 2},
		"a burst":      {network{latency: 40 * time.Millisecond}, 8, 20 << 20, 2},
	} {
		for _, way := range []direction{down, up} {
			t.Run(name+"/"+string(way), func(t *testing.T) {
				simulated(t, func(t *testing.T, l *laptop) {
					windows := (c.size-1)/window/int64(c.channels) + 1
					unpaced := max(time.Duration(c.size)*c.perByte+2*c.latency, time.Duration(windows)*(2*c.latency+window*c.perByte/8))
					took := l.simulateTransfers(c.network).start(way, c.channels, c.size)()
					t.Log(took, unpaced)
					require.Less(t, took.Seconds(), unpaced.Seconds()*(1+c.percent/100))
				})
			})
		}
	}
}

func TestTransfersBothWaysSlowEachOtherLittle(t *testing.T) {
	simulated(t, func(t *testing.T, l *laptop) {
		const size = 24 << 20
		x := l.simulateTransfers(homeLink)
		for _, finish := range []func() time.Duration{x.start(down, 1, size), x.start(up, 1, size)} {
			took := finish()
			t.Log(took, size*homeLink.perByte)
			require.Less(t, took, size*homeLink.perByte*130/100)
		}
	})
}

func TestPacingFollowsALinkThatChanges(t *testing.T) {
	t.Parallel()
	const size, change = 40 << 20, 4 * time.Second
	for name, c := range map[string]struct {
		network
		// answer is the longest round trip that is left once the budget has settled.
		answer time.Duration
	}{
		"someone else's queue": {network{latency: 200 * time.Millisecond, perByte: homeLink.perByte}, 1200 * time.Millisecond},
		"slower":               {network{latency: homeLink.latency, perByte: 3 * homeLink.perByte}, 250 * time.Millisecond},
		"faster":               {network{latency: homeLink.latency, perByte: homeLink.perByte / 10}, 250 * time.Millisecond},
	} {
		for _, way := range []direction{down, up} {
			t.Run(name+"/"+string(way), func(t *testing.T) {
				simulated(t, func(t *testing.T, l *laptop) {
					changed := time.Now().Add(change)
					x := l.simulateTransfers(network{later: func() network {
						return map[bool]network{false: homeLink, true: c.network}[time.Now().After(changed)]
					}})
					echo, finish := x.dial("echo 0\n"), x.start(way, 1, size)
					rest := time.Duration(size-int64(change/homeLink.perByte)) * c.perByte
					time.Sleep(change + rest/2)
					require.Less(t, echoes(t, echo, rest/4), c.answer)
					took := finish()
					t.Log(took, change+rest)
					require.Less(t, took, (change+rest)*125/100)
				})
			})
		}
	}
}
