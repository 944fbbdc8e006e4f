package link

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
)

// A farEnd is an ssh.Channel with no window, whose server the test plays.
type farEnd struct {
	ssh.Channel
	in, out         net.Conn
	sends, receives net.Conn
	hangUp          func()
}

func (f *farEnd) Read(p []byte) (int, error)  { return f.in.Read(p) }
func (f *farEnd) Write(p []byte) (int, error) { return f.out.Write(p) }
func (f *farEnd) CloseWrite() error           { return f.out.Close() }
func (f *farEnd) Close() error                { f.hangUp(); return nil }

func withChannel(t *testing.T, test func(*testing.T, *Channel, *farEnd)) {
	synctest.Test(t, func(t *testing.T) {
		far, requests := &farEnd{}, make(chan *ssh.Request)
		far.in, far.sends = net.Pipe()
		far.out, far.receives = net.Pipe()
		far.hangUp = sync.OnceFunc(func() {
			far.sends.Close()
			far.out.Close()
			close(requests)
		})
		c, carry := Forward(far, requests, nil)
		var carrying sync.WaitGroup
		carrying.Go(carry)
		defer carrying.Wait()
		defer c.Close()
		test(t, c, far)
	})
}

func TestChannelKeepsTheOrderHoweverItIsUsed(t *testing.T) {
	data := make([]byte, 3*transferFrom+7)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	withChannel(t, func(t *testing.T, c *Channel, far *farEnd) {
		go func() {
			_, _ = io.Copy(far.sends, far.receives)
			far.sends.Close()
		}()
		go func() {
			_, _ = c.Write(data[:5])
			_, _ = c.ReadFrom(iotest.DataErrReader(bytes.NewReader(data[5:9000])))
			_, _ = c.Write(data[9000:transferFrom])
			_, _ = c.ReadFrom(bytes.NewReader(data[transferFrom:]))
			_ = c.CloseWrite()
		}()
		got := bytes.NewBuffer(make([]byte, 3))
		_, err := io.ReadFull(c, got.Bytes())
		require.NoError(t, err)
		n, err := c.WriteTo(got)
		require.NoError(t, err)
		require.EqualValues(t, len(data)-3, n)
		require.True(t, bytes.Equal(data, got.Bytes()))
		_, err = c.Write(data)
		require.ErrorIs(t, err, io.ErrClosedPipe)
	})
}

func TestChannelDeadlinesCanMoveUnderACall(t *testing.T) {
	withChannel(t, func(t *testing.T, c *Channel, far *farEnd) {
		began := time.Now()
		require.NoError(t, c.SetDeadline(began.Add(time.Hour)))
		time.AfterFunc(time.Second, func() { _ = c.SetDeadline(began.Add(time.Minute)) })
		n, err := c.Write(make([]byte, 2*largeChunk))
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)
		require.Equal(t, largeChunk, n)
		require.Equal(t, time.Minute, time.Since(began))
		_, _ = far.sends.Write([]byte("x"))
		synctest.Wait() // for the other of the two deadlines
		_, err = c.Read(make([]byte, 1))
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)

		require.NoError(t, c.SetDeadline(time.Time{}))
		n, err = c.Read(make([]byte, 9))
		require.NoError(t, err)
		require.Equal(t, 1, n)
	})
}

func TestCloseEndsAReadAndStillSendsTheLastBytes(t *testing.T) {
	withChannel(t, func(t *testing.T, c *Channel, far *farEnd) {
		_, err := c.Write([]byte("last"))
		require.NoError(t, err)
		time.AfterFunc(time.Second, func() { c.Close() })
		_, err = c.Read(make([]byte, 1))
		require.ErrorIs(t, err, io.ErrClosedPipe)
		time.Sleep(linger / 2)
		got, err := io.ReadAll(far.receives)
		require.NoError(t, err)
		require.Equal(t, "last", string(got))
	})
}

func TestWhatCameBeforeTheServerLeftCanBeRead(t *testing.T) {
	withChannel(t, func(t *testing.T, c *Channel, far *farEnd) {
		_, _ = far.sends.Write([]byte("bye"))
		far.hangUp()
		synctest.Wait()
		_, err := c.Write([]byte("x"))
		require.ErrorIs(t, err, io.ErrClosedPipe)
		got, err := io.ReadAll(c)
		require.NoError(t, err)
		require.Equal(t, "bye", string(got))
	})
}

func TestOnlyABusyStreamWaitsWithALargeBuffer(t *testing.T) {
	room := func(sizes ...int) int {
		var parts []io.Reader
		for _, size := range sizes {
			parts = append(parts, bytes.NewReader(make([]byte, size)))
		}
		for stream := (chunker{from: io.MultiReader(parts...)}); ; {
			if c, err := stream.next(largeChunk); err != nil {
				return len(c.buffer)
			}
		}
	}
	require.Equal(t, smallChunk, room())
	require.Equal(t, smallChunk, room(500_000))
	require.Equal(t, largeChunk, room(2*transferFrom+50_000))
	require.Equal(t, smallChunk, room(2*transferFrom+50_000, 100))
}

func TestWhileAPingIsOutADownloadTricklesAndNestedSSHFlows(t *testing.T) {
	for _, nested := range []bool{false, true} {
		withChannel(t, func(t *testing.T, c *Channel, far *farEnd) {
			ended := make(chan struct{})
			var pinging sync.WaitGroup
			defer func() {
				c.Close()
				close(ended)
				pinging.Wait()
			}()
			pacer := NewPacer(&Watched{}, func() { <-ended }, func(work func()) bool { pinging.Go(work); return true })
			pacer.Saw(time.Millisecond)
			c.pacer.Store(pacer)
			var stream io.Reader = c
			want := longestPause
			if nested {
				stream, want = Watch(c, func() {}), 0
			}
			go func() { _, _ = far.sends.Write(make([]byte, 4*freeDown)) }()
			_, err := io.CopyN(io.Discard, stream, 2*freeDown)
			require.NoError(t, err)
			time.Sleep(2 * queueGoal) // The ping is late now.
			var longest time.Duration
			for range freeDown / trickle {
				began := time.Now()
				_, err := io.CopyN(io.Discard, stream, trickle)
				require.NoError(t, err)
				longest = max(longest, time.Since(began))
			}
			require.Equal(t, want, longest)
		})
	}
}
