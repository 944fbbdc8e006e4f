package session

import (
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/tunnel"
)

func TestADialThatMacOSMayHaveRefusedNamesTheSetting(t *testing.T) {
	for _, kind := range []tunnel.Kind{tunnel.Unreachable, tunnel.HostUnknown} {
		usual, refused := explainTunnel(&tunnel.Error{Kind: kind, Hop: "ada@lab"}), explainTunnel(&tunnel.Error{Kind: kind, Hop: "ada@lab", Err: tunnel.ErrLocalNetwork})
		require.Equal(t, usual.Code, refused.Code)
		require.Contains(t, refused.Hint, "Local Network")
		require.NotContains(t, usual.Hint, "Local Network")
	}
}
