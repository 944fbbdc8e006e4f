// Package relay holds the scripts of a job step that forwards to a port on its node's loopback.
// It knows nothing of SSH or of a scheduler.
package relay

import _ "embed"

// Program runs on the node, and Script on the login node.
var (
	//go:embed port_relay.py
	Program string
	//go:embed relay.sh
	Script string
)

// Pending is the exit status of Script's relay_state while the step is starting.
const Pending = 75
