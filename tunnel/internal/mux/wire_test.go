package mux

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzVerdict(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x08\x80\x00\x00\x01\x00\x00\x00\x00"))
	f.Add([]byte("\x00\x00\x00\x0e\x80\x00\x00\x03\x00\x00\x00\x00\x00\x00\x00\x02no"))
	f.Add([]byte("\xff\xff\xff\xff\x80\x00\x00\x01"))
	f.Fuzz(func(t *testing.T, reply []byte) {
		if readReply(bytes.NewReader(reply)) == nil {
			require.LessOrEqual(t, int(binary.BigEndian.Uint32(reply)), min(len(reply)-4, maxMessage))
			require.Contains(t, []message{done, sessionOpened}, message(binary.BigEndian.Uint32(reply[4:])))
		}
	})
}
