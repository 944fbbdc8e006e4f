//go:build unix

package mux

import (
	"net"
	"os"
	"syscall"
)

// pass sends a descriptor as OpenSSH expects it: by itself, with one byte.
func pass(conn *net.UnixConn, f *os.File) error {
	_, _, err := conn.WriteMsgUnix([]byte{0}, syscall.UnixRights(int(f.Fd())), nil)
	return err
}
