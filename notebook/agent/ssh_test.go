//go:build linux

package agent

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// After any other error the broker would send the request again, and try to sign in to the node.
func TestARequestOfSSHsThatGetsNoAnswerIsFinal(t *testing.T) {
	t.Parallel()
	// This agent hangs up on all but the shortest requests.
	a := run(t, constants{"MOST_FRAME_BYTES": "4"})
	_, err := Start(t.Context(), a.dial(), a.Address, Command{Args: []string{"true"}, ForSSH: true})
	require.Equal(t, &StartError{unanswered}, err)
	_, err = Open(t.Context(), a.dial(), a.Address, Target{Name: "localhost", Port: 1})
	require.Equal(t, &DialError{unanswered}, err)
}
