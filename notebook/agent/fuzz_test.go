//go:build linux

package agent

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

func frame(kind frameKind, data string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{byte(kind)}, uint32(len(data))), data...)
}

func addSeeds(f *testing.F) {
	f.Add(slices.Concat(frame(frameAccepted, ""), frame(frameData, "one"), frame(frameData, ""), frame(frameData, "two"), frame(frameEnd, "")))
	f.Add(slices.Concat(frame(frameConnect, "\x17\x76"), frame(frameConnect, "\x17")))
	f.Add(slices.Concat(frame(frameRun, "\x00\x00\x03\xe8\x00\x18\x00\x50xterm\x00bash\x00-s"), frame(frameRun, "\x00\x00")))
	f.Add(frame(frameData, "cut short")[:8])
	f.Add([]byte("d\xff\xff\xff\xff"))
	f.Add([]byte("GET / HTTP/1.1\r\n\r\n"))
}

// wholeFrames is the format, said once more. It stops at the first frame that is too large or not whole.
func wholeFrames(data []byte, each func(frameKind, []byte) (goOn bool)) {
	for len(data) >= headerSize {
		length := int64(binary.BigEndian.Uint32(data[1:]))
		if length > min(maxFrameData, int64(len(data)-headerSize)) || !each(frameKind(data[0]), data[headerSize:headerSize+length]) {
			return
		}
		data = data[headerSize+length:]
	}
}

// parser reads cases as lines of hex, and prints how many frames of each it took. It carries no request out.
const parser = `import io, sys, agent_connect, agent_link, agent_run
for line in sys.stdin:
    data, taken = io.BytesIO(bytes.fromhex(line.strip())), 0
    def read(count):
        assert count <= agent_link.MOST_FRAME_BYTES
        piece = data.read(count)
        if len(piece) < count:
            raise ConnectionError
        return piece
    try:
        while True:
            kind, body = agent_link.read_frame(read)
            {agent_link.CONNECT: agent_connect.parse_port, agent_link.RUN: agent_run.parse_request}.get(kind, len)(body)
            taken += 1
    except OSError:
        print(taken, flush=True)`

func FuzzTheAgentsParser(f *testing.F) {
	addSeeds(f)
	cmd := exec.CommandContext(f.Context(), "python3", "-Bc", parser)
	cmd.Dir, cmd.Stderr = program(f, nil), os.Stderr
	cases, err := cmd.StdinPipe()
	require.NoError(f, err)
	out, err := cmd.StdoutPipe()
	require.NoError(f, err)
	require.NoError(f, cmd.Start())
	f.Cleanup(func() { _ = cmd.Wait() })
	answers := bufio.NewReader(out)
	f.Fuzz(func(t *testing.T, data []byte) {
		var want, taken int
		wholeFrames(data, func(kind frameKind, body []byte) bool {
			if kind == frameConnect && len(body) != 2 || kind == frameRun && !bytes.Contains(body[min(8, len(body)):], []byte{0}) {
				return false
			}
			want++
			return true
		})
		_, _ = fmt.Fprintf(cases, "%x\n", data)
		_, err := fmt.Fscanln(answers, &taken)
		require.NoError(t, err)
		require.Equal(t, want, taken)
	})
}

func FuzzTheAgentsPort(f *testing.F) {
	addSeeds(f)
	f.Add([]byte("\x00\x00\x16\x03\x01\x00\x05\x01\x00\x00\x01\x03"))
	a, port := run(f, nil), serve(f, "127.0.0.1", echo)
	f.Fuzz(func(t *testing.T, data []byte) {
		a := running{Address: a.Address, t: t}
		for _, greeting := range [][]byte{nil, a.password()} {
			conn := a.dial()
			_, _ = conn.Write(slices.Concat(greeting, data))
			_ = conn.(interface{ CloseWrite() error }).CloseWrite()
			if said := requireHungUp(t, conn); greeting == nil {
				require.Empty(t, said)
			}
		}
		requireEcho(t, a.connect(port))
	})
}

func FuzzAStream(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		var want []byte
		ended := false
		wholeFrames(data, func(kind frameKind, body []byte) bool {
			if ended = kind == frameEnd && len(body) == 0; kind == frameData {
				want = append(want, body...)
			}
			return kind == frameData || (kind == frameAccepted || kind == frameAck) && len(body) == 0
		})
		got, err := io.ReadAll(&stream{link: &link{frameReader: frameReader{in: iotest.OneByteReader(bytes.NewReader(data))}}})
		require.True(t, bytes.HasPrefix(got, want))
		if ended {
			require.NoError(t, err)
			require.Len(t, got, len(want))
		} else {
			require.ErrorIs(t, err, ErrCutOff)
		}
	})
}
