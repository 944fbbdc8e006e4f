package link

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

// linger is how long Close lets the last bytes wait for a peer that does not read.
const linger = 10 * time.Second

// A Channel is a forwarded connection. Unlike the SSH library's own, it has deadlines, and
// Close ends a Read at once even when the server is gone. io.Copy needs no buffer for it.
type Channel struct {
	channel ssh.Channel
	pacer   atomic.Pointer[Pacer]

	// incoming is closed at the end of the stream. unread is what a Read has left of one.
	incoming chan *chunk
	reading  sync.Mutex
	unread   *chunk

	// sending is held while a chunk is on its way out. It guards broken and sent.
	sending chan struct{}
	broken  bool
	sent    meter

	readDeadline, writeDeadline deadline
	// writeClosed is closed by CloseWrite, and closed by Close.
	writeClosed, closed chan struct{}
	endWrites, end      func()
}

// Forward makes a Channel. The caller must start run, which lasts until the Channel is closed at either end. pacer may be nil.
func Forward(channel ssh.Channel, requests <-chan *ssh.Request, pacer *Pacer) (c *Channel, run func()) {
	c = &Channel{
		channel: channel, incoming: make(chan *chunk), sending: make(chan struct{}, 1),
		writeClosed: make(chan struct{}), closed: make(chan struct{}),
	}
	c.pacer.Store(pacer)
	c.endWrites, c.end = sync.OnceFunc(func() { close(c.writeClosed) }), sync.OnceFunc(func() { close(c.closed) })
	return c, func() {
		gone := make(chan struct{})
		// This one ends with its reader, which may outlast the SSH connection.
		go func() {
			c.receive()
			<-gone
			channel.Close()
		}()
		c.relayClose(requests)
		c.endWrites()
		close(gone)
	}
}

func (c *Channel) receive() {
	defer close(c.incoming)
	var read meter
	for stream := (chunker{from: c.channel}); ; {
		next, err := stream.next(read.piece())
		size := len(next.data)
		if size > 0 {
			select {
			case c.incoming <- next:
			case <-c.closed:
				return
			}
		}
		if err != nil {
			return // Whatever it is, the reader sees the end.
		}
		if pacer := c.pacer.Load(); pacer != nil {
			read.pass(pacer, &pacer.down, freeDown, size, c.closed)
		}
	}
}

// relayClose passes CloseWrite and Close on, behind the last bytes, and returns when the channel has gone.
func (c *Channel) relayClose(requests <-chan *ssh.Request) {
	writeClosed, closed := c.writeClosed, c.closed
	var sending chan<- struct{}
	var lingerOver <-chan time.Time
	for sent := false; !sent || closed != nil; {
		select {
		case request, open := <-requests:
			if !open {
				return
			}
			_ = request.Reply(false, nil) // fails only once the channel has closed
		case <-writeClosed:
			writeClosed, sending = nil, c.sending
		case sending <- struct{}{}:
			sending, sent = nil, true
			_ = c.channel.CloseWrite()
		case <-closed:
			closed, lingerOver = nil, time.After(linger)
		case <-lingerOver:
			sent = true
		}
	}
	c.channel.Close()
	ssh.DiscardRequests(requests)
}

// await needs c.reading. It leaves bytes in c.unread, unless it fails.
func (c *Channel) await() error {
	expired := c.readDeadline.passed()
	switch {
	case isClosed(c.closed):
		return io.ErrClosedPipe
	case isClosed(expired):
		return os.ErrDeadlineExceeded
	case c.unread != nil:
		return nil
	}
	select {
	case c.unread = <-c.incoming:
		if c.unread != nil {
			return nil
		}
		if !isClosed(c.closed) {
			return io.EOF
		}
	case <-c.closed:
	case <-expired:
		return os.ErrDeadlineExceeded
	}
	return io.ErrClosedPipe
}

func (c *Channel) consume(n int) {
	if c.unread.data = c.unread.data[n:]; len(c.unread.data) == 0 {
		c.unread.release()
		c.unread = nil
	}
}

func (c *Channel) Read(p []byte) (int, error) {
	c.reading.Lock()
	defer c.reading.Unlock()
	if err := c.await(); err != nil {
		return 0, err
	}
	n := copy(p, c.unread.data)
	c.consume(n)
	return n, nil
}

func (c *Channel) WriteTo(w io.Writer) (total int64, err error) {
	c.reading.Lock()
	defer c.reading.Unlock()
	for err == nil {
		if err = c.await(); errors.Is(err, io.EOF) {
			return total, nil
		} else if err == nil {
			var n int
			n, err = w.Write(c.unread.data)
			c.consume(n)
			total += int64(n)
		}
	}
	return total, err
}

// send returns once out is on its way, so that the next chunk is read while this one is encrypted.
func (c *Channel) send(out *chunk) error {
	expired := c.writeDeadline.passed()
	if isClosed(expired) {
		return os.ErrDeadlineExceeded
	}
	select {
	case c.sending <- struct{}{}:
	case <-c.writeClosed:
		return io.ErrClosedPipe
	case <-expired:
		return os.ErrDeadlineExceeded
	}
	if c.broken || isClosed(c.writeClosed) {
		<-c.sending
		return io.ErrClosedPipe
	}
	// It ends with the channel at the latest. An idle connection keeps no stack of the size that this needs.
	go func() {
		c.broken = c.writePaced(out.data) != nil
		out.release()
		<-c.sending
	}()
	return nil
}

func (c *Channel) writePaced(data []byte) error {
	for len(data) > 0 {
		n := min(len(data), c.sent.piece())
		if pacer := c.pacer.Load(); pacer != nil {
			c.sent.pass(pacer, &pacer.up, freeUp, n, c.closed)
		}
		if _, err := c.channel.Write(data[:n]); err != nil {
			return err
		}
		data = data[n:]
	}
	return nil
}

func (c *Channel) Write(p []byte) (total int, err error) {
	for total < len(p) {
		out := newChunk(len(p)-total > smallChunk)
		n := copy(out.buffer, p[total:])
		out.data = out.buffer[:n]
		if err := c.send(out); err != nil {
			return total, err
		}
		total += n
	}
	return total, nil
}

func (c *Channel) ReadFrom(r io.Reader) (total int64, err error) {
	for stream := (chunker{from: r}); ; {
		out, err := stream.next(largeChunk)
		if n := len(out.data); n > 0 {
			if err := c.send(out); err != nil {
				return total, err
			}
			total += int64(n)
		}
		if errors.Is(err, io.EOF) {
			return total, nil
		} else if err != nil {
			return total, err
		}
	}
}

// CloseWrite tells the far end that no more will be sent.
func (c *Channel) CloseWrite() error {
	c.endWrites()
	return nil
}

func (c *Channel) Close() error {
	c.endWrites()
	c.end()
	return nil
}

func (c *Channel) LocalAddr() net.Addr  { return &net.TCPAddr{} }
func (c *Channel) RemoteAddr() net.Addr { return &net.TCPAddr{} }

func (c *Channel) SetDeadline(t time.Time) error {
	c.readDeadline.set(t)
	return c.SetWriteDeadline(t)
}

func (c *Channel) SetReadDeadline(t time.Time) error {
	c.readDeadline.set(t)
	return nil
}

func (c *Channel) SetWriteDeadline(t time.Time) error {
	c.writeDeadline.set(t)
	return nil
}
