package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/app/internal/session"
)

func TestTheUninstallersListOfJobsFitsItsMessage(t *testing.T) {
	require.Empty(t, jobLines(nil))
	require.Equal(t, "• thesis, uni, job 7\n• uni", jobLines([]session.Session{{Profile: "thesis", Cluster: "uni", JobID: "7"}, {Cluster: "uni"}}))

	long := strings.Repeat("x", 500)
	lines := jobLines(slices.Repeat([]session.Session{{Profile: long, Cluster: long, JobID: "123456789"}}, 40))
	require.Less(t, len(lines), 600)
	require.True(t, strings.HasSuffix(lines, "\nand 35 more"), lines)
}
