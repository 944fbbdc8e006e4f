package mux

import (
	"errors"
	"net"
	"os"
)

// Windows cannot pass descriptors, which is why its OpenSSH has no ControlMaster.
func pass(*net.UnixConn, *os.File) error { return errors.ErrUnsupported }
