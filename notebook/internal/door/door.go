// Package door holds the scripts of a job step that leads to a port on its node's loopback.
// It knows nothing of SSH or of a scheduler.
package door

import _ "embed"

// Program runs on the node, and Keeper on the login node.
var (
	//go:embed door.py
	Program string
	//go:embed door.sh
	Keeper string
)

// Pending is the exit status of Keeper's door_state while the step is starting.
const Pending = 75
