package link

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net"
	"sync"
)

const maxGreeting = 4096

// Watched is a connection that remembers what the SSH library does not pass on:
// what came before the version line, how many bytes have come, and how the stream ended.
type Watched struct {
	net.Conn
	onEnd func()

	mu       sync.Mutex
	greeting []byte
	received int64
	err      error
}

// Watch wraps conn. onEnd is called when a read fails.
func Watch(conn net.Conn, onEnd func()) *Watched { return &Watched{Conn: conn, onEnd: onEnd} }

func (w *Watched) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	w.mu.Lock()
	w.received += int64(n)
	w.greeting = append(w.greeting, p[:min(n, maxGreeting-len(w.greeting))]...)
	if w.err == nil {
		w.err = err
	}
	w.mu.Unlock()
	if err != nil {
		w.onEnd()
	}
	return n, err
}

// Received counts the bytes read so far.
func (w *Watched) Received() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.received
}

// Err is the first error from a read.
func (w *Watched) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// Greeting is the text that came before the SSH version line, or in place of it.
func (w *Watched) Greeting() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	text, _, _ := bytes.Cut(append([]byte("\n"), w.greeting...), []byte("\nSSH-"))
	return string(bytes.TrimSpace(text))
}

// A Tail keeps the last few kilobytes written to it, for an error message.
type Tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	const keep = 8192
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p[max(0, len(p)-keep):]...)
	t.text = t.text[max(0, len(t.text)-keep):]
	return len(p), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(bytes.TrimSpace(t.text))
}

// Broken reports whether err is the end of a stream, rather than a protocol error.
func Broken(err error) bool {
	_, network := errors.AsType[*net.OpError](err)
	_, pipe := errors.AsType[*fs.PathError](err)
	return network || pipe || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.ErrClosedPipe)
}
