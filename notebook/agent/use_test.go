//go:build linux

package agent

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// replay sends that many bytes in each second, on a clock of its own, and prints whether that was taken for use.
const replay = `import agent_use, sys, time
agent_use.mark = lambda: sys.exit(print("use"))
traffic = agent_use.Traffic()
for second, count in enumerate(sys.argv[2].split()):
    time.monotonic = lambda: second
    traffic.note(sys.argv[1].encode().ljust(int(count)))
print("idle")`

// The first three are what code-server 4.114's page sent, with the bytes of its two sockets added up.
func TestTypingIsToldFromAnEditorThatKeepsInTouch(t *testing.T) {
	t.Parallel()
	dir := program(t, nil)
	for _, c := range []struct{ name, begins, seconds, want string }{
		{"an open editor", "", strings.Repeat("13 0 118 51 10 13 0 68 95 10 13 0 92 73 10 13 0 114 51 10 ", 50), "idle"},
		{"slow typing", "", "76 219 85 86 73 76 214 84", "use"},
		{"opening a file", "", "0 0 4871", "use"},
		{"a page that polls", "GET /", strings.Repeat("3000 ", 100), "idle"},
	} {
		python := exec.Command("python3", "-BS", "-c", replay, c.begins, c.seconds)
		python.Dir = dir
		out, err := python.CombinedOutput()
		require.NoError(t, err, "%s", out)
		assert.Equal(t, c.want+"\n", string(out), c.name)
	}
}
