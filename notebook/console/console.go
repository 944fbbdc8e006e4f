// Package console carries a shell's keys and screen to and from a relay on the login node. The relay is reached
// like any port, so it takes no SSH session: some sites allow only one, and a ControlMaster lends no terminal.
package console

import (
	"context"
	_ "embed"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"al.essio.dev/pkg/shellescape"
)

var (
	//go:embed relay.py
	relay string
	// Inside is the bash that becomes the shell, on the job's node.
	//go:embed inside.sh
	Inside string
)

// A Size is that of a terminal, in characters.
type Size struct {
	Rows    uint16 `json:"rows"`
	Columns uint16 `json:"columns"`
}

// A Terminal describes the user's terminal. The zero value is none, and gives the command pipes.
type Terminal struct {
	// Type is the value of TERM.
	Type string `json:"type,omitempty"`
	Size Size   `json:"size,omitzero"`
}

// An Input is what has happened at the user's end. A new Size comes before the Keys.
type Input struct {
	Size Size   `json:"size,omitzero"`
	Keys []byte `json:"keys,omitempty"`
	// End means that no more will come.
	End bool `json:"end,omitempty"`
}

// An Output is something that the command printed. On a terminal all of it is one stream.
type Output struct {
	Data   []byte `json:"data"`
	Errors bool   `json:"errors,omitempty"`
}

// A Console is the user's end. Neither method is called before the relay has been reached.
type Console interface {
	// Read waits for input, or for ctx to end.
	Read(ctx context.Context) (Input, error)
	Write(Output) error
}

// A frame is one of these, the length of its data in four bytes, and the data.
const (
	frameKeys, frameEnd, frameSize, frameKeepalive = 'k', 'e', 's', 'b'
	frameOutput, frameErrors, frameAck, frameExit  = 'o', 'x', 't', 'q'

	maxFrameData = 32 << 10
	// maxUnreadFrames is how many frames of keys may wait for a command that does not read.
	maxUnreadFrames = 32
)

// ErrCutOff means that the relay went away before the command had ended.
var ErrCutOff = errors.New("the shell's relay was cut off")

// Script starts a relay for a command. It sends that SIGHUP after receiving nothing for silence.
func Script(t Terminal, silence time.Duration, command ...string) string {
	args := []string{strconv.FormatFloat(silence.Seconds(), 'f', -1, 64), t.Type, strconv.Itoa(int(t.Size.Rows)), strconv.Itoa(int(t.Size.Columns))}
	// The system's Python comes first, as the user's own may be broken.
	script := `python=$(PATH=/usr/bin:$PATH type -P python3 || type -P /usr/libexec/platform-python) || python=python3
"$python" -I - ` + shellescape.QuoteCommand(append(args, command...)) + " <<<" + shellescape.Quote(relay)
	return strings.ReplaceAll(script, "\r\n", "\n")
}

var addressLine = regexp.MustCompile(`(?m)^relay (\d+) ([0-9a-f]+)$`)

// Address finds in what Script printed where the relay listens, and its key.
func Address(stdout string) (address, key string, found bool) {
	m := addressLine.FindStringSubmatch(stdout)
	if m == nil {
		return "", "", false
	}
	return net.JoinHostPort("127.0.0.1", m[1]), m[2], true
}

// Run returns the command's exit code. It closes conn, which hangs up on a command that has not ended.
func Run(ctx context.Context, conn net.Conn, key string, silence time.Duration, user Console) (int, error) {
	ctx, end := context.WithCancelCause(ctx)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer end(nil)
	workers.Go(func() {
		<-ctx.Done()
		_ = conn.Close()
	})
	l := &relayConn{conn: conn, waiting: make(chan struct{}, maxUnreadFrames)}
	if _, err := io.WriteString(conn, key); err != nil {
		end(ErrCutOff)
		return 0, context.Cause(ctx)
	}
	workers.Go(func() { l.keepAlive(ctx, silence/6) })
	workers.Go(func() {
		if err := l.sendInput(ctx, user); err != nil {
			end(err)
		}
	})
	code, err := l.receiveOutput(user)
	if err != nil {
		end(err)
		return 0, context.Cause(ctx)
	}
	return code, nil
}

type relayConn struct {
	conn    net.Conn
	sending sync.Mutex
	// waiting has an item for each frame of keys that the command has yet to take.
	waiting chan struct{}
}

// send leaves a failure to the reading side, which may still have the exit code to read.
func (l *relayConn) send(kind byte, data []byte) {
	l.sending.Lock()
	defer l.sending.Unlock()
	_, _ = l.conn.Write(append(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(data))), data...))
}

// keepAlive lets the relay tell a quiet user from a laptop that is gone, which sshd may not notice for hours.
func (l *relayConn) keepAlive(ctx context.Context, every time.Duration) {
	for ticks := time.Tick(every); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			l.send(frameKeepalive, nil)
		}
	}
}

func (l *relayConn) sendInput(ctx context.Context, user Console) error {
	for {
		in, err := user.Read(ctx)
		if err != nil {
			return err
		}
		if in.Size != (Size{}) {
			l.send(frameSize, binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(nil, in.Size.Rows), in.Size.Columns))
		}
		for keys := range slices.Chunk(in.Keys, maxFrameData) {
			select {
			case l.waiting <- struct{}{}:
				l.send(frameKeys, keys)
			case <-ctx.Done():
				return nil
			}
		}
		if in.End {
			l.send(frameEnd, nil)
			return nil
		}
	}
}

func (l *relayConn) receiveOutput(user Console) (int, error) {
	for {
		var header [5]byte
		_, err := io.ReadFull(l.conn, header[:])
		length := binary.BigEndian.Uint32(header[1:])
		if err != nil || length > maxFrameData {
			return 0, ErrCutOff
		}
		data := make([]byte, length)
		if _, err := io.ReadFull(l.conn, data); err != nil {
			return 0, ErrCutOff
		}
		switch kind := header[0]; {
		case kind == frameExit && length == 1:
			return int(data[0]), nil
		case kind == frameAck && len(l.waiting) > 0:
			<-l.waiting
		case kind == frameOutput || kind == frameErrors:
			if err := user.Write(Output{Data: data, Errors: kind == frameErrors}); err != nil {
				return 0, err
			}
		default:
			return 0, ErrCutOff
		}
	}
}
