package tunnel

import "nbferry/tunnel/internal/link"

// ErrLocalNetwork is within an Unreachable or HostUnknown Error that macOS's Local Network setting may have caused.
var ErrLocalNetwork = link.ErrLocalNetwork
