package agent

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
)

// Why an agent does not connect to a port.
var (
	ErrNoListener = errors.New("nothing listens on that port")
	ErrNotOwn     = errors.New("the program on that port is another user's")
)

// Connect turns a new connection to an agent into one to a port on its node, on whichever address the user's own program
// listens. The result can be half closed. ctx bounds only the connecting, and conn is closed if that fails.
func Connect(ctx context.Context, conn net.Conn, at Address, port int) (net.Conn, error) {
	return connect(ctx, conn, at, uint16(port), frameConnect, binary.BigEndian.AppendUint16(nil, uint16(port)))
}

// A Target is what ssh forwards to, as the job's node sees it. With no Port, Name is the path of a Unix socket and not a host.
type Target struct {
	Name string
	Port uint16
	// InContainer has it dialled from inside the job's.
	InContainer bool
}

// A DialError is the node's own reason why it could not connect to a Target.
type DialError struct{ Detail string }

func (e *DialError) Error() string { return e.Detail }

// Open is Connect for ssh. It also reaches other machines, and typing over it is activity.
func Open(ctx context.Context, conn net.Conn, at Address, to Target) (net.Conn, error) {
	var ownPort uint16
	if to.Name == "localhost" || net.ParseIP(to.Name).IsLoopback() {
		ownPort = to.Port
	}
	return connect(ctx, conn, at, ownPort, frameOpen, forSSH(to.InContainer, append(binary.BigEndian.AppendUint16(nil, to.Port), to.Name...)))
}

func connect(ctx context.Context, conn net.Conn, at Address, port uint16, kind frameKind, request []byte) (net.Conn, error) {
	l, likely, err := open(ctx, conn, at, port, kind, request)
	if err != nil {
		return nil, err
	}
	// Not waiting saves a round trip. If the program has ended in that time, the first read fails.
	if !likely {
		refusal, err := l.answer(ctx)
		if refusal != "" || err != nil {
			if _ = conn.Close(); err != nil && kind != frameOpen {
				return nil, err
			}
			return nil, cmp.Or[error](map[string]error{"not-own": ErrNotOwn, "no-listener": ErrNoListener}[refusal], &DialError{cmp.Or(refusal, unanswered)})
		}
	}
	return &stream{Conn: conn, link: l, acks: make(chan struct{}, 1)}, nil
}

// awaitSeconds is how long an agent waits for a listener at most.
const awaitSeconds = 30

// Await is Connect to a program that is still starting. It returns without the agent's answer. What is written
// is delivered as soon as the program listens, and the first read fails if it never does.
func Await(ctx context.Context, conn net.Conn, at Address, port int) (net.Conn, error) {
	l, _, err := open(ctx, conn, at, 0, frameConnect, append(binary.BigEndian.AppendUint16(nil, uint16(port)), awaitSeconds))
	if err != nil {
		return nil, err
	}
	return &stream{Conn: conn, link: l, acks: make(chan struct{}, 1)}, nil
}

// A stream has the addresses, the deadlines and the Close of the connection under its link.
type stream struct {
	net.Conn
	link *link
	// end is set once the other side has finished or failed.
	end error
	// acks has an item once the agent has answered a Ping.
	acks chan struct{}
}

// await returns once there is data to read.
func (s *stream) await() error {
	r := &s.link.frameReader
	for r.left == 0 && s.end == nil {
		switch kind, err := r.next(); {
		case err != nil:
			return err
		case kind == frameEnd && r.left == 0:
			s.end = io.EOF
		case kind == frameAck && r.left == 0:
			select {
			case s.acks <- struct{}{}:
			default:
			}
		case kind != frameData && (kind != frameAccepted || r.left > 0):
			s.end = ErrCutOff
		}
	}
	return s.end
}

func (s *stream) Read(data []byte) (int, error) {
	if err := s.await(); err != nil {
		return 0, err
	}
	r := &s.link.frameReader
	n, err := r.in.Read(data[:min(len(data), r.left)])
	r.left -= n
	return n, cutOff(err)
}

// A buffer is for a stream that is busy. With its frame and TLS's records, it is within four of SSH's packets.
type buffer [126 << 10]byte

var streamBuffers = sync.Pool{New: func() any { return new(buffer) }}

// WriteTo holds no buffer while it waits, as most of a browser's connections do for hours.
func (s *stream) WriteTo(w io.Writer) (total int64, err error) {
	for err == nil {
		if err = s.await(); errors.Is(err, io.EOF) {
			return total, nil
		} else if err == nil {
			b := streamBuffers.Get().(*buffer)
			var n int
			if n, err = io.ReadFull(s, b[:min(len(b), s.link.left)]); err == nil {
				n, err = w.Write(b[:n])
				total += int64(n)
			}
			streamBuffers.Put(b)
		}
	}
	return total, err
}

// ReadFrom waits with a small buffer, unless the last read filled that.
func (s *stream) ReadFrom(r io.Reader) (total int64, err error) {
	small := make([]byte, 2<<10)
	for n := 0; err == nil; total += int64(n) {
		if n < len(small) {
			n, err = s.pass(r, small)
		} else {
			b := streamBuffers.Get().(*buffer)
			n, err = s.pass(r, b[:])
			streamBuffers.Put(b)
		}
	}
	if errors.Is(err, io.EOF) {
		return total, nil
	}
	return total, err
}

func (s *stream) pass(r io.Reader, through []byte) (int, error) {
	n, readErr := r.Read(through)
	n, err := s.Write(through[:n])
	return n, cmp.Or(cutOff(err), readErr)
}

func (s *stream) Write(data []byte) (n int, err error) {
	for piece := range slices.Chunk(data, maxFrameData) {
		if err := s.link.send(frameData, piece); err != nil {
			return n, err
		}
		n += len(piece)
	}
	return n, nil
}

// Ping asks the agent for an answer, which a Read that is waiting passes on.
func (s *stream) Ping() <-chan struct{} {
	_ = s.link.send(frameKeepalive, nil) // That Read fails too.
	return s.acks
}

func (s *stream) CloseWrite() error { return s.link.send(frameEnd, nil) }
