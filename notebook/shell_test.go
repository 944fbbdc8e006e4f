//go:build linux

package notebook

import (
	"bufio"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"nbferry/notebook/scheduler"
)

// On a busy node, the sampler can be the last program that the wrapper has started.
func TestAShellTakesTheWorksEnvironmentAndNotTheSamplers(t *testing.T) {
	t.Parallel()
	dir := samplerFolder(t)
	id := strings.ToLower("s" + rand.Text())
	script := filepath.Join(dir, "sessions", id, "1", "wrapper.sh")
	require.NoError(t, os.MkdirAll(filepath.Dir(script), 0o700))
	// Start times are in hundredths of a second, and the pause has the two differ.
	require.NoError(t, os.WriteFile(script, []byte("COURSE=ml sleep 3000 >/dev/null & work=$!\nsleep 0.02\n"+samplerJob+
		`await '[[ -d measuring ]] && grep -qzx COURSE=ml /proc/$work/environ'; echo begun; read; kill $work; nbf_end_measuring`), 0o600))

	wrapper := exec.Command("bash", script)
	wrapper.Dir = dir
	hold, err := wrapper.StdinPipe()
	require.NoError(t, err)
	told, err := wrapper.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, wrapper.Start())
	defer func() {
		assert.NoError(t, hold.Close())
		assert.NoError(t, wrapper.Wait())
	}()
	line, _ := bufio.NewReader(told).ReadString('\n')
	require.Equal(t, "begun\n", line)

	_, err = ShellCommand(Job{Session: "$(id)", Number: 1}, scheduler.Kind{}, ShellRequest{})
	require.Error(t, err)
	command, err := ShellCommand(Job{Session: id, Number: 1}, scheduler.Kind{}, ShellRequest{})
	require.NoError(t, err)
	shell := exec.CommandContext(t.Context(), command[0], command[1:]...)
	shell.Stdin = strings.NewReader(`echo "$COURSE, ${NBFERRY_SAMPLER-no sampler}"`)
	out, err := shell.Output()
	require.NoError(t, err)
	assert.Equal(t, "ml, no sampler\n", string(out))
}
