package shell

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// However the stream is cut into reads, a frame gives the same answer and holds no more than its limit.
func FuzzFrame(f *testing.F) {
	const mark, limit = "K7Q2ZX", 64
	f.Add("banner <K7Q", "out</K7Q2Z", uint8(0))
	f.Add(strings.Repeat("noise", 100), strings.Repeat("x", limit), uint8(6))
	f.Add("", strings.Repeat("x", limit+1), uint8(200))
	f.Add("", strings.Repeat("x", 100*limit), uint8(16))
	f.Fuzz(func(t *testing.T, noise, output string, size uint8) {
		noise, output = strings.ReplaceAll(noise, "X", "x"), strings.ReplaceAll(output, "X", "x")
		answer := newFrame(mark, limit)
		for read := range slices.Chunk([]byte(noise+"<"+mark+">"+output+"</"+mark+"042"+noise), int(size)+1) {
			answer.feed(read)
			require.LessOrEqual(t, len(answer.data), limit+len("</"+mark+"042"))
		}
		require.Equal(t, output[:min(limit, len(output))], string(answer.output()))
		require.Equal(t, len(output) > limit, answer.overflowed)
		require.True(t, answer.overflowed || answer.ended && answer.status == 42)
	})
}
