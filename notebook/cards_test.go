//go:build linux

package notebook

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAMDCardsWhereTheSiteSetsNoVariable(t *testing.T) {
	t.Parallel()
	for cards, want := range map[string]string{"2": "unset", "8": "2,3"} {
		bin := t.TempDir()
		for _, tool := range []string{"timeout", "grep", "seq"} {
			path, err := exec.LookPath(tool)
			require.NoError(t, err)
			require.NoError(t, os.Symlink(path, filepath.Join(bin, tool)))
		}
		cmd := exec.CommandContext(t.Context(), "bash", "-c", `
			printf '#!/bin/sh\necho "  Device Type:  CPU"; seq -f "  Device Type:  GPU %%g" %s\n' "$1" >"$0/rocminfo"; chmod +x "$0/rocminfo"
			PATH=$0 nbf_gpus=2,3; source internal/job/core/node.sh; nbf_set_visible_gpus; printf %s "${CUDA_VISIBLE_DEVICES-unset}"`, bin, cards)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
		out, err := cmd.CombinedOutput()
		require.NoError(t, err)
		assert.Equal(t, want, string(out), "where the job sees %s cards", cards)
	}
}
