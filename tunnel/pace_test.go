package tunnel_test

import (
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
)

const downloadSize = 24 << 20

// simulateTransfers returns a dial to a server that sends downloadSize bytes for "d", takes all for "u", and echoes for "e".
func (l *laptop) simulateTransfers(n network) (dial func(kind string) net.Conn) {
	l.simulateSSH(n, &ssh.ServerConfig{NoClientAuth: true}, func(channel ssh.Channel) {
		kind := make([]byte, 1)
		switch _, _ = channel.Read(kind); string(kind) {
		case "d":
			_, _ = channel.Write(make([]byte, downloadSize))
		case "u":
			_, _ = io.Copy(io.Discard, channel)
		default:
			_, _ = io.Copy(channel, channel)
		}
	})
	conn := l.connect()
	return func(kind string) net.Conn {
		stream := dialed(l.t)(conn.Dial(l.t.Context(), "localhost:80"))
		_, err := io.WriteString(stream, kind)
		require.NoError(l.t, err)
		return stream
	}
}

func timeToRead(t *testing.T, stream net.Conn, size int64) time.Duration {
	t.Helper()
	began := time.Now()
	_, err := io.CopyN(io.Discard, stream, size)
	require.NoError(t, err)
	return time.Since(began)
}

var homeLink = network{latency: 20 * time.Millisecond, perByte: 400 * time.Nanosecond}

// A whole window is 840 ms of this link.
func TestAnAnswerDoesNotWaitBehindADownload(t *testing.T) {
	simulated(t, func(t *testing.T, l *laptop) {
		dial := l.simulateTransfers(homeLink)
		echo, download := dial("e"), dial("d")
		timeToRead(t, download, 3e6)
		var reading sync.WaitGroup
		defer reading.Wait()
		reading.Go(func() { _, _ = io.Copy(io.Discard, download) })
		for range 30 {
			_, err := io.WriteString(echo, "?")
			require.NoError(t, err)
			require.Less(t, timeToRead(t, echo, 1), 250*time.Millisecond)
		}
	})
}

func TestPacingCostsADownloadLittle(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		network
		uploading bool
	}{
		"home":             {network: homeLink},
		"slow":             {network: network{latency: 50 * time.Millisecond, perByte: 8 * time.Microsecond}},
		"far and fast":     {network: network{latency: 100 * time.Millisecond, perByte: 8 * time.Nanosecond}},
		"far and slow":     {network: network{latency: 300 * time.Millisecond, perByte: 800 * time.Nanosecond}},
		"during an upload": {network: homeLink, uploading: true},
	} {
		t.Run(name, func(t *testing.T) {
			simulated(t, func(t *testing.T, l *laptop) {
				dial, roundTrip := l.simulateTransfers(c.network), 2*c.latency
				const window = 2 << 20
				download := dial("d")
				if c.uploading {
					upload := dial("u")
					var writing sync.WaitGroup
					defer writing.Wait()
					defer upload.Close()
					writing.Go(func() { _, _ = upload.Write(make([]byte, 2*downloadSize)) })
					roundTrip += window * c.perByte
				}
				unpaced := max(downloadSize*c.perByte, downloadSize/window*roundTrip) + roundTrip
				took := timeToRead(t, download, downloadSize)
				t.Log(took, unpaced)
				require.Less(t, took, unpaced*115/100)
			})
		})
	}
}
