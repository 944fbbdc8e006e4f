package agent

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
)

// Why an agent does not connect to a port.
var (
	ErrNoListener = errors.New("nothing listens on that port")
	ErrNotOwn     = errors.New("the program on that port is another user's")
)

// Connect turns a new connection to an agent into one to a port on its node, on whichever address the user's own program
// listens. The result can be half closed. ctx bounds only the connecting, and conn is closed if that fails.
func Connect(ctx context.Context, conn net.Conn, at Address, port int) (net.Conn, error) {
	l, likely, err := open(ctx, conn, at, uint16(port), frameConnect, binary.BigEndian.AppendUint16(nil, uint16(port)))
	if err != nil {
		return nil, err
	}
	// Not waiting saves a round trip. If the program has ended in that time, the first read fails.
	if !likely {
		refusal, err := l.answer(ctx)
		if refusal != "" || err != nil {
			_ = conn.Close()
			return nil, cmp.Or(err, map[string]error{"not-own": ErrNotOwn}[refusal], ErrNoListener)
		}
	}
	return &stream{Conn: conn, link: l}, nil
}

// A stream has the addresses, the deadlines and the Close of the connection under its link.
type stream struct {
	net.Conn
	link *link
	// end is set once the other side has finished or failed.
	end error
}

func (s *stream) Read(data []byte) (int, error) {
	r := &s.link.frameReader
	for r.left == 0 && s.end == nil {
		switch kind, err := r.next(); {
		case err != nil:
			return 0, err
		case kind == frameEnd && r.left == 0:
			s.end = io.EOF
		case kind != frameData && (kind != frameAccepted || r.left > 0):
			s.end = ErrCutOff
		}
	}
	if s.end != nil {
		return 0, s.end
	}
	n, err := r.in.Read(data[:min(len(data), r.left)])
	r.left -= n
	return n, cutOff(err)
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

func (s *stream) CloseWrite() error { return s.link.send(frameEnd, nil) }
