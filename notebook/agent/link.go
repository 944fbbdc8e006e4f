package agent

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
)

// A frame is its kind, the length of its data in four bytes, and the data.
type frameKind byte

const (
	frameConnect, frameRun, frameAccepted, frameRefused frameKind = 'c', 'r', 'y', 'n'
	frameData, frameEnd, frameErrors, frameExit         frameKind = 'd', 'e', 'x', 'q'
	frameSize, frameAck, frameKeepalive                 frameKind = 's', 't', 'b'
	frameFiles, frameOpen, frameSSH                     frameKind = 'f', 'o', 'w'
	frameSignal, frameUnread                            frameKind = 'k', 'u'

	headerSize   = 5
	maxFrameData = 128 << 10
)

// ErrCutOff means that the agent went away, or broke the format, before it had finished.
var ErrCutOff = errors.New("the connection to the job's agent was cut off")

// A link is one connection to an agent, which serves one request.
type link struct {
	wire *wire
	tls  *tls.Conn
	frameReader
	sending sync.Mutex
}

// open proves who both ends are, and sends the request. It closes conn if that fails.
// With the port that the request is for, likely reports that the agent expects to accept it.
func open(ctx context.Context, conn net.Conn, at Address, port uint16, kind frameKind, request []byte) (l *link, likely bool, err error) {
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer func() {
		if !stop() {
			err = ctx.Err()
		}
		if err != nil {
			_ = conn.Close()
		}
	}()
	config, err := at.Key.tlsConfig()
	if err != nil {
		return nil, false, fmt.Errorf("the session's key: %w", err)
	}
	l = &link{wire: &wire{Conn: conn, handshaking: true}}
	l.tls = tls.Client(l.wire, config)
	l.in = l.tls
	// The greeting goes out with TLS's first message, and the request with its last.
	_, _ = l.wire.Write(binary.BigEndian.AppendUint16(at.password(), port))
	// The handshake needs a large stack, which the caller's goroutine would keep for as long as the connection.
	shaken := make(chan error)
	go func() { shaken <- l.tls.HandshakeContext(context.WithoutCancel(ctx)) }()
	if err := <-shaken; err != nil {
		return nil, false, fmt.Errorf("the job's agent did not answer: %w", err)
	}
	// An open connection need not keep its copy of the key.
	l.wire.handshaking, config.Certificates, config.VerifyConnection = false, nil, nil
	return l, l.wire.hint == '+', l.send(kind, request)
}

func (l *link) send(kind frameKind, data []byte) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	frame := buffers.Get().(*bytes.Buffer)
	defer recycle(frame)
	frame.Write(binary.BigEndian.AppendUint32(append(frame.AvailableBuffer(), byte(kind)), uint32(len(data))))
	frame.Write(data)
	if _, err := l.tls.Write(frame.Bytes()); err != nil {
		return err
	}
	return l.wire.flush()
}

// answer reads the agent's answer to the request. refusal is empty if that was accepted.
func (l *link) answer(ctx context.Context) (refusal string, err error) {
	stop := context.AfterFunc(ctx, func() { _ = l.wire.Close() })
	kind, data, err := l.receive()
	switch {
	case !stop():
		return "", ctx.Err()
	case err == nil && kind == frameAccepted:
		return "", nil
	case err == nil && kind == frameRefused && len(data) > 0:
		return string(data), nil
	}
	return "", ErrCutOff
}

// forSSH is a request of ssh's, which may be for the job's container.
func forSSH(inContainer bool, request []byte) []byte {
	return append([]byte{map[bool]byte{true: 1}[inContainer]}, request...)
}

// unanswered stands for the answer to a request of ssh's that got none. The agent has proved itself and may be at work on it,
// so the request must not be sent again, nor another way to the node be tried.
const unanswered = "the job gave no answer in time, or an earlier release has started it"

// A frameReader keeps its place after a read that has timed out.
type frameReader struct {
	in     io.Reader
	header [headerSize]byte
	// headerRead is how much of the next header has come, and left how much of this frame's data has not.
	headerRead, left int
}

// next reads a header. The data of the frame before must have been read.
func (r *frameReader) next() (frameKind, error) {
	n, err := io.ReadFull(r.in, r.header[r.headerRead:])
	if r.headerRead += n; err != nil {
		return 0, cutOff(err)
	}
	length := binary.BigEndian.Uint32(r.header[1:])
	if length > maxFrameData {
		return 0, ErrCutOff
	}
	r.headerRead, r.left = 0, int(length)
	return frameKind(r.header[0]), nil
}

func (r *frameReader) receive() (frameKind, []byte, error) {
	kind, err := r.next()
	if err != nil {
		return 0, nil, err
	}
	data := make([]byte, r.left)
	r.left = 0
	_, err = io.ReadFull(r.in, data)
	return kind, data, cutOff(err)
}

// cutOff keeps the connection's end from passing for the end of the data, which only a frame marks.
func cutOff(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrCutOff
	}
	return err
}

// buffers are shared, as most connections are idle.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func recycle(b *bytes.Buffer) {
	b.Reset()
	buffers.Put(b)
}

// A wire is the connection under TLS. It gathers TLS's records into one write, which SSH sends in fewer packets.
type wire struct {
	net.Conn
	// While handshaking is set, a read first sends what has gathered.
	handshaking bool
	// hint is the one byte that the agent sends before TLS. Nothing vouches for it.
	hint byte

	mu      sync.Mutex
	pending *bytes.Buffer
}

func (w *wire) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pending == nil {
		w.pending = buffers.Get().(*bytes.Buffer)
	}
	return w.pending.Write(data)
}

func (w *wire) flush() error {
	w.mu.Lock()
	pending := w.pending
	w.pending = nil
	w.mu.Unlock()
	if pending == nil {
		return nil
	}
	defer recycle(pending)
	_, err := w.Conn.Write(pending.Bytes())
	return err
}

func (w *wire) Read(data []byte) (int, error) {
	if w.handshaking {
		if err := w.flush(); err != nil {
			return 0, err
		}
	}
	if w.hint == 0 {
		var hint [1]byte
		if _, err := io.ReadFull(w.Conn, hint[:]); err != nil {
			return 0, err
		}
		w.hint = max(hint[0], 1)
	}
	return w.Conn.Read(data)
}
